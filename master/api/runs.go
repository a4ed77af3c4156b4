package api

import (
	"cmp"
	"math/rand/v2"
	"net/http"
	"strconv"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

// listed is how many runs or reactions a list has, unless the request says otherwise.
const listed = 100

// runFilter returns the runs that the query asks for.
func (x *exchange) runFilter() (filter wire.RunFilter, err error) {
	query := x.r.URL.Query()
	asked := runners.RunListArgs{
		Status: query.Get("status"), SLS: query.Get("sls"), User: query.Get("user"), Key: query.Get("key"),
		Since: query.Get("since"), Until: query.Get("until"), Before: query.Get("before"),
	}
	if asked.Limit, err = x.number("limit", listed); err != nil {
		return filter, err
	}
	if filter, err = asked.Filter(); err != nil {
		return filter, refuse(http.StatusBadRequest, "%v", err)
	}
	return filter, nil
}

func (x *exchange) listRuns() error {
	filter, err := x.runFilter()
	if err != nil {
		return err
	}
	runs, err := ask(x, wire.ListRuns, filter)
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, value.NewDict("return", wire.Summaries(runs)))
}

func (x *exchange) showRun() error {
	run, err := ask(x, wire.ShowRun, wire.RunQuery{JID: x.r.PathValue("jid")})
	if err != nil {
		return withStatus(http.StatusNotFound, err)
	}
	return x.reply(http.StatusOK, value.NewDict("return", run.Document()))
}

// steeringCommand returns what reads a word to a run as the call of a runner, so that it is recorded with its user.
func steeringCommand(verb string) func(*exchange) ([]*command, error) {
	return func(x *exchange) ([]*command, error) {
		body, err := x.body()
		given, isMap := body.(*value.Dict)
		if err == nil && !isMap && body != nil {
			err = refuse(http.StatusBadRequest, "the body holds a %s, want a map or nothing", value.TypeName(body))
		}
		args := fn.Call(x.r.PathValue("jid"))
		for _, name := range []string{"step", "comment", "from", "failed_only", "if_version"} {
			if v := x.r.URL.Query().Get(name); v != "" {
				args = args.With(name, v)
			} else if v := given.Get(name); v != nil && v != "" {
				args = args.With(name, v)
			}
		}
		return []*command{{spec: wire.Spec{Kind: wire.Runner, Call: wire.CallOf("orch."+verb, args)}}}, err
	}
}

// steerRun answers once the word is committed, and does not wait for what follows from it.
func (x *exchange) steerRun() error {
	jid, c := x.r.PathValue("jid"), x.commands[0]
	if _, err := ask(x, wire.ShowRun, wire.RunQuery{JID: jid, Brief: true}); err != nil {
		return withStatus(http.StatusNotFound, err)
	}
	job, _, err := x.submitAtomic(c, http.StatusConflict)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if c.spec.Call.Fun == orchestrate.RetryRunner {
		status = http.StatusAccepted
	}
	return x.reply(status, value.NewDict("return", value.NewDict("jid", jid, "job", job)))
}

// submitAtomic calls a runner that runs in the commit of its job, and refuses with a status if it fails. There is no result
// if the job stays open, as that of a retry does until the run's end.
func (x *exchange) submitAtomic(c *command, status int) (jid string, result any, err error) {
	started, err := x.submit(c, false)
	if err != nil {
		return "", nil, err
	}
	found, err := ask(x, wire.Consult, wire.Spec{Kind: wire.Runner, Call: wire.CallOf("jobs.list_job", fn.Call(started.JID))})
	if err != nil {
		return "", nil, err
	}
	job, _ := found.V.(*value.Dict)
	for _, e := range job.Dict("Result").Entries() {
		verdict := job.Dict("Result").Dict(e.Key)
		if verdict.Get("success") == false && verdict.Dict("return") == nil {
			return "", nil, refuse(status, "%s", verdict.Str("return"))
		}
		result = verdict.Get("return")
	}
	return started.JID, result, nil
}

func (x *exchange) listFailedReactions() error {
	limit, err := x.number("limit", listed)
	if err != nil {
		return err
	}
	rows, err := x.failedReactions(limit)
	return x.answer(rows.V, err)
}

func (x *exchange) failedReactions(limit int) (value.Box, error) {
	if limit < 1 {
		return value.Box{}, refuse(http.StatusBadRequest, "the limit is %d, want a number above 0", limit)
	}
	rows, err := ask(x, wire.RuleFailures, limit)
	return value.Box{V: value.Mask(rows.V)}, err
}

func (x *exchange) retryReaction() error {
	id, err := strconv.ParseUint(x.r.PathValue("id"), 10, 64)
	if err != nil {
		return refuse(http.StatusBadRequest, "the id is %.40q, want a number from /reactions/failed", x.r.PathValue("id"))
	}
	exact, err := strconv.ParseBool(cmp.Or(x.r.URL.Query().Get("exact"), "false"))
	if err != nil {
		return refuse(http.StatusBadRequest, "exact is %.40q, want true or false", x.r.URL.Query().Get("exact"))
	}
	retry, err := ask(x, wire.RuleRetry, wire.ReactionRetry{Reaction: id, Request: rand.Uint64(), User: x.caller.name(), Exact: exact})
	if err != nil {
		return withStatus(http.StatusConflict, err)
	}
	return x.reply(http.StatusAccepted, value.NewDict("return", value.NewDict("reaction", id, "retry", retry)))
}
