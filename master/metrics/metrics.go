// Package metrics counts what a master does, and writes that in Prometheus' text format.
package metrics

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	runtimemetrics "runtime/metrics"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/gitrepo"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/events"
	"github.com/natronhq/natron/orchestrate"
)

// commitBounds are the upper bounds of the buckets of commit latency, in seconds.
var commitBounds = [...]float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5}

// Registry is what a process counts over all of its terms as leader.
type Registry struct {
	dataDir string
	started time.Time
	// leader is nil while this master does not lead.
	leader atomic.Pointer[Leader]
	// remotes are the git remotes of the latest term.
	remotes atomic.Pointer[[]*gitrepo.Mirror]
	// Repairs counts the checkpoints that were found damaged, and Damage the damaged places that are known now.
	Repairs, Damage atomic.Int64
	// UnreadRemoved counts what max_storage has taken from subscribers, once for each.
	UnreadRemoved atomic.Uint64
	// Salt is nil without salt_protocol. It is set before the first scrape.
	Salt *Salt

	mu sync.Mutex
	// commits has a last bucket for what is beyond commitBounds.
	commits               [len(commitBounds) + 1]int
	commitTime            time.Duration
	records, events, jobs int
	clockSteps            int
	verdicts, runs        map[string]int
	// runDurations is by SLS.
	runDurations map[string]*runDurations
}

// New returns the metrics of a process.
func New(dataDir string) *Registry {
	return &Registry{
		dataDir: dataDir, started: time.Now(), runDurations: map[string]*runDurations{},
		verdicts: map[string]int{"succeeded": 0, "failed": 0, string(wire.Expired): 0, string(wire.Lost): 0, string(wire.Interrupted): 0},
		runs:     map[string]int{record.RunSucceeded: 0, record.RunFailed: 0, record.Cancelled: 0},
	}
}

// Leader is where the gauges of the shared state are read.
type Leader struct {
	Store       *store.Store
	Jobs        *jobs.Service
	Events      *events.Service
	Connections *connect.Service
	MaxStorage  int64
}

// Attach has the gauges read from a leader, until the context ends.
func (p *Registry) Attach(ctx context.Context, leader *Leader) {
	p.leader.Store(leader)
	context.AfterFunc(ctx, func() { p.leader.CompareAndSwap(leader, nil) })
}

// Committed counts a frame. It runs in the writer's loop.
func (p *Registry) Committed(frame *record.Frame, took time.Duration) {
	bucket, _ := slices.BinarySearch(commitBounds[:], took.Seconds())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.commits[bucket]++
	p.commitTime += took
	p.records += len(frame.Records)
	for _, r := range frame.Records {
		if r.Tag() != "" {
			p.events++
		}
		switch body := r.Body.(type) {
		case *record.Job:
			p.jobs++
		case *record.Return:
			p.verdicts[verdictLabel(&body.Return)]++
		case *record.ClockStep:
			p.clockSteps++
		case *record.RunEnd:
			p.runs[body.Status]++
		}
	}
}

func verdictLabel(ret *wire.Return) string {
	switch {
	case ret.Verdict != wire.Returned:
		return string(ret.Verdict)
	case ret.Code != 0:
		return "failed"
	}
	return "succeeded"
}

// Scrape returns the metrics in Prometheus' text format. Only the leader gives those of the shared state, so that a
// sum over a cluster counts nothing twice.
func (p *Registry) Scrape(ctx context.Context, ruleStatus func() (value.Box, error)) ([]byte, error) {
	var e exposition
	leader := p.leader.Load()
	e.gauge("natron_leader", "Whether this master leads.", oneIf(leader != nil))
	p.describeProcess(&e)
	p.describeCounts(&e)
	p.describeRuns(&e)
	p.describeRemotes(&e)
	p.describeDamage(&e)
	if p.Salt != nil {
		p.Salt.describe(&e)
	}
	if leader == nil {
		return e.text, nil
	}
	if err := leader.describeState(&e, p.Salt != nil); err != nil {
		return nil, err
	}
	if err := leader.describeSubscribers(ctx, &e); err != nil {
		return nil, err
	}
	if err := leader.describeConnections(ctx, &e); err != nil {
		return nil, err
	}
	rules, err := ruleStatus()
	describeRules(&e, rules.V)
	return e.text, err
}

