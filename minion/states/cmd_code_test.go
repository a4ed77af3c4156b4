package states_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestExecCode(t *testing.T) {
	m := statetest.New(t)
	event := value.Marked("a'; $(b)", value.Event)
	for _, c := range []struct {
		function string
		args     fn.Args
		code     int
		says     string
	}{
		{"cmd.exec_code", fn.Call("sh", `echo "$PWD $# $1"`, "/", "one two"), 0, "/ 1 one two"},
		{"cmd.exec_code", fn.Call("sh", `echo "$#|$1|$3"`).With("args", value.NewList(event, "", int64(3))), 0, "3|a'; $(b)|3"},
		{"cmd.exec_code", fn.Call("sh", value.Concat("echo key ", value.Marked("hunter2", value.Secret))), 0, "key " + value.Masked},
		{"cmd.exec_code_all", fn.Call("sh", "cat; echo b >&2; exit 3").With("stdin", "a"), 3, "'retcode': 3, 'stdout': 'a', 'stderr': 'b'"},
		{"cmd.exec_code", fn.Call("sh", value.Concat("echo ", value.ShellQuote(event))), 1, "would be run as code"},
		{"cmd.exec_code", fn.Call(value.Marked("sh", value.Event), "echo"), 1, "would be run as code"},
		{"cmd.exec_code", fn.Call("no-such-language", "1"), 1, "no-such-language"},
	} {
		outcome := fn.Conclude(m.Env.Call(t.Context(), c.function, c.args))
		if text := value.Str(value.Mask(outcome.Result)); outcome.Code != c.code || !strings.Contains(text, c.says) {
			t.Errorf("%v: code %d, %s", c.args.Positional, outcome.Code, text)
		}
	}
}
