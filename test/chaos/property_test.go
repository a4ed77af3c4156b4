package chaos

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
)

var roundCount = flag.Int("rounds", 1, "the number of masters that get generated input, each with the next seed")

// The size of a round.
const (
	generatedRules = 100
	eventsPerRule  = 3
)

// A master must store or refuse whatever it is sent, bring all that follows to an end, and then start from its checkpoint
// and from its log with the same memory of it.
func TestNoGeneratedInputStopsAMaster(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(panicWatch{t}, nil)))
	for round := range uint64(*roundCount) {
		t.Run(fmt.Sprint("seed=", *seed+round), func(t *testing.T) {
			g := newGenerator(*seed+round, (*seed+round)%4 == 0)
			b := newBench(t, g)
			stopMinions := b.startMinions(newGenerator(g.Uint64(), g.heavy))
			stored := b.sendEvents(g)
			log := b.awaitEnds()
			stopMinions()
			b.checkCoverage(log, stored)
			want := b.memory(log)
			for _, from := range []string{"checkpoint", "log"} {
				must(t, b.stop())
				if from == "log" {
					must(t, os.Remove(filepath.Join(b.config.DataDir, store.CheckpointFile)))
				}
				b.start()
				if _, difference := compare(log, wire.Page{Events: b.readLog(nil), After: log[len(log)-1].Seq}); difference != "" {
					t.Errorf("started from its %s, the master serves other events: %s", from, difference)
				}
				for what, got := range b.memory(log) {
					if got != want[what] {
						t.Errorf("started from its %s, the master has for %s\n%.2000q\nand it had\n%.2000q", from, what, got, want[what])
					}
				}
			}
		})
	}
}

// panicWatch is a log that fails a test at a panic, which the master outlives and which is a bug all the same.
type panicWatch struct{ *testing.T }

func (w panicWatch) Write(line []byte) (int, error) {
	if strings.Contains(string(line), recovered) {
		w.Error(strings.ReplaceAll(string(line), `\n`, "\n"))
	}
	return len(line), nil
}

// bench is a lone master in this process.
type bench struct {
	t      *testing.T
	site   *cmdtest.Site
	config *config.Master
	// ctx ends when the master does, with its error as the cause.
	ctx     context.Context
	command *client.Client
	stop    func() error
}

func newBench(t *testing.T, g *generator) *bench {
	b, tree := &bench{t: t}, t.TempDir()
	must(t, g.writeRules(tree, generatedRules))
	var err error
	b.site, err = cmdtest.NewSite(t.TempDir(), tree, []string{"m0", "m1"})
	must(t, err)
	b.config, err = config.LoadMaster(b.site.Dir)
	must(t, err)
	b.start()
	return b
}

func (b *bench) start() {
	running, cancel := context.WithCancel(context.Background())
	ctx, ended := context.WithCancelCause(context.Background())
	ready, done := make(chan struct{}), make(chan error, 1)
	go func() {
		err := master.Run(running, b.config, master.Options{Log: slog.New(slog.DiscardHandler), Ready: func() { close(ready) }})
		ended(errors.Join(errors.New("the master has ended"), err))
		done <- err
	}()
	stop := sync.OnceValue(func() error {
		cancel()
		select {
		case err := <-done:
			return err
		case <-time.After(maxWait):
			return errors.New("the master does not stop")
		}
	})
	b.ctx, b.stop = ctx, stop
	b.t.Cleanup(func() { must(b.t, stop()) })
	select {
	case <-ready:
	case <-ctx.Done():
		b.t.Fatal(context.Cause(ctx))
	case <-time.After(maxWait):
		b.t.Fatal("the master does not start")
	}
	var err error
	b.command, err = client.Dial(b.config, nil)
	must(b.t, err)
	b.t.Cleanup(b.command.Close)
}

// demand makes a request that the master must answer.
func demand[Request, Reply any](b *bench, method wire.Method[Request, Reply], request Request) Reply {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, maxWait)
	defer cancel()
	reply, err := bus.Call(ctx, b.command.Client, method, request)
	if err != nil {
		b.t.Fatalf("%s: %v", method, errors.Join(err, context.Cause(b.ctx)))
	}
	return reply
}

// startMinions runs m0, which is a real minion, and m1, which answers each job with a generated value.
func (b *bench) startMinions(g *generator) (stop func()) {
	ctx, cancel := context.WithCancel(b.ctx)
	var running sync.WaitGroup
	stop = func() {
		cancel()
		running.Wait()
	}
	b.t.Cleanup(stop)
	for _, id := range b.site.Minions {
		must(b.t, b.site.Enrol(ctx, b.command, id))
	}
	running.Go(func() {
		if err := b.site.RunMinion(ctx, "m0", slog.New(slog.DiscardHandler)); ctx.Err() == nil {
			b.t.Errorf("the minion has ended: %v", err)
		}
	})
	cfg, err := config.LoadMinion(b.site.MinionDir("m1"))
	must(b.t, err)
	key, err := bus.EnsureKey(filepath.Join(cfg.DataDir, bus.MinionKeyFile))
	must(b.t, err)
	pushed := make(chan wire.Backlog, 100*generatedRules)
	m1, err := bus.Dial(bus.ClientOptions{
		Addresses: []string{b.config.LocalAddress()}, Minion: "m1", Key: key,
		Trust: func(string) error { return nil }, OnJobs: func(backlog wire.Backlog) { pushed <- backlog },
	})
	must(b.t, err)
	b.t.Cleanup(m1.Close)
	_, err = bus.Call(ctx, m1, wire.Sync, wire.Pulse{CatchUp: true})
	must(b.t, err)
	running.Go(func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case backlog := <-pushed:
				for _, job := range backlog.Jobs {
					if err := answer(ctx, m1, g, job.JID); err != nil && ctx.Err() == nil {
						b.t.Errorf("a return was neither stored nor refused: %v", err)
					}
				}
			}
		}
	})
	_, err = b.command.Run(ctx, wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, Target: value.Box{V: "*"}, TTL: maxWait})
	must(b.t, err)
	return stop
}

