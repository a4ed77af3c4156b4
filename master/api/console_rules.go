package api

import (
	"net/http"
	"strconv"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// mostRuleRows bounds a page of failures or decisions.
const mostRuleRows = 200

// ruleRoutes are those of the page of rules, beside its list and its trials.
func ruleRoutes() []route {
	return []route{
		{"GET /console/api/rules/problems", readsRules, (*exchange).listRuleProblems},
		{"GET /console/api/rules/failures", readsRules, (*exchange).searchFailures},
		{"GET /console/api/rules/failures/{reaction}/retry", readsRules, (*exchange).showRetry},
		{"GET /console/api/rules/decisions", readsRules, (*exchange).searchDecisions},
		{"POST /reactions/dismiss", runsCommands(pauseCommand("reactor.dismiss")), (*exchange).changePause},
	}
}

func (x *exchange) listRuleProblems() error {
	problems, err := ask(x, wire.RuleProblems, wire.Nothing{})
	return x.answer(problems.V, err)
}

func (x *exchange) searchFailures() error { return x.searchRules(wire.SearchFailures, "text") }

func (x *exchange) searchDecisions() error {
	if x.r.URL.Query().Get("rule") == "" {
		return refuse(http.StatusBadRequest, "the query names no rule")
	}
	return x.searchRules(wire.SearchDecisions, "reason")
}

// searchRules answers with a page. TextParameter is the name under which the query has the search's text.
func (x *exchange) searchRules(method wire.Method[wire.RuleSearch, value.Box], textParameter string) error {
	before, err := x.number("before", 0)
	if err != nil {
		return err
	}
	limit, err := x.number("limit", listed)
	if err != nil {
		return err
	}
	if limit > mostRuleRows {
		return refuse(http.StatusBadRequest, "limit is %d, want at most %d", limit, mostRuleRows)
	}
	query := x.r.URL.Query()
	page, err := ask(x, method, wire.RuleSearch{Rule: query.Get("rule"), Text: query.Get(textParameter), Before: uint64(before), Limit: limit})
	return x.answer(page.V, err)
}

func (x *exchange) showRetry() error {
	id, err := strconv.ParseUint(x.r.PathValue("reaction"), 10, 64)
	if err != nil {
		return refuse(http.StatusNotFound, "there is no failed reaction %.40q", x.r.PathValue("reaction"))
	}
	outcome, err := ask(x, wire.RetryOutcome, id)
	return x.answer(outcome.V, withStatus(http.StatusNotFound, err))
}
