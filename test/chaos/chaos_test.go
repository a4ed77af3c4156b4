//go:build integration && linux

package chaos

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	faultCount    = flag.Int("faults", 0, "the number of faults; 0 is one of each main kind")
	only          = flag.String("only", "", "a regular expression for the kinds of fault on masters")
	masterCount   = flag.Int("masters", 3, "the number of masters: 1, 3 or 5")
	saltCount     = flag.Int("salt-minions", 2, "the number of simulated Salt minions beside Natron's")
	takeoverLimit = flag.Duration("takeover", 0, "the longest that a new leader may take to its first commit; 0 is no limit")
)

const timeOfDay = "15:04:05.000"

// minionCount is the number of minions that testdata/run.sls names.
const minionCount = 4

// plan returns rounds of faults. Each has one on the masters, and beside it up to two on minions.
func plan(l *load, forMasters, forMinions []kind, logf func(string, ...any)) (rounds [][]*fault) {
	random := rand.New(rand.NewPCG(*seed, 0))
	onMasters, masterKinds := deal(random, forMasters)
	onMinions, minionKinds := deal(random, forMinions)
	total, made := cmp.Or(*faultCount, masterKinds+minionKinds), 0
	newFault := func(k kind, minion *host) *fault {
		made++
		return &fault{kind: k, load: l, Rand: rand.New(rand.NewPCG(*seed, uint64(made))), number: made, minion: minion, logf: logf}
	}
	for made < total {
		round := []*fault{newFault(onMasters(), nil)}
		for _, i := range random.Perm(len(l.minions))[:1+random.IntN(2)] {
			if stillDue := max(0, masterKinds-len(rounds)-1); made+stillDue < total {
				round = append(round, newFault(onMinions(), l.minions[i]))
			}
		}
		rounds = append(rounds, round)
	}
	return rounds
}

// play runs a round's faults side by side, and waits for the masters to get over them.
func (l *load) play(round []*fault) error {
	var group errgroup.Group
	for _, f := range round {
		group.Go(func() error {
			time.Sleep(f.between(0, time.Second))
			if f.minion != nil {
				defer f.awaitRecovery()
			}
			return f.run()
		})
	}
	defer round[0].awaitRecovery()
	if err := group.Wait(); err != nil {
		return err
	}
	if err := eventually(maxWait, l.well); err != nil {
		return fmt.Errorf("the masters did not get over fault %d: %w", round[0].number, err)
	}
	return nil
}

// settle ends the load, and waits until all that it asked for is done or something is broken.
func (l *load) settle(t *testing.T) (found findings) {
	l.stop()
	l.senders.Wait()
	// An outbox keeps its order, so what it took without a word has arrived when this has.
	for _, h := range l.minions {
		must(t, eventually(maxWait, func() error { return l.minionEvent(t.Context(), h) }))
	}
	_ = eventually(maxWait, func() error {
		if found = check(l.history()); found.broken == nil && found.open != nil {
			time.Sleep(400 * time.Millisecond)
			return errors.New("there is open work")
		}
		return nil
	})
	return found
}

func TestChaos(t *testing.T) {
	t.Parallel()
	sandboxed(t, func() {
		wanted, err := regexp.Compile(*only)
		must(t, err)
		steppable := clocksCanStep(t)
		impossible := func(k kind) bool {
			return k.clustered && *masterCount == 1 || strings.Contains(k.name, "clock") && !steppable
		}
		kinds := slices.DeleteFunc(slices.Clone(masterKinds), func(k kind) bool { return impossible(k) || !wanted.MatchString(k.name) })
		if len(kinds) == 0 {
			t.Fatalf("no kind of fault for %d masters matches %q", *masterCount, *only)
		}
		l := newLoad(t.Context(), newSite(t, "master", *masterCount, minionCount, *saltCount))
		logf := func(format string, args ...any) {
			_, _ = fmt.Fprintln(t.Output(), time.Now().Format(timeOfDay), fmt.Sprintf(format, args...))
		}
		logf("seed %d, %d masters, %d minions", *seed, len(l.masters), len(l.minions))
		if !steppable {
			logf("no clock is stepped, since the test was built without the tag testclock")
		}
		for i, round := range plan(l, kinds, slices.DeleteFunc(slices.Clone(minionKinds), impossible), logf) {
			if err := l.play(round); err != nil {
				t.Error(err)
			}
			if t.Failed() || i%8 == 7 && check(l.history()).broken != nil {
				break
			}
		}
		found := l.settle(t)
		h := l.history()
		must(t, l.save())
		if report(t, "broken", found.broken); found.broken == nil { // or else the rest was not waited for
			report(t, "never done", found.open)
		}
		l.checkExits(t)
		logf("%d faults; %d requests, %d events, %d effects; runs %v; jobs without an effect %v",
			len(l.faults), len(h.asked), len(h.log), len(h.effects), found.runs, found.excused)
		l.checkTakeovers(t, logf)
		if found.runs["succeeded"] == 0 {
			t.Error("no run succeeded")
		}
		if !t.Failed() {
			must(t, eventually(maxWait, func() error { return l.agreed(0) }))
			must(t, eventually(maxWait, l.auditsDone))
		}
	})
}