// answer sends generated returns until one is taken.
func answer(ctx context.Context, minion *bus.Client, g *generator, jid string) error {
	for {
		ret := &wire.Return{JID: jid, Verdict: wire.Returned, Value: value.Box{V: g.value(2)}, Code: pick(g, 0, 0, 0, 1, -1), Raised: g.oneIn(8)}
		if receipt, err := bus.Call(ctx, minion, wire.Send, batchOf(wire.Item{Return: ret})); err != nil || len(receipt.Refused) == 0 {
			return err
		}
	}
}

// sendEvents returns how many events the master has stored under each tag.
func (b *bench) sendEvents(g *generator) map[string]int {
	stored := map[string]int{}
	for rule := range generatedRules {
		tag, batch := hostileTag(rule), wire.Batch{First: wire.Number{Epoch: rand.Uint64(), Counter: 1}}
		for range eventsPerRule {
			batch.Items = append(batch.Items, wire.Item{Event: &wire.Event{Tag: tag, Data: value.Box{V: g.data()}}})
		}
		stored[tag] = eventsPerRule - len(demand(b, wire.Send, batch).Refused)
	}
	return stored
}

// readLog adds the events that have followed some.
func (b *bench) readLog(log []wire.Logged) []wire.Logged {
	cursor := wire.Cursor{NoWait: true}
	if len(log) > 0 {
		cursor.After = log[len(log)-1].Seq
	}
	for {
		page := demand(b, wire.Follow, cursor)
		if page.Gap {
			b.t.Fatalf("the log has a gap after seq %d", cursor.After)
		}
		if log, cursor.After = append(log, page.Events...), page.After; page.After >= page.End {
			return log
		}
	}
}

// awaitEnds returns the log once every reaction, job and run has ended.
func (b *bench) awaitEnds() (log []wire.Logged) {
	must(b.t, eventually(maxWait, func() error {
		err := busyRule(demand(b, wire.RuleStatus, wire.Nothing{}), "waiting", "running", "keys")
		log = b.readLog(log)
		if open := unended(log); open != nil {
			return errors.New(strings.Join(open, "\n"))
		}
		return err
	}))
	return log
}

// checkCoverage finds each stored event in the log, and a reaction for each rule that had one. It also fails if the
// generator has drifted so far from the product that its input gets nowhere.
func (b *bench) checkCoverage(log []wire.Logged, stored map[string]int) {
	counts := map[string]int{}
	for _, event := range log {
		counts[event.Tag]++
		switch parts := strings.Split(event.Tag, "/"); {
		case len(parts) < 4:
		case parts[1] == "reaction":
			counts["failed reactions"]++
		case parts[1] == "job" && parts[3] == "ret":
			counts["returns of "+parts[4]]++
		case parts[1] == "orch" && parts[3] == "end":
			counts["runs that "+event.Data.Str("status")]++
		}
	}
	rows, _ := value.Items(demand(b, wire.RuleStatus, wire.Nothing{}).V)
	if len(rows) != len(stored) {
		b.t.Errorf("the master has %d rules, want %d", len(rows), len(stored))
	}
	for _, item := range rows {
		row := item.(*value.Dict)
		tag := row.Str("rule")
		if counts[tag] != stored[tag] || stored[tag] > 0 && !value.Truth(row.Get("fired")) && !value.Truth(row.Get("failed")) {
			b.t.Errorf("%d events were stored, %d are in the log, and their rule is %s", stored[tag], counts[tag], value.Repr(row))
		}
	}
	for _, what := range []string{"failed reactions", "returns of m0", "returns of m1", "runs that succeeded", "runs that failed"} {
		if b.t.Logf("%s: %d", what, counts[what]); counts[what] < 2 {
			b.t.Errorf("the generated input has led to too few %s", what)
		}
	}
}

// memory returns, encoded, what the master answers about its rules and about each job and run in a log.
func (b *bench) memory(log []wire.Logged) map[string]string {
	answers := map[string]string{}
	note := func(what string, reply any) {
		encoded, err := wire.Encoding.Marshal(reply)
		must(b.t, err)
		answers[what] = string(encoded)
	}
	note("the rules", demand(b, wire.RuleStatus, wire.Nothing{}))
	note("the failed reactions", demand(b, wire.RuleFailures, generatedRules*eventsPerRule))
	note("the list of runs", demand(b, wire.ListRuns, wire.RunFilter{}))
	for _, event := range log {
		switch jid := event.Data.Str("jid"); event.Tag {
		case "salt/job/" + jid + "/new", "salt/run/" + jid + "/new":
			note("job "+jid, demand(b, wire.Await, wire.Progress{JID: jid}))
		case "natron/orch/" + jid + "/end":
			note("run "+jid, demand(b, wire.ShowRun, wire.RunQuery{JID: jid}))
		}
	}
	return answers
}
