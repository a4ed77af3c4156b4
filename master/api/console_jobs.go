package api

import (
	"net/http"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/views"
)

// maxJobSearchText bounds each pattern of a search, since it is tried on every job.
const maxJobSearchText = 500

func (x *exchange) searchJobs() error {
	search, err := x.jobSearch()
	if err != nil {
		return err
	}
	found, err := ask(x, views.SearchJobsMethod, search)
	jobs := value.NewList()
	for _, job := range found.Jobs {
		jobs.Items = append(jobs.Items, jobDocument(job))
	}
	return x.answer(value.NewDict("jobs", jobs, "looked", found.Looked, "reached", timeOrNull(found.Reached), "next", found.Next), err)
}

func (x *exchange) jobSearch() (search views.JobSearch, err error) {
	query := x.r.URL.Query()
	search.States = query.Get("states") == "true"
	for name, text := range map[string]*string{
		"id": &search.ID, "function": &search.Function, "minion": &search.Minion, "user": &search.User, "on": &search.On, "before": &search.Before,
	} {
		*text = query.Get(name)
		if len(*text) > maxJobSearchText {
			return search, refuse(http.StatusBadRequest, "%s has %d bytes, want at most %d", name, len(*text), maxJobSearchText)
		}
		if (name == "id" || name == "before") && strings.Trim(*text, "0123456789") != "" {
			return search, refuse(http.StatusBadRequest, "%s is %.40q, want digits of a job's id", name, *text)
		}
	}
	for name, micros := range map[string]*int64{"from": &search.From, "until": &search.Until} {
		if text := query.Get(name); text != "" {
			at, err := time.Parse(time.RFC3339Nano, text)
			if err != nil {
				return search, refuse(http.StatusBadRequest, "%s is %.40q, want a time such as 2026-01-31T22:00:00Z", name, text)
			}
			// 0 stands for no bound, and a job's id has four digits for the year.
			*micros = min(max(at.UnixMicro(), 1), time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro())
		}
	}
	if search.Until != 0 && search.Until < search.From {
		return search, refuse(http.StatusBadRequest, "the time range ends before it begins")
	}
	if search.States && search.On == "" {
		return search, refuse(http.StatusBadRequest, "states needs on, the id of a minion")
	}
	search.Limit, err = x.number("limit", 50)
	if search.Limit > views.MaxFoundJobs {
		err = refuse(http.StatusBadRequest, "limit is %d, want at most %d", search.Limit, views.MaxFoundJobs)
	}
	return search, err
}

// describeJob leaves out what never changes if brief is asked for.
func (x *exchange) describeJob() error {
	job, err := ask(x, views.ShowJobMethod, x.r.PathValue("jid"))
	document := jobDocument(job.JobHead)
	document.Set("is_run", job.IsRun)
	if x.r.URL.Query().Get("brief") != "true" {
		document.Set("order", value.NewDict(
			"arg", job.Args.V, "kwarg", job.Kwargs.V, "tgt", job.WholeTarget.V, "tgt_type", job.TargetType, "batch", job.Batch,
			"metadata", job.Metadata.V, "unknown", value.Strings(job.Unknown),
			"run", job.Owner.Run, "rule", job.Owner.Rule, "schedule", job.Schedule))
	}
	return x.answer(document, err)
}

func jobDocument(job views.JobHead) *value.Dict {
	return value.NewDict(
		"jid", job.JID, "kind", string(job.Kind), "function", job.Function, "arguments", job.Arguments, "target", job.Target,
		"user", job.User, "status", job.Status, "started", timeOrNull(job.Started), "ended", timeOrNull(job.Ended),
		"targets", job.Targets, "answered", job.Answered)
}

// timeOrNull writes Unix microseconds, of which 0 is no time.
func timeOrNull(micros int64) any {
	if micros == 0 {
		return nil
	}
	return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano)
}
