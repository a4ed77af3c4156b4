package views

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// SearchJobsMethod returns the latest jobs that a search finds within a short time, and where to go on.
const SearchJobsMethod wire.Method[JobSearch, FoundJobs] = "jobs.search"

const (
	// MaxFoundJobs is the most jobs in one answer.
	MaxFoundJobs = 200
	// searchTime is how long one request of a search looks.
	searchTime = 250 * time.Millisecond
	// listedVerdictBytes is about how much of one job's verdicts is read for its status in a list.
	listedVerdictBytes = 256 << 10
	jidDigits          = 20
)

// JobSearch selects jobs. What is not set matches all.
type JobSearch struct {
	// ID is some of the id's digits. Function is a glob, or else a part of the name. Minion and User are globs.
	ID, Function, Minion, User string
	// On is a minion's exact id. It selects that minion's jobs, with its own outcome as their status.
	On string
	// States selects the jobs that applied states, and that On has returned.
	States bool
	// From and Until bound the start by the wall clock, in Unix microseconds.
	From, Until int64
	// Before is where an earlier answer stopped.
	Before string
	Limit  int
}

// FoundJobs is one answer to a search, the latest job first.
type FoundJobs struct {
	Jobs []JobHead
	// Looked is how many jobs were looked at, and Reached when the last of them began.
	Looked  int
	Reached int64
	// Next is the Before of the next request, or "" if no job is left that could match.
	Next string
}

// SearchJobs looks through the jobs that are kept, outside the writer's lock.
func (s *Service) SearchJobs(_ context.Context, search JobSearch) (found FoundJobs, err error) {
	deadline := time.Now().Add(searchTime)
	err = s.store.ReadJobs(func(history *store.JobHistory) {
		found = search.run(history, func() bool { return time.Now().After(deadline) })
	})
	if err != nil || search.On == "" {
		return found, err
	}
	err = s.store.View(func(state *store.State) {
		for i, head := range found.Jobs {
			if live := state.Jobs.Get(head.JID); live != nil && s.jobs.Sent(live, search.On) {
				found.Jobs[i].Status = "running"
			}
		}
	})
	return found, err
}

// run looks at one job at least, so that a search always gets on.
func (q *JobSearch) run(history *store.JobHistory, late func() bool) (found FoundJobs) {
	limit := min(max(q.Limit, 1), MaxFoundJobs)
	least, before := q.idRange(history.Clock)
	var last string
	for jid, job := range history.Before(before) {
		if jid < least {
			break
		}
		if len(found.Jobs) == limit || last != "" && late() {
			found.Next = last
			break
		}
		last = jid
		found.Looked++
		found.Reached = history.Clock.Wall(job.Time)
		if !q.matches(history, job) {
			continue
		}
		head := headOf(history, job)
		if q.On != "" {
			head.Status = statusOn(history, job, q.On)
		} else {
			head.Status = statusOf(history, job, listedVerdictBytes)
		}
		found.Jobs = append(found.Jobs, head)
	}
	return found
}

// idRange returns the least id that can match, and a text that follows the greatest, or "". An id is the time of its
// job, or later by as much as the clock has been set back.
func (q *JobSearch) idRange(history store.ClockHistory) (least, before string) {
	slack := 2 * clock.Tolerance
	bounds := []string{q.Before}
	if q.From != 0 {
		least = wire.JID(time.UnixMicro(q.From).Add(-slack))
	}
	if q.Until != 0 {
		until := q.Until
		for _, step := range history.Steps {
			until -= min(step.By, 0)
		}
		bounds = append(bounds, wire.JID(time.UnixMicro(until).Add(slack)))
	}
	if len(q.ID) >= jidDigits {
		least = max(least, q.ID)
		bounds = append(bounds, q.ID+"0")
	}
	for _, bound := range bounds {
		if bound != "" && (before == "" || bound < before) {
			before = bound
		}
	}
	return least, before
}

func (q *JobSearch) matches(history *store.JobHistory, job *store.Job) bool {
	spec, started := &job.Record.Spec, history.Clock.Wall(job.Time)
	isWanted := func(id string) bool { return id != "" && (id == q.Minion || glob.Match(q.Minion, id)) }
	return strings.Contains(job.Record.JID, q.ID) && started >= q.From && (q.Until == 0 || started <= q.Until) &&
		q.matchesFunction(functionOf(spec)) &&
		(q.User == "" || wire.MatchUser(q.User, spec.User)) &&
		(q.Minion == "" || slices.ContainsFunc(job.Record.Minions, isWanted)) &&
		(q.On == "" || slices.Contains(job.Record.Minions, q.On)) &&
		(!q.States || appliesStates(job) && hasReturned(history.Return(job.Record.JID, q.On)))
}

func (q *JobSearch) matchesFunction(name string) bool {
	if glob.IsLiteral(q.Function) {
		return strings.Contains(name, q.Function)
	}
	return glob.Match(q.Function, name)
}

func hasReturned(ret *wire.Return) bool { return ret != nil && ret.Verdict == wire.Returned }
