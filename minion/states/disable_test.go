package states_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestDisabledStates(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/top.sls", "base: {'*': [app.web]}")
	m.Write("srv/app/web.sls", "$WORK/out/made: file.touch\nafter: {test.nop: [require: [$WORK/out/made]]}\nother: test.nop")
	for _, c := range []struct {
		disabled, args string
		code           int
		says           string
	}{
		{"highstate", "", 1, "'comment': 'Disabled'"},
		{"app.web", "mods: app.web", 1, "app.web is disabled"},
		{"app.web", "mods: /app/web", 1, "/app/web is disabled"},
		{"app.*", "mods: app/web", 1, "app/web is disabled"},
		{"db,app.*", "mods: 'x,app.web'", 1, "state.enable app.*"},
		{"file.*", "", 2, "file.touch is disabled"},
	} {
		m.Call("state.disable", "states: '"+c.disabled+"'")
		m.Call("state.disable", "states: '"+c.disabled+"'")
		sameText(t, "the list", m.Call("state.list_disabled", "").Result, value.Repr(value.Strings(strings.Split(c.disabled, ","))))
		got := m.Call("state.apply", c.args)
		if _, err := os.Stat(m.Path("out/made")); err == nil || got.Code != c.code || !strings.Contains(value.Repr(got.Result), c.says) {
			t.Fatalf("with %s disabled: %d, %s", c.disabled, got.Code, value.Repr(got.Result))
		}
		m.Call("state.enable", "states: '"+c.disabled+"'")
	}
	m.Call("state.disable", "states: [highstate, app]")
	if got := m.Call("state.apply", "mods: app.web"); got.Code != 0 {
		t.Errorf("an SLS that is not disabled: %s", value.Repr(got.Result))
	}
}

func TestStatesThatSaltDisabled(t *testing.T) {
	m := statetest.New(t)
	m.Write("etc/grains", "state_runs_disabled: [highstate]")
	m.Call("saltutil.refresh_grains", "")
	if got, _ := m.Call("state.highstate", "").Result.(*value.Dict); got.Str("comment") != "Disabled" {
		t.Errorf("the highstate gave %s", value.Repr(got))
	}
}
