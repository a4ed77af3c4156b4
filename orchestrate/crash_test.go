package orchestrate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// randomGraph adds an SLS of random steps, and those that it nests, whose results do not depend on timing.
func randomGraph(random *rand.Rand, files map[string]string, name string, depth int) {
	kinds := []string{"require", "require_any", "onfail", "onfail_all", "onchanges", "onchanges_any", "watch"}
	chance := func(percent int) bool { return random.IntN(100) < percent }
	// What failhard cuts off beside parallel steps is a matter of timing.
	sequential := chance(25)
	var text strings.Builder
	var ids []string
	for i := range 3 + random.IntN(10>>depth) {
		id := fmt.Sprint(name, "_", i)
		var more []string
		for _, k := range random.Perm(len(kinds))[:min(len(ids), random.IntN(2))] {
			more = append(more, fmt.Sprintf("%s: [%s, %s]", kinds[k], ids[random.IntN(len(ids))], ids[random.IntN(len(ids))]))
		}
		if len(ids) > 0 && chance(15) {
			more = append(more, "when: steps."+ids[random.IntN(len(ids))]+".result")
		}
		if !sequential && chance(50) {
			more = append(more, "parallel: True")
		} else if sequential && chance(15) {
			more = append(more, "failhard: True")
		}
		if chance(30) {
			more = append(more, "lock: shared")
		}
		if chance(20) {
			more = append(more, "always: True")
		}
		options := strings.Join(more, ", ")
		switch roll := random.IntN(10); {
		case roll == 0 && depth < 2:
			randomGraph(random, files, id, depth+1)
			fmt.Fprintf(&text, "%s: {salt.runner: [{name: state.orch}, {arg: [%[1]s]}, {%s}]}\n", id, options)
		case roll == 1:
			fmt.Fprintf(&text, "%s_send: {salt.runner: [{name: send}, {arg: [%[1]s, x]}]}\n", id)
			fmt.Fprintf(&text, "%s: {salt.wait_for_event: [{name: %[1]s}, {id_list: [x, %s]}, {timeout: 5}, {%s}]}\n",
				id, []string{"x", "y"}[random.IntN(2)], options)
		case roll == 2 || roll == 3:
			text.WriteString(randomFanOut(random, id, options))
		case roll == 4 && len(ids) > 0:
			fmt.Fprintf(&text, "%s: {natron.assert: [{that: 'steps.%s.result && run.jid != \"\"'}, {%s}]}\n", id, ids[random.IntN(len(ids))], options)
		default:
			label := id
			if len(ids) > 0 && chance(20) {
				label = fmt.Sprintf(`'__slot__:expr:"%s after " + steps.%s.status'`, id, ids[random.IntN(len(ids))])
			}
			fmt.Fprintf(&text, "%s: {salt.function: [{name: work}, {tgt: 'web*'}, {%s: %d}, {arg: [%s]}, {kwarg: {seconds: %d, fails: %d}}, "+
				"{retry: {attempts: %d, interval: 2, splay: 1}}, {max_targets: %d}, {%s}]}\n",
				id, []string{"batch", "waves"}[random.IntN(2)], 1+random.IntN(3), label, random.IntN(3), max(0, random.IntN(6)-3), 1+random.IntN(2),
				2+random.IntN(8), options)
		}
		ids = append(ids, id)
	}
	files[name] = text.String()
}

// randomFanOut returns a step with for_each, whose items work or begin nested runs of the SLS "item".
func randomFanOut(random *rand.Rand, id, options string) string {
	concurrency := 1 + random.IntN(3)
	if strings.Contains(options, "failhard") {
		concurrency = 1
	}
	options = fmt.Sprintf(`{for_each: 'map(1..%d, "%s-" + string(#))'}, {concurrency: %d}, {%s}`, random.IntN(5), id, concurrency, options)
	if !strings.Contains(options, "lock:") && random.IntN(2) == 0 {
		options += `, {lock: '__slot__:expr:"item" + string(index % 2)'}`
	}
	if random.IntN(4) == 0 {
		return fmt.Sprintf("%s: {salt.runner: [{name: state.orch}, {arg: [item]}, {pillar: {label: '__slot__:expr:item'}}, %s]}\n", id, options)
	}
	return fmt.Sprintf("%s: {salt.function: [{name: work}, {tgt: 'web*'}, {arg: ['__slot__:expr:item']}, "+
		"{kwarg: {seconds: %d, fails: '__slot__:expr:index %% %d'}}, {retry: {attempts: %d, interval: 2, splay: 1}}, %s]}\n",
		id, random.IntN(3), 1+random.IntN(3), 1+random.IntN(2), options)
}

// outcome lists all that a run and its nested runs came to.
func (s *site) outcome(run wire.RunView) (lines []string) {
	lines = append(lines, run.Status)
	steps := slices.Clone(run.Steps)
	for _, step := range run.Steps {
		steps = append(steps, step.Items...)
	}
	for _, step := range steps {
		line := fmt.Sprint(step.ID, " ", step.Status, " ", step.Attempt, " ", step.Result.Str("comment"), value.Repr(step.Result.Get("reached")))
		if step.Runs == nil {
			line += value.Repr(step.Result.Get("changes"))
		}
		lines = append(lines, line)
		for _, jid := range step.Runs {
			lines = append(lines, s.outcome(s.show(jid))...)
		}
	}
	return lines
}