func (p *Registry) describeProcess(e *exposition) {
	e.family("natron_build_info", "gauge", "The version of Natron.")
	e.labelled("", "version", version.Natron(), 1)
	e.gauge("process_start_time_seconds", "When the process started, in Unix time.", float64(p.started.Unix()))
	e.gauge("go_goroutines", "Goroutines that exist.", float64(runtime.NumGoroutine()))
	memory := []runtimemetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	runtimemetrics.Read(memory)
	e.gauge("natron_memory_bytes", "Memory that the Go runtime holds.", float64(memory[0].Value.Uint64()-memory[1].Value.Uint64()))
	var size int64
	_ = filepath.WalkDir(p.dataDir, func(_ string, entry fs.DirEntry, err error) error { // retention removes files meanwhile
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	e.gauge("natron_store_bytes", "Size of the files in the master's data folder.", float64(size))
}

func (p *Registry) describeCounts(e *exposition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.histogram("natron_commit_duration_seconds", "Time to make a frame of the log durable.", commitBounds[:], p.commits[:], p.commitTime.Seconds())
	e.counter("natron_records_total", "Records committed.", p.records)
	e.counter("natron_events_total", "Events committed.", p.events)
	e.counter("natron_unread_records_removed_total", "Records that max_storage removed before a subscriber read them.", int(p.UnreadRemoved.Load()))
	e.counter("natron_clock_steps_total", "Steps of the wall clock.", p.clockSteps)
	e.counter("natron_jobs_total", "Jobs started.", p.jobs)
	e.counts("natron_job_verdicts_total", "counter", "Verdicts of the targets of jobs.", "verdict", p.verdicts)
	e.counts("natron_runs_ended_total", "counter", "Orchestrations that ended.", "status", p.runs)
}

func (leader *Leader) describeState(e *exposition, withSalt bool) error {
	e.gauge("natron_store_limit_bytes", "The option max_storage.", float64(leader.MaxStorage))
	e.gauge("natron_store_full", "Whether new events are refused for lack of space.", oneIf(leader.Store.Full() != nil))
	return leader.Store.View(func(s *store.State) {
		keys, connected := map[string]int{string(record.Accepted): 0, string(record.Pending): 0, string(record.Rejected): 0}, 0.0
		saltConnected := 0.0
		for id, key := range s.Keys.All() {
			keys[string(key.State)]++
			if key.State == record.Accepted && leader.Jobs.Connected(s, id) {
				connected++
				saltConnected += oneIf(wire.IsSaltKey(s.Accepted(id)))
			}
		}
		e.counts("natron_minion_keys", "gauge", "Keys of minions.", "state", keys)
		e.gauge("natron_minions_connected", "Accepted minions that are connected.", connected)
		if withSalt {
			e.gauge("natron_salt_minions_connected", "Those of the connected minions that are Salt's.", saltConnected)
		}
		e.gauge("natron_clock_offset_seconds", "Sum of the steps of the wall clock.", float64(s.Clock.Offset())/1e6)
		e.gauge("natron_jobs_active", "Jobs that have not ended.", float64(s.Jobs.Len()))
		runs := map[string]int{record.Running: 0, record.Waiting: 0, record.Paused: 0}
		for _, status := range slices.Collect(maps.Keys(runs)) {
			runs[status] = len(orchestrate.List(s, wire.RunFilter{Status: status}))
		}
		e.counts("natron_runs", "gauge", "Orchestrations that have not ended.", "status", runs)
		describePauses(e, s)
	})
}

func describeRules(e *exposition, status any) {
	rows, _ := value.Items(status)
	for _, f := range []struct{ column, name, kind, help string }{
		{"fired", "natron_rule_reactions_total", "counter", "Reactions that a rule has decided on."},
		{"failed", "natron_rule_failures_total", "counter", "Reactions of a rule that failed."},
		{"waiting", "natron_rule_waiting", "gauge", "Reactions of a rule that wait to be dispatched."},
		{"lag", "natron_rule_lag_seconds", "gauge", "Age of the oldest waiting reaction of a rule."},
	} {
		e.family(f.name, f.kind, f.help)
		for _, item := range rows {
			row, _ := item.(*value.Dict)
			number, _ := value.Number(row.Get(f.column))
			e.labelled("", "rule", row.Str("rule"), number)
		}
	}
	e.family("natron_rule_decisions_total", "counter", "Times that a rule whose tag matched did not act, or not at once.")
	for _, item := range rows {
		row, _ := item.(*value.Dict)
		for reason, count := range row.Dict("decisions").All() {
			number, _ := value.Number(count)
			e.sample("{"+labelPair("rule", row.Str("rule"))+","+labelPair("reason", value.Str(reason))+"}", number)
		}
	}
}

func (leader *Leader) describeSubscribers(ctx context.Context, e *exposition) error {
	all, err := leader.Events.Subscribers(ctx)
	behind, lost := map[string]int{}, map[string]int{}
	for _, s := range all {
		behind[s.Name], lost[s.Name] = int(s.Behind), int(s.Lost)
	}
	e.counts("natron_subscriber_unread_records", "gauge", "Records that a named subscriber or an event returner has not read.", "name", behind)
	e.counts("natron_subscriber_lost_records", "gauge", "Unread records of a subscriber that are no longer kept.", "name", lost)
	return err
}

func (p *Registry) describeDamage(e *exposition) {
	e.gauge("natron_damaged_places", "Rows of the checkpoint and stretches of the log that damage has taken.", float64(p.Damage.Load()))
	e.counter("natron_checkpoint_repairs_total", "Times that the checkpoint was found damaged.", int(p.Repairs.Load()))
}
