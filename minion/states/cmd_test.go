package states_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestCmdRun(t *testing.T) {
	m := statetest.New(t)
	m.Converge("cmd.run", `{name: echo once >> log, cwd: $WORK, creates: $WORK/log}`)
	if got := m.Read("log"); got != "once\n" {
		t.Errorf("the command left %q", got)
	}
	for args, want := range map[string]string{
		`{name: 'echo $A; echo err >&2', env: [A: 1.10]}`:       "succeeded 0 1.10 err",
		`{name: tr a-z A-Z, stdin: 'a\nb'}`:                     "succeeded 0 A\nB ",
		`{name: umask, umask: 027}`:                             "succeeded 0 0027 ",
		`{name: 'echo "a  b" $HOME;', python_shell: False}`:     "succeeded 0 a  b $HOME; ",
		`{name: 'echo {{ 1 + 1 }}', template: jinja}`:           "succeeded 0 2 ",
		`{name: echo hidden, hide_output: True}`:                "succeeded 0  ",
		`{name: exit 3, success_retcodes: [3]}`:                 "succeeded 0  ",
		`{name: echo partly; exit 3}`:                           "failed 3 partly ",
		`{name: kill -TERM $$}`:                                 "failed -15  ",
		`{name: sleep 600 & sleep 600, timeout: 0.05}`:          "failed -9  ",
		`{name: "echo work; echo changed=yes", stateful: True}`: "succeeded 0 work ",
		`{name: echo changed=no, stateful: True}`:               "succeeded   ",
	} {
		r := m.Apply("cmd.run", args)
		if got := strings.Join([]string{string(r.Status), r.Changes.Str("retcode"), r.Changes.Str("stdout"), r.Changes.Str("stderr")}, " "); got != want {
			t.Errorf("%s gives %q, want %q", args, got, want)
		}
	}
	m.Fails("cmd.run", `{name: ls, cwd: $WORK/nowhere}`, "does not exist")
	m.Fails("cmd.run", `{name: ls, umask: 9}`, "want an octal mask")
	m.Unchanged("cmd.wait", `{name: exit 1}`)
}

func TestCmdKeepsEventTextAndSecretsApart(t *testing.T) {
	m := statetest.New(t)
	m.Write("script", "#!/bin/sh\necho {{ text }} \"$1\"\n")
	hostile := value.Marked("x; touch "+m.Path("ran"), value.Event)
	for function, args := range map[string]*value.Dict{
		"cmd.run":    value.NewDict("name", value.Concat("echo ", hostile)),
		"cmd.script": value.NewDict("name", m.Path("script"), "template", "jinja", "context", value.NewDict("text", hostile)),
	} {
		if r := m.Try(function, args, false); !r.Failed() || !strings.Contains(value.Str(r.Comment.V), "| quote") {
			t.Errorf("%s gave %s", function, value.Repr(r.Dict()))
		}
	}
	if r := m.Try("cmd.run", value.NewDict("name", "true", "env", value.NewDict(value.Marked("BASH_ENV", value.Event), "x")), false); !r.Failed() {
		t.Error("event text named a variable")
	}
	secret := value.Marked("it's secret", value.Secret)
	r := m.Try("cmd.script", value.NewDict("name", m.Path("script"), "template", "jinja", "context", value.NewDict("text", "said"),
		"args", value.ShellQuote(secret)), false)
	if got := value.Str(value.Mask(r.Changes.Get("stdout"))); got != "said "+value.Masked {
		t.Errorf("the output is shown as %q", got)
	}
}

func TestCommandOutputHidesTheSecretsOfThePillar(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/conf", "password = opensesame\n")
	env, err := m.Env.WithPillar(t.Context(), runtime.PillarRequest{Inline: value.NewDict("password", value.Marked("opensesame", value.Secret))})
	if err != nil {
		t.Fatal(err)
	}
	m.Env = env
	m.Call("pillar.get", "key: password")
	systemShows(t, value.Mask(m.Apply("cmd.run", "name: cat $WORK/out/conf").Changes.Get("stdout")), "password = "+value.Masked)
}

func TestACommandThatRestartsTheMinionIsRecognised(t *testing.T) {
	m := statetest.New(t)
	for line, want := range map[string]bool{
		"systemctl restart salt-minion": true, "sudo /usr/sbin/service salt-minion restart": true,
		"salt-call --local service.restart salt-minion": true, "systemctl restart nginx": false,
		"systemctl status salt-minion": false, "systemctl restart salt-minion && touch done": false,
	} {
		chunk := &sls.Chunk{Args: value.NewDict("name", line)}
		plan, err := states.Builtin()["cmd.run"].Call(t.Context(), &states.Env{Env: m.Env, Chunk: chunk}, fn.Args{Keywords: chunk.Args})
		if err != nil || plan.(states.Plan).EndsMinion != want {
			t.Errorf("%s gave %v, %v", line, plan, err)
		}
	}
}