// randomDeadlines adds an SLS of steps in a row, and those that it nests, which deadlines cut short. Work takes whole seconds,
// and each deadline ends in a fraction of its own, so that no two things are due at once.
func randomDeadlines(random *rand.Rand, files map[string]string, name string, depth int) {
	var text strings.Builder
	for i := range 5 >> depth {
		id := fmt.Sprint(name, "_", i)
		options := fmt.Sprintf("always: %t, failhard: %t", random.IntN(3) == 0, random.IntN(4) == 0)
		if random.IntN(2) == 0 {
			options += fmt.Sprintf(", deadline: %dms", 1000*random.IntN(6)+1<<(5*depth+i))
		}
		switch roll := random.IntN(6); {
		case roll == 0 && depth == 0:
			randomDeadlines(random, files, id, depth+1)
			fmt.Fprintf(&text, "%s: {salt.runner: [{name: state.orch}, {arg: [%[1]s]}, {%s}]}\n", id, options)
		case roll == 1:
			fmt.Fprintf(&text, "%s: {natron.approval: [{timeout: 3}, {approvers: [ada]}, {not_requester: True}, {%s}]}\n", id, options)
		default:
			fmt.Fprintf(&text, "%s: {salt.function: [{name: work}, {tgt: 'web*'}, {waves: [%d]}, {arg: [%[1]s, 1, %[3]d]}, {retry: {interval: 2}}, {%s}, {%s}]}\n",
				id, 1+random.IntN(2), random.IntN(2), options, []string{"", "for_each: [a, b]"}[random.IntN(2)])
		}
	}
	files[name] = text.String()
}

func TestCrashesChangeNoResult(t *testing.T) { compareWithCrashes(t, randomGraph) }

func TestCrashesChangeNoDeadline(t *testing.T) {
	compareWithCrashes(t, randomDeadlines, "deadline", "9500ms")
}

// compareWithCrashes runs random orchestrations, with some keywords, once without crashes and once with them.
func compareWithCrashes(t *testing.T, generate func(*rand.Rand, map[string]string, string, int), keywords ...any) {
	crashes := 0
	for seed := range uint64(40) {
		files := map[string]string{"item": each("e", "'[pillar.prefix + pillar.label]'", "seconds: 1")}
		random := rand.New(rand.NewPCG(seed, 5))
		generate(random, files, "g", 0)
		var outcomes [2]string
		for pass := range outcomes {
			synctest.Test(t, func(t *testing.T) {
				s := newSite(t, files)
				jid := s.begin("g", append(keywords, "pillar", value.NewDict("prefix", "p-"))...)
				if pass == 1 {
					s.mustDo(func(*store.Tx) error {
						s.log.crash = func() (before, after bool) { return random.IntN(8) == 0, random.IntN(8) == 0 }
						return nil
					})
				}
				lines := s.outcome(s.await(jid))
				s.mu.Lock()
				defer s.mu.Unlock()
				for _, entry := range slices.Sorted(maps.Keys(s.counts)) {
					lines = append(lines, fmt.Sprint(entry, " ran ", s.counts[entry]))
				}
				outcomes[pass], crashes = strings.Join(lines, "\n"), crashes+s.crashes
			})
		}
		if outcomes[0] != outcomes[1] {
			t.Fatalf("seed %d:\n%s\nwithout crashes:\n%s\n\nwith crashes:\n%s", seed, files["g"], outcomes[0], outcomes[1])
		}
	}
	if crashes < 100 {
		t.Errorf("there were only %d crashes", crashes)
	}
}

// runChain runs steps of which each requires and reads the one before it, and returns the bytes and frames logged.
func runChain(tb testing.TB, steps int) (bytes, frames int) {
	var text strings.Builder
	text.WriteString(work("s0", ""))
	for i := 1; i < steps; i++ {
		text.WriteString(work(fmt.Sprint("s", i), "", fmt.Sprintf("require: [s%d], when: steps.s%[1]d.result", i-1)))
	}
	s := newSite(tb, map[string]string{"chain": text.String()})
	if run := s.await(s.begin("chain")); run.Status != "succeeded" || len(s.journal) != steps {
		tb.Fatalf("the run %s after %d of %d steps", run.Status, len(s.journal), steps)
	}
	return s.log.bytes, len(s.log.frames)
}

func TestAStepIsOneCommitOfBoundedSize(t *testing.T) {
	small, _ := runChain(t, 100)
	large, frames := runChain(t, 1000)
	if large > 12*small || frames > 1000+3 {
		t.Errorf("100 steps logged %d bytes, and 1,000 logged %d in %d commits", small, large, frames)
	}
}

// BenchmarkChain reports what ten times the steps cost. Neither x-time nor x-stored is to pass 12.
func BenchmarkChain(b *testing.B) {
	var times, sizes []float64
	for _, steps := range []int{500, 5000} {
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			bytes := 0
			for b.Loop() {
				bytes, _ = runChain(b, steps)
			}
			b.ReportMetric(float64(bytes), "stored-B/op")
			times, sizes = append(times, float64(b.Elapsed()/time.Duration(b.N))), append(sizes, float64(bytes))
			if steps == 5000 && len(times) > 1 {
				b.ReportMetric(times[len(times)-1]/times[0], "x-time")
				b.ReportMetric(sizes[len(sizes)-1]/sizes[0], "x-stored")
			}
		})
	}
}
