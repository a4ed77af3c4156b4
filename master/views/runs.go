package views

import (
	"context"
	"time"

	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

const (
	// runsAtOnce is how many ended runs a search reads before it lets the writer in, and runSearchTime how long it goes on.
	runsAtOnce    = 2000
	runSearchTime = 500 * time.Millisecond
	// mostApprovals is how many approvals are listed.
	mostApprovals = 500
)

// SearchRuns returns a page of the runs that a filter selects. It is not full if the time for a search is up.
func (s *Service) SearchRuns(ctx context.Context, filter wire.RunFilter) (page wire.RunPage, err error) {
	for began := time.Now(); ctx.Err() == nil; {
		var part wire.RunPage
		err = s.store.View(func(state *store.State) { part = orchestrate.Search(state, filter, runsAtOnce) })
		page = wire.RunPage{Runs: append(page.Runs, part.Runs...), Next: part.Next, Reached: part.Reached}
		filter.Before, filter.Limit = part.Next, filter.Limit-len(part.Runs)
		if err != nil || part.Next == "" || filter.Limit <= 0 || time.Since(began) > runSearchTime {
			return page, err
		}
	}
	return page, ctx.Err()
}

// ListApprovals returns the steps that wait for approval.
func (s *Service) ListApprovals(context.Context, wire.Nothing) (list wire.Approvals, err error) {
	err = s.store.View(func(state *store.State) { list = orchestrate.ListApprovals(state, mostApprovals) })
	return list, err
}

// atWork returns the targets that have a job and have not answered it. That of a job on the master is "".
func (s *Service) atWork(job *store.Job) (minions []string) {
	for minion := range job.Turns {
		if job.Record.Spec.Kind != wire.Local && !job.Waiting || s.jobs.Sent(job, minion) {
			minions = append(minions, minion)
		}
	}
	return minions
}
