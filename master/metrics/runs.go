package metrics

import (
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

const (
	// Events can choose the names of runs, so there are limits to how many get a label and to its bytes.
	maxSLSLabels = 200
	maxSLSLength = 120
	// otherSLS is the label of the rest.
	otherSLS = "(other)"
)

// runBounds are the upper bounds of the buckets of a run's duration, in seconds.
var runBounds = [...]float64{.1, .5, 1, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 14400, 86400}

var endStatuses = [...]string{record.RunSucceeded, record.RunFailed, record.Cancelled}

// runDurations holds a histogram for each of endStatuses.
type runDurations [len(endStatuses)]struct {
	counts [len(runBounds) + 1]int
	sum    float64
}

// Observe times the runs that end. It goes by the stored start, so it also serves a run that an earlier leader began.
func (p *Registry) Observe(tx *store.Tx, r *record.Record) {
	end, ok := r.Body.(*record.RunEnd)
	if !ok {
		return
	}
	ended := tx.EndedPlan(end.JID)
	if ended == nil || ended.Record.Test {
		return
	}
	run, began := ended.Record, ended.Time
	if job := tx.Job(ended.Job); job != nil { // a retry has a job of its own
		began = job.Time
	}
	tx.After(func() { p.countRun(run, end.Status, float64(r.Time-began)/1e6) })
}

func (p *Registry) countRun(run *record.Run, status string, seconds float64) {
	name := strings.Join(run.Mods, ",")
	name = strings.ToValidUTF8(name[:min(len(name), maxSLSLength)], "")
	room := maxSLSLabels
	if run.Refusal != nil { // names of files that do not exist must not crowd out the others
		room /= 2
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.runDurations[name] == nil && len(p.runDurations) >= room {
		name = otherSLS
	}
	if p.runDurations[name] == nil {
		p.runDurations[name] = &runDurations{}
	}
	bucket, _ := slices.BinarySearch(runBounds[:], seconds)
	histogram := &p.runDurations[name][slices.Index(endStatuses[:], status)]
	histogram.counts[bucket]++
	histogram.sum += seconds
}

// describeRuns gives all statuses of an SLS from its first run on, so that Prometheus sees its first failure as a rise.
func (p *Registry) describeRuns(e *exposition) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e.family("natron_run_duration_seconds", "histogram", "Time that an orchestration, or a retry of one, took.")
	for _, name := range slices.Sorted(maps.Keys(p.runDurations)) {
		for i, histogram := range p.runDurations[name] {
			e.buckets(labelPair("sls", name)+","+labelPair("status", endStatuses[i]), runBounds[:], histogram.counts[:], histogram.sum)
		}
	}
}
