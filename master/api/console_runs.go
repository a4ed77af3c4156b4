package api

import (
	"net/http"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// mostRunsOfPage bounds the limit of a search.
const mostRunsOfPage = 500

func (x *exchange) searchRuns() error {
	filter, err := x.runFilter()
	if err != nil {
		return err
	}
	if filter.Limit < 1 || filter.Limit > mostRunsOfPage {
		return refuse(http.StatusBadRequest, "the limit is %d, want a number from 1 to %d", filter.Limit, mostRunsOfPage)
	}
	page, err := ask(x, wire.SearchRuns, filter)
	found := value.NewDict("runs", wire.Summaries(page.Runs), "next", page.Next, "reached", nil)
	if page.Next != "" {
		found.Set("reached", wire.Stamp(page.Reached))
	}
	return x.answer(found, err)
}

func (x *exchange) listApprovals() error {
	waiting, err := ask(x, wire.ListApprovals, wire.Nothing{})
	runs := value.NewList()
	for _, run := range waiting.Runs {
		runs.Items = append(runs.Items, run.Document())
	}
	return x.answer(value.NewDict("runs", runs, "total", waiting.Total), err)
}

// outlineRun gives a run without its steps' results, which may be many megabytes.
func (x *exchange) outlineRun() error {
	var run wire.RunView
	var err error
	if jid := x.r.PathValue("jid"); x.r.URL.Query().Get("brief") == "true" {
		run, err = ask(x, wire.ShowRun, wire.RunQuery{JID: jid, Brief: true})
	} else {
		run, err = ask(x, wire.OutlineRun, jid)
	}
	return x.answer(run.Document(), withStatus(http.StatusNotFound, err))
}

func (x *exchange) showStep() error {
	query, err := x.stepQuery()
	if err != nil {
		return err
	}
	step, err := ask(x, wire.ShowStep, query)
	return x.answer(stepDocument(step), withStatus(http.StatusNotFound, err))
}

func (x *exchange) listOutcomes() error {
	have, err := x.number("have", 0)
	if err != nil {
		return err
	}
	outcomes, err := ask(x, wire.JobOutcomes, wire.Progress{JID: x.r.PathValue("jid"), Have: have})
	next := value.NewList()
	for _, outcome := range outcomes.Next {
		next.Items = append(next.Items, value.NewDict("minion", outcome.Minion, "status", outcome.Status))
	}
	return x.answer(value.NewDict("targets", outcomes.Targets, "next", next, "more", outcomes.More, "running", value.Strings(outcomes.Running)), err)
}

func (x *exchange) showReturn() error {
	ret, err := ask(x, wire.JobReturn, wire.ReturnQuery{JID: x.r.PathValue("jid"), Minion: x.r.PathValue("id")})
	return x.answer(value.NewDict("verdict", string(ret.Verdict), "return", ret.Value.V, "retcode", ret.Code), withStatus(http.StatusNotFound, err))
}
