//go:build integration

package python_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/states/statetest"
)

// site returns a minion that has synced the tree of a file in testdata.
func site(t testing.TB, name string, options ...string) *statetest.Minion {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
	if err != nil {
		t.Fatal(err)
	}
	m := statetest.New(t, options...)
	for _, file := range archive.Files {
		m.Write(file.Name, string(file.Data))
	}
	if outcome := m.Call("saltutil.sync_all", ""); outcome.Code != 0 {
		t.Fatal(outcome.Result)
	}
	return m
}

func job(ctx context.Context, m *statetest.Minion, function string, args ...any) fn.Outcome {
	return m.Env.Run(ctx, wire.CallOf(function, fn.Call(args...)))
}

// background starts a job, and returns once that has made the file out/began.
func background(ctx context.Context, t *testing.T, m *statetest.Minion, function string, args ...any) <-chan fn.Outcome {
	t.Helper()
	ended := make(chan fn.Outcome, 1)
	go func() { ended <- job(ctx, m, function, args...) }()
	for os.Remove(m.Path("out/began")) != nil {
		select {
		case outcome := <-ended:
			t.Fatal(outcome.Result)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return ended
}

func TestAFaultFailsOnlyItsCall(t *testing.T) {
	m := site(t, "calls")
	for function, wants := range map[string][]string{
		"rough.chatter": {"heard"},
		"rough.divide":  {"salt://_modules/rough.py:11: ZeroDivisionError", "return 1 / 0"},
		"rough.leave":   {"sys.exit(3)"},
		"rough.vanish":  {"exit status 4"},
		"rough.fault":   {"segmentation fault", `salt://_modules/rough.py", line 20`},
		"rough.thing":   {"object is not data"},
		"rough.divid":   {`'rough.divid' is not available. Did you mean "rough.divide"`},
		"needy.any":     {"salt://_modules/needy.py:1", "salt.utils.vt"},
		"sudden.any":    {"sudden.py did not load", "exit status 5"},
		"garbled.any":   {"salt://_modules/garbled.py:2: SyntaxError"},
		"deep.down":     {"missing 1 required positional argument"},
	} {
		shows(t, job(t.Context(), m, function), wants...)
		shows(t, job(t.Context(), m, "rough.chatter"), "heard")
	}
	shows(t, job(t.Context(), m, "sys.list_modules"), "'rough'")
}

func TestAHangIsKilledAndHoldsNothingUp(t *testing.T) {
	m := site(t, "calls")
	ctx, kill := context.WithCancelCause(t.Context())
	ended := background(ctx, t, m, "rough.wait")
	shows(t, job(t.Context(), m, "rough.chatter"), "heard")
	kill(errors.New("the job was killed"))
	shows(t, <-ended, "the job was killed")
}

func TestASyncLeavesARunningJobAlone(t *testing.T) {
	m := site(t, "calls")
	ended := background(t.Context(), t, m, "state.template_str",
		"{{ salt['deep.count']() }} {{ salt['rough.wait']() }} {{ salt['deep.count']() }}: test.nop")
	m.Write("srv/_modules/deep.py", "def count():\n    return 'new'\n")
	shows(t, job(t.Context(), m, "saltutil.sync_modules"), "modules.deep")
	shows(t, job(t.Context(), m, "deep.count"), "new")
	m.Write("out/go", "")
	shows(t, <-ended, "1 waited 2")
}

func TestCallsNestAndShareTheirJobsContext(t *testing.T) {
	m := site(t, "calls")
	for range 2 {
		if got := job(t.Context(), m, "deep.down", 100).Result; got != "101" {
			t.Errorf("counted %v", got)
		}
	}
	shows(t, job(t.Context(), m, "deep.threads"), "[0, 1, 2, 3, 4, 5, 6, 7]")
}

func TestOtherKindsOfModule(t *testing.T) {
	m := site(t, "calls", "safe: {driver: box, lid: shut}", "door: sdb://safe/key")
	shows(t, job(t.Context(), m, "test.echo", "own"), "OWN!")
	shows(t, job(t.Context(), m, "test.ping"), "True")
	shows(t, job(t.Context(), m, "config.get", "door"), "key is shut")
	shows(t, job(t.Context(), m, "state.template_str", "#!jinja|words nop\n{{ 'a' }} b"), "test_|-a_|-a_|-nop", "test_|-b_|-b_|-nop")
	shows(t, job(t.Context(), m, "helpers.check"), "all well")
}

func TestTheSwapLoop(t *testing.T) {
	m := site(t, "states")
	shows(t, m.Call("state.apply", "mods: swaps"), "'swapoff /dev/one'", "'off /dev/two'", "'__id__': 'after'")
	if got := m.Read("out/order"); got != "/dev/one\n/dev/two\nafter\n" {
		t.Errorf("the order was %q", got)
	}
}

func TestACustomStateIsToldOfADryRun(t *testing.T) {
	m := site(t, "states")
	shows(t, m.Call("state.single", "{fun: note.defiant, name: $WORK/out/no, test: True}"), "'result': None")
	if _, err := os.Stat(m.Path("out/no")); err == nil {
		t.Error("a dry run wrote a file")
	}
	shows(t, m.Call("state.apply", "{mods: order, pillar: {word: run}}"), "'comment': 'one\\ntwo'")
	if got := m.Read("out/order"); got != "late True run\nearly False run\nlate False run\nheard early\n" {
		t.Errorf("the calls were %q", got)
	}
}

func TestEventTextStaysData(t *testing.T) {
	m := site(t, "marks")
	for _, text := range []string{"X; touch " + m.Path("out/harm"), "a b", ";", "It's $(id)"} {
		event := value.Marked(text, value.Event)
		for _, way := range []string{"whole", "added", "formatted", "changed", "joined", "system", "popen"} {
			shows(t, job(t.Context(), m, "lines."+way, event), "would be read by a shell")
		}
		if got := job(t.Context(), m, "lines.quoted", event).Result; value.Str(got) != strings.ToLower(text)+" done" {
			t.Errorf("%q gave %v", text, value.Str(got))
		}
	}
	shows(t, job(t.Context(), m, "lines.formatted", value.Marked("web1", value.Event)), "web1 done")
	if got := job(t.Context(), m, "lines.computed", value.Marked("abc", value.Event)).Result; value.Marks(got) != value.Event {
		t.Errorf("%#v is not marked", got)
	}
	shows(t, job(t.Context(), m, "state.template_str", value.Concat("#!py\n", value.Marked("pass", value.Event))), "would be run as Python")
}

func TestSecretsStayMasked(t *testing.T) {
	m := site(t, "marks")
	secret := value.Marked("open'sesame", value.Secret)
	for _, function := range []string{"lines.sentence", "lines.complain", "lines.word"} {
		outcome := job(t.Context(), m, function, secret)
		shows(t, outcome, value.Masked)
		if strings.Contains(value.Show(outcome.Result), "sesame") {
			t.Errorf("%s shows the secret: %s", function, value.Show(outcome.Result))
		}
	}
	if got := value.Str(job(t.Context(), m, "lines.sentence", secret).Result); got != "é open'sesame é" {
		t.Errorf("the text became %q", got)
	}
}

func BenchmarkWarmCall(b *testing.B) {
	m := site(b, "calls")
	m.Write("pillar/top.sls", "base: {'*': [wide]}")
	m.Write("pillar/wide.sls", "word: hello\nbulk:\n{% for i in range(5000) %}  key{{ i }}: value\n{% endfor %}")
	m.Call("saltutil.refresh_pillar", "")
	for _, function := range []string{"deep.nothing", "deep.reads", "deep.asks"} {
		b.Run(function, func(b *testing.B) {
			shows(b, job(b.Context(), m, function), "hello")
			for b.Loop() {
				job(b.Context(), m, function)
			}
		})
	}
}
