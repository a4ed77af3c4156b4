package console_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

func TestJobsAreMaskedAndBadSearchesRefused(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	run := s.orchestrate("secret")
	step, err := bus.Call(t.Context(), s.Client.Client, wire.ShowStep, wire.StepQuery{JID: run, Position: 1})
	s.must(err)
	listed := s.expect("api/jobs?function=test.echo", nil, http.StatusOK, `"arguments": "`+value.Masked+`"`)
	keyJob := regexp.MustCompile(`\d{20}`).FindString(s.expect("api/jobs?function=wheel.key.gen", nil, http.StatusOK, `"kind": "wheel"`))
	answers := listed + s.expect("api/jobs/"+step.MinionJob, nil, http.StatusOK, `"arg": ["`+value.Masked+`"]`) +
		s.expect("api/jobs/"+step.MinionJob, nil, http.StatusOK, `"run": "`+run+`"`) +
		s.expect("api/jobs/"+keyJob+"/return", nil, http.StatusOK, value.Masked) +
		s.expect("api/jobs/"+run, nil, http.StatusOK, `"is_run": true`) +
		s.expect("api/jobs/"+run+"/return", nil, http.StatusOK, `"retcode": 0`)
	if privateKey := regexp.MustCompile(`\bS[A-Z2-7]{57}\b`); privateKey.MatchString(answers) {
		t.Errorf("a secret is in %s", answers)
	}
	for query, cause := range map[string]string{
		"id=web1": "want digits", "before=1x1": "want digits", "from=yesterday": "want a time", "limit=201": "at most 200", "limit=0": "above 0",
		"from=2026-01-02T00:00:00Z&until=2026-01-01T00:00:00Z": "ends before it begins", "states=true": "needs on",
		"function=" + strings.Repeat("*", 501): "at most 500",
	} {
		s.expect("api/jobs?"+query, nil, http.StatusBadRequest, cause)
	}
	s.expect("api/jobs?until=9999-12-31T23:59:59Z", nil, http.StatusOK, run)
	s.expect("api/jobs?until=1970-01-01T00:00:00Z", nil, http.StatusOK, `"jobs": []`)
	for _, path := range []string{"api/jobs/1", "api/jobs/" + step.MinionJob + "/return", "api/minions/nobody"} {
		s.expect(path, nil, http.StatusNotFound, "")
	}
}

func TestGrainsAreRefreshedOnlyOnTheNamedMinion(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	limited, err := api.AddToken(t.Context(), s.Client, "limited", value.NewList(value.NewDict("web1", value.NewList("saltutil.refresh_grains"))), 0)
	s.must(err)
	for id, want := range map[string]int{"web1": http.StatusOK, "web2": http.StatusForbidden} {
		if response, answer := s.ask(limited, "api/minions/"+id+"/grains/refresh", value.NewDict()); response.StatusCode != want {
			t.Errorf("%s: got %d %s, want %d", id, response.StatusCode, answer, want)
		}
	}
	for _, id := range []string{"web*", "web1,web2"} {
		s.expect("api/minions/"+id+"/grains/refresh", value.NewDict(), http.StatusNotFound, "no accepted key")
	}
}
