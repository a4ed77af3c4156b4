package runners

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

func runViewRunners() []*Func {
	return []*Func{
		fn.New("orch.list", "List runs, newest first.", orchList, fn.ReadOnly),
		fn.New("orch.show", "Show how a run and each of its steps stand.", orchShow, fn.ReadOnly),
	}
}

// RunStatuses are all that a run can have.
var RunStatuses = []string{record.Running, record.Waiting, record.Paused, record.RunSucceeded, record.RunFailed, record.Cancelled}

// RunListArgs select runs, for the runner, the command and the API.
type RunListArgs struct {
	Status string `arg:"status,keyword" doc:"Only runs that are running, waiting, paused, succeeded, failed or cancelled."`
	SLS    string `arg:"sls,keyword" doc:"Only runs of an SLS that matches this glob."`
	User   string `arg:"user,keyword" doc:"Only runs of a user who matches this glob."`
	Key    string `arg:"key,keyword" doc:"Only runs whose rule had this key, or one that matches it as a glob."`
	Since  string `arg:"since,keyword" doc:"Only runs that began within so long (2h, 7d), or from this time on."`
	Until  string `arg:"until,keyword" doc:"Only runs that began more than so long ago, or before this time."`
	Before string `arg:"before,keyword" doc:"Only runs that are older than the one with this id."`
	Limit  int    `arg:"limit,keyword" doc:"Only the newest so many."`
}

// Filter checks the arguments, and returns what they select.
func (a RunListArgs) Filter() (wire.RunFilter, error) {
	filter := wire.RunFilter{Status: a.Status, SLS: a.SLS, User: a.User, Key: a.Key, Before: a.Before, Limit: a.Limit}
	if a.Status != "" && !slices.Contains(RunStatuses, a.Status) {
		return filter, fmt.Errorf("the status is %.40q, want one of %s", a.Status, strings.Join(RunStatuses, ", "))
	}
	if a.Limit < 0 {
		return filter, fmt.Errorf("the limit is %d, want a number from 0", a.Limit)
	}
	if strings.Trim(a.Before, "0123456789") != "" {
		return filter, fmt.Errorf("before is %.40q, want the id of a run", a.Before)
	}
	var err error
	if filter.Since, err = timeLimit("since", a.Since); err != nil {
		return filter, err
	}
	filter.Until, err = timeLimit("until", a.Until)
	return filter, err
}

// timeLimit reads one end of a period as Unix microseconds, which are 0 only for "".
func timeLimit(name, text string) (int64, error) {
	if text == "" {
		return 0, nil
	}
	limit, err := ParseAgoOrTime(text)
	if err != nil {
		return 0, fmt.Errorf("%s is %.40q, %w", name, text, err)
	}
	return max(limit.UnixMicro(), 1), nil
}

func orchList(_ context.Context, env *Env, a RunListArgs) (*value.List, error) {
	filter, err := a.Filter()
	if err != nil {
		return nil, err
	}
	var runs []wire.RunView
	err = env.View(func(s *store.State) { runs = orchestrate.List(s, filter) })
	return wire.Summaries(runs), err
}

type showArgs struct {
	JID string `arg:"jid,required" doc:"The run's id."`
}

func orchShow(_ context.Context, env *Env, a showArgs) (*value.Dict, error) {
	var run wire.RunView
	var unknown error
	err := env.View(func(s *store.State) { run, unknown = orchestrate.Show(s, wire.RunQuery{JID: a.JID}) })
	return run.Document(), errors.Join(err, unknown)
}