func report(t *testing.T, what string, problems []string) {
	if len(problems) > 0 {
		t.Errorf("%s (%d):\n%s", what, len(problems), strings.Join(problems[:min(len(problems), 20)], "\n"))
	}
}

// latestFault names the fault on the masters that last began before a time.
func (l *load) latestFault(at time.Time) (latest span) {
	for _, f := range l.faults {
		if f.from.Before(at) && slices.ContainsFunc(masterKinds, func(k kind) bool { return k.name == f.name }) {
			latest = f
		}
	}
	return latest
}

// checkExits fails for a daemon that ended by itself, or that had a panic.
func (l *load) checkExits(t *testing.T) {
	for _, h := range l.hosts() {
		h.mu.Lock()
		for _, at := range h.exits {
			t.Errorf("%s ended by itself at %s, after %q", h.name, at.Format(timeOfDay), l.latestFault(at).name)
		}
		h.mu.Unlock()
		if _, after, found := strings.Cut(h.readFrom("log", 0), recovered); found {
			t.Errorf("%s %s%.2000s", h.name, recovered, after)
		}
	}
}

func (l *load) checkTakeovers(t *testing.T, logf func(string, ...any)) {
	const every = "all"
	times := map[string][]time.Duration{}
	commits, _ := l.commits()
	for _, over := range takeovers(slices.Clone(commits), l.revivals) {
		cause, took := l.latestFault(over.at).name, over.took.Round(100*time.Millisecond)
		times[cause], times[every] = append(times[cause], took), append(times[every], took)
		if *takeoverLimit > 0 && over.took > *takeoverLimit {
			t.Errorf("%s first committed at %s, %v after the loss of the leader (%s)", over.master, over.at.Format(timeOfDay), took, cause)
		}
	}
	logf("from the loss of a leader to the first commit of the next:")
	for _, k := range append(slices.Clone(masterKinds), kind{name: every}) {
		if all := slices.Sorted(slices.Values(times[k.name])); len(all) > 0 {
			logf("  %-44s %3d times: least %v, median %v, 90%% %v, most %v", k.name, len(all), all[0], all[len(all)/2], all[len(all)*9/10], all[len(all)-1])
		}
	}
}

// Without the fence, a leader that was frozen goes on deciding beside its successor.
func TestTheCheckerFailsWithoutTheFence(t *testing.T) {
	t.Parallel()
	sandboxed(t, func() {
		l := newLoad(t.Context(), newSite(t, "unfenced", 3, minionCount, 0))
		f := &fault{kind: kind{name: frozenLeader, strike: (*fault).freezeLeader}, load: l, logf: t.Logf}
		var found findings
		must(t, eventually(maxWait, func() error {
			h := l.history()
			if found = check(h); len(h.effects) == 0 {
				return errors.New("no job has run")
			}
			return nil
		}))
		report(t, "broken before the fault", found.broken)
		must(t, f.run())
		var twice []string
		must(t, eventually(maxWait, func() error {
			twice = slices.DeleteFunc(check(l.history()).broken, func(finding string) bool {
				return !strings.Contains(finding, "twice") && !strings.Contains(finding, "forked")
			})
			if len(twice) == 0 {
				return errors.New("the checker finds nothing done or decided twice")
			}
			return nil
		}))
		t.Logf("the checker found: %s", twice[0])
	})
}
