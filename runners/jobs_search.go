package runners

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// maxListed is the most jobs in one listing.
const maxListed = 100000

func matchesAny(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return glob.Match(p, text) })
}

// timeArg is a time as an argument.
type timeArg struct{ time.Time }

func (m *timeArg) SetArg(e value.Entry) (err error) {
	m.Time, err = ParseTime(value.Str(e.Value))
	return err
}

// jobQuery selects jobs. What is not set matches all.
type jobQuery struct {
	metadata                  *value.Dict
	functions, targets, users []string
	from, until               time.Time
	without                   string
}

func (q jobQuery) matches(started time.Time, entry *value.Dict) bool {
	targets, isList := value.Items(entry.Get("Target"))
	if !isList {
		targets = []any{entry.Get("Target")}
	}
	shared := func(e value.Entry) bool {
		have, ok := entry.Dict("Metadata").Lookup(e.Key)
		return ok && value.Equal(have, e.Value)
	}
	return entry.Str("Function") != q.without && !started.Before(q.from) && (q.until.IsZero() || !started.After(q.until)) &&
		(q.metadata.Len() == 0 || slices.ContainsFunc(q.metadata.Entries(), shared)) &&
		(q.functions == nil || matchesAny(q.functions, entry.Str("Function"))) &&
		(q.users == nil || slices.ContainsFunc(q.users, func(p string) bool { return wire.MatchUser(p, entry.Str("User")) })) &&
		(q.targets == nil || slices.ContainsFunc(targets, func(t any) bool { return matchesAny(q.targets, value.Str(t)) }))
}

// latest describes the last so many jobs that the query matches, or all for 0, in the order of their ids. The job that
// asks is left out.
func (q jobQuery) latest(ctx context.Context, env *Env, count int) ([]value.Entry, error) {
	if count < 0 || count > maxListed {
		return nil, fmt.Errorf("count is %d, want at most %d", count, maxListed)
	}
	var entries []value.Entry
	err := env.Store.ReadJobs(func(history *store.JobHistory) {
		for jid, job := range history.Before("") {
			if entry := describe(env, job); jid != env.JID && q.matches(startTime(env, job), entry) {
				entries = append(entries, value.Entry{Key: jid, Value: entry})
			}
			if len(entries) == cmp.Or(count, maxListed+1) || ctx.Err() != nil {
				return
			}
		}
	})
	if len(entries) > maxListed {
		return nil, fmt.Errorf("more than %d jobs match; narrow the search, or give a count", maxListed)
	}
	slices.Reverse(entries)
	return entries, cmp.Or(err, ctx.Err())
}

type listArgs struct {
	Metadata  *value.Dict `arg:"search_metadata,keyword" doc:"A map, one entry of which the job's metadata must have."`
	Functions fn.Names    `arg:"search_function,keyword" doc:"Globs, one of which the function must match."`
	Targets   fn.Names    `arg:"search_target,keyword" doc:"Globs, one of which the target must match."`
	Users     fn.Names    `arg:"search_user,keyword" doc:"Globs, one of which the user must match."`
	From      timeArg     `arg:"start_time,keyword" doc:"Only jobs that began at or after this time, in UTC."`
	Until     timeArg     `arg:"end_time,keyword" doc:"Only jobs that began at or before this time, in UTC."`
	Count     int         `arg:"count,keyword" doc:"List only so many of the latest."`
	_         fn.Ignores  `arg:"display_progress,outputter"`
	_         fn.Lacks    `arg:"ext_source"`
}

func jobsList(ctx context.Context, env *Env, a listArgs) (*value.Dict, error) {
	query := jobQuery{metadata: a.Metadata, functions: a.Functions, targets: a.Targets, users: a.Users, from: a.From.Time, until: a.Until.Time}
	entries, err := query.latest(ctx, env, a.Count)
	found := value.NewDict()
	for _, e := range entries {
		found.Put(e)
	}
	return found, err
}

type filterArgs struct {
	Count         int        `arg:"count,required" doc:"How many of the latest jobs to list."`
	FilterFindJob bool       `arg:"filter_find_job" default:"True" doc:"Leave out saltutil.find_job."`
	_             fn.Ignores `arg:"display_progress,outputter"`
	_             fn.Lacks   `arg:"ext_source"`
}

func jobsListFilter(ctx context.Context, env *Env, a filterArgs) (found []any, err error) {
	var query jobQuery
	if a.FilterFindJob {
		query.without = "saltutil.find_job"
	}
	if a.Count == 0 {
		return nil, nil
	}
	entries, err := query.latest(ctx, env, a.Count)
	for _, e := range entries {
		e.Value.(*value.Dict).Set("JID", e.Key)
		found = append(found, e.Value)
	}
	return found, err
}

type lastRunArgs struct {
	Metadata  *value.Dict `arg:"metadata,keyword" doc:"A map, one entry of which the job's metadata must have."`
	Functions fn.Names    `arg:"function,keyword" doc:"Globs, one of which the function must match."`
	Targets   fn.Names    `arg:"target,keyword" doc:"Globs, one of which the target must match."`
	_         fn.Ignores  `arg:"display_progress,outputter"`
	_         fn.Lacks    `arg:"ext_source"`
}

func jobsLastRun(ctx context.Context, env *Env, a lastRunArgs) (any, error) {
	entries, err := jobQuery{metadata: a.Metadata, functions: a.Functions, targets: a.Targets}.latest(ctx, env, 1)
	if err != nil || len(entries) == 0 {
		return false, err
	}
	return jobsPrintJob(ctx, env, jidArgs{JID: value.Str(entries[0].Key)})
}
