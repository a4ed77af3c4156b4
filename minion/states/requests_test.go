package states_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestRequests(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/app.sls", "$WORK/out/made: {file.managed: [contents: '{{ pillar.word }}']}")
	m.Write("srv/other.sls", "other: test.nop")
	for _, c := range []struct {
		function, args string
		code           int
		says           string
		made           bool
	}{
		{"state.run_request", "", 0, "{}", false},
		{"state.request", "mods: app, pillar: {word: one}", 0, "'result': None", false},
		{"state.request", "mods: other, name: ../later", 0, "test_|-other_|-other_|-nop", false},
		{"state.request", "mods: app, pilar: {}", 1, `"pillar"`, false},
		{"state.check_request", "", 0, "'mods': 'app', 'kwargs': {'pillar': {'word': 'one'}, 'test': True}", false},
		{"state.check_request", "name: nope", 1, "no request", false},
		{"state.run_request", "test: true", 0, "'result': None", false},
		{"state.disable", "states: app", 0, "", false},
		{"state.run_request", "", 1, "is disabled", false},
		{"state.enable", "states: app", 0, "", false},
		{"state.run_request", "", 0, "'result': True", true},
		{"state.check_request", "name: default", 1, "no request", true},
		{"state.clear_request", "name: default", 0, "False", true},
		{"state.check_request", "name: ../later", 0, "'mods': 'other'", true},
		{"state.clear_request", "", 0, "True", true},
		{"state.check_request", "name: ../later", 1, "no request", true},
	} {
		outcome := m.Call(c.function, c.args)
		_, missing := os.Stat(m.Path("out/made"))
		if text := value.Str(outcome.Result); outcome.Code != c.code || !strings.Contains(text, c.says) || c.made != (missing == nil) {
			t.Fatalf("%s %s: code %d, %v, %s", c.function, c.args, outcome.Code, missing, text)
		}
	}
	if got := m.Read("out/made"); got != "one\n" {
		t.Errorf("the file holds %q", got)
	}
}

func TestRequestOutlivesARunThatTheOptionMakesDry(t *testing.T) {
	m := statetest.New(t, "test: True")
	m.Write("srv/app.sls", "app: test.nop")
	m.Call("state.request", "mods: app")
	for _, c := range []struct {
		args string
		kept bool
	}{{"", true}, {"test: false", false}} {
		m.Call("state.run_request", c.args)
		if outcome := m.Call("state.check_request", "name: default"); (outcome.Code == 0) != c.kept {
			t.Errorf("after a run with %q: %s", c.args, value.Str(outcome.Result))
		}
	}
}

func TestRequestKeepsEventText(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/app.sls", "run: {cmd.run: [name: 'echo {{ pillar.word }}']}")
	pillar := value.NewDict("word", value.Marked("a; touch "+m.Path("out/made"), value.Event))
	m.Env.Call(t.Context(), "state.request", fn.Call("app").With("pillar", pillar)) //nolint:errcheck // the dry run fails too
	if outcome := m.Call("state.run_request", ""); !strings.Contains(value.Str(outcome.Result), "event") || outcome.Code == 0 {
		t.Errorf("got %s", value.Str(outcome.Result))
	}
}

func TestTemplateFile(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/shared.sls", "included: test.nop")
	m.Write("out/local.sls", "include: [shared]\nx{{ 1 + 1 }}: test.nop")
	for _, path := range []string{"out/local", "out/local.sls"} {
		if report, _ := m.Call("state.template", "tem: $WORK/"+path).Result.(*value.Dict); !report.Has("test_|-x2_|-x2_|-nop") || report.Len() != 2 {
			t.Errorf("%s: got %s", path, value.Repr(report))
		}
	}
	for path, want := range map[any]string{m.Path("out/none"): "none.sls", value.Marked(m.Path("out/local"), value.Event): "comes from the event"} {
		if outcome := fn.Conclude(m.Env.Call(t.Context(), "state.template", fn.Call(path))); outcome.Code == 0 || !strings.Contains(value.Str(outcome.Result), want) {
			t.Errorf("got %s, want %q", value.Str(outcome.Result), want)
		}
	}
}
