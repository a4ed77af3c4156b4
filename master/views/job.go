package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
)

// ShowJobMethod returns a job without its verdicts, and with secrets masked.
const ShowJobMethod wire.Method[string, JobDetail] = "jobs.show"

const (
	// shownVerdictBytes is about how much of a job's verdicts is read for the status on its own page.
	shownVerdictBytes = 64 << 20
	// verdictOverhead is what looking a verdict up counts as, in bytes.
	verdictOverhead = 500
)

// JobHead is a job as a list shows it. Times are those of the wall clock, in Unix microseconds.
type JobHead struct {
	JID, Function, User string
	Kind                wire.Kind
	// Target and Arguments are cut to a line.
	Target, Arguments string
	// Status is "waiting" for a slot, "running", "cancelled", "failed", "succeeded", or "ended" if an earlier release has
	// stored verdicts that are too large to be read for it. In a search for one minion it is that minion's outcome, "running" or "pending".
	Status            string
	Started, Ended    int64
	Targets, Answered int
}

// JobDetail is a job with all that was asked for, and what asked for it.
type JobDetail struct {
	JobHead
	Args, Kwargs, WholeTarget, Metadata value.Box
	TargetType, Batch, Schedule         string
	Owner                               record.Owner
	// Unknown are the ids of a list that had no accepted key.
	Unknown []string
	// IsRun is set if the job has begun a run that is kept.
	IsRun bool
}

// ShowJob returns a job that is kept.
func (s *Service) ShowJob(_ context.Context, jid string) (detail JobDetail, err error) {
	err = s.store.ReadJobs(func(history *store.JobHistory) {
		if job := history.Job(jid); job != nil {
			detail = detailOf(job)
			detail.JobHead = headOf(history, job)
			detail.Status = statusOf(history, job, shownVerdictBytes)
		}
	})
	if err != nil {
		return detail, err
	}
	stopped := s.store.View(func(state *store.State) {
		detail.IsRun = state.Runs.Get(jid) != nil || state.RunHeads.Get(jid) != nil
		if detail.JID == "" {
			err = cmp.Or(state.JobDamage(jid), error(jobs.UnknownJob(jid)))
		}
	})
	return detail, errors.Join(stopped, err)
}

func detailOf(job *store.Job) JobDetail {
	spec := &job.Record.Spec
	args := spec.Call.Arguments()
	masked := func(v any) value.Box { return value.Box{V: value.Mask(wire.ConcealOptions(v))} }
	return JobDetail{
		Args: masked(value.NewList(args.Positional...)), Kwargs: masked(cmp.Or(args.Keywords, value.NewDict())),
		WholeTarget: masked(spec.Target.V), Metadata: masked(spec.Options.Get("metadata")),
		TargetType: spec.TargetType, Batch: spec.Batch, Schedule: spec.Options.Str("schedule"),
		Owner: job.Record.Owner, Unknown: job.Record.Unknown,
	}
}

// headOf leaves out the status.
func headOf(history *store.JobHistory, job *store.Job) JobHead {
	spec := &job.Record.Spec
	head := JobHead{
		JID: job.Record.JID, Function: oneLine(functionOf(spec)), User: spec.User, Kind: spec.Kind, Arguments: argumentLine(spec.Call),
		Started: history.Clock.Wall(job.Time), Ended: history.Clock.Wall(job.Ended),
		Targets: len(job.Record.Minions), Answered: len(job.Answered),
	}
	if spec.Kind == wire.Local {
		head.Target = oneLine(spec.Target.V)
	}
	return head
}

// functionOf names a job's function as jobs.list_jobs does.
func functionOf(spec *wire.Spec) string {
	if spec.Kind == wire.Local {
		return spec.Call.Fun
	}
	return string(spec.Kind) + "." + spec.Call.Fun
}

// oneLine returns the beginning of a value as text, masked.
func oneLine(v any) string {
	text := value.Str(value.Mask(v))
	if start := fmt.Sprintf("%.200s", text); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// argumentLine writes arguments much as a command line has them.
func argumentLine(call wire.Call) string {
	args := call.Arguments()
	var words []string
	for _, arg := range args.Positional {
		words = append(words, oneLine(wire.ConcealOptions(arg)))
	}
	for _, e := range wire.ConcealOptions(cmp.Or(args.Keywords, value.NewDict())).(*value.Dict).Entries() {
		words = append(words, oneLine(e.Key)+"="+oneLine(e.Value))
	}
	return oneLine(strings.Join(words, " "))
}

func appliesStates(job *store.Job) bool {
	return slices.Contains(stateFunctions, job.Record.Spec.Call.Fun)
}

// outcomeOf says in one word what a minion's verdict comes to. States is true if the job applied states.
func outcomeOf(ret *wire.Return, states bool) string {
	if jobs.NotReached(ret) {
		return string(orchestrate.NotReached)
	}
	return orchestrate.OutcomeOf(ret, states)
}

// statusOn returns how a job fared on one target.
func statusOn(history *store.JobHistory, job *store.Job, minion string) string {
	if ret := history.Return(job.Record.JID, minion); ret != nil {
		return outcomeOf(ret, appliesStates(job))
	}
	return "pending"
}

// statusOf returns how a job stands, and reads about so many bytes of its verdicts for that.
func statusOf(history *store.JobHistory, job *store.Job, bytes int) string {
	switch {
	case job.Ended == 0 && job.Waiting:
		return "waiting"
	case job.Ended == 0:
		return "running"
	case job.Cancelled:
		return "cancelled"
	}
	for _, minion := range job.Answered {
		ret := history.Return(job.Record.JID, minion)
		if ret == nil || bytes < 0 { // retention may have taken the verdicts meanwhile
			return countedStatus(job)
		}
		if ret.Verdict != wire.Returned || orchestrate.OutcomeOf(ret, appliesStates(job)) == "failed" {
			return "failed"
		}
		bytes -= verdictOverhead + wire.Size(ret.Value.V)
	}
	return "succeeded"
}

// countedStatus goes by what the fold has counted, which knows nothing of a return that came after the job's end.
func countedStatus(job *store.Job) string {
	switch {
	case job.Failed > 0 || len(job.Missing) > 0:
		return "failed"
	case job.Passed == len(job.Answered):
		return "succeeded"
	}
	return "ended"
}
