//go:build integration

package python_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func standIn(t testing.TB) string {
	t.Helper()
	path, err := filepath.Abs("../../../test/standin/python")
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func withSalt(t testing.TB) *statetest.Minion {
	t.Helper()
	return site(t, "salt", "salt_modules: "+standIn(t))
}

func TestSaltsFunctionsComeLast(t *testing.T) {
	m := withSalt(t)
	for name, want := range map[string]string{"test.ping": "True", "bakery.list": "the site's", "scale.maker": "the extension"} {
		shows(t, job(t.Context(), m, name), want)
		shows(t, job(t.Context(), m, "bakery.call", name), want)
	}
	for name, want := range map[string]string{"test.ping": "Salt's ping", "bakery.list": "spelt"} {
		f, err := m.Env.FindSalt(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		shows(t, fn.Conclude(f.Call(t.Context(), m.Env, fn.Args{})), want)
	}
	shows(t, job(t.Context(), m, "bakery.deliver"), "is not available")
	shows(t, job(t.Context(), m, "bakery.has", "bakery.deliver"), "False")
	shows(t, job(t.Context(), m, "bakery.optoin"), `Did you mean "bakery.option"`)
}

func TestSaltsModulesSeeDefaultsAndStayAwayFromSalt(t *testing.T) {
	m := withSalt(t)
	for name, want := range map[string]string{"oven": "wood", "bakery.flour": "rye", "id": "solo", "queue_dir": m.Dir, "pki_dir": m.Dir} {
		shows(t, job(t.Context(), m, "bakery.option", name), want)
	}
	shows(t, job(t.Context(), m, "bakery.remember"), "2 loaves")
	shows(t, job(t.Context(), m, "bakery.ask_master"), "would connect to a Salt master")
}

func TestAModuleOfSaltsThatDeclinesSaysWhy(t *testing.T) {
	m := withSalt(t)
	const asks = "{{ salt['mill.grind'] is callable }}-{{ 'mill.grind' in salt }}: test.nop"
	shows(t, job(t.Context(), m, "state.template_str", asks), "False-False")
	shows(t, job(t.Context(), m, "mill.grind"), "mill.py did not load", "there is no millstone")
	for _, call := range []string{"salt['mill.grind']()", "salt.mill.grind()"} {
		shows(t, job(t.Context(), m, "state.template_str", "{{ "+call+" }}: test.nop"), "there is no millstone")
	}
	m.Write("out/millstone", "")
	shows(t, job(t.Context(), m, "state.template_str", asks), "True-True")
}

func TestSaltsStatesTakePartInARun(t *testing.T) {
	m := withSalt(t)
	shows(t, m.Call("state.single", "{fun: loaf.baked, name: $WORK/out/no, test: True}"), "'result': None")
	if _, err := os.Stat(m.Path("out/no")); err == nil {
		t.Error("a dry run wrote a file")
	}
	m.Write("out/notes", "")
	shows(t, m.Call("state.apply", "mods: bake"), "'warmed': True")
	if got := m.Read("out/notes") + m.Read("out/loaf"); got != "init first\ninit second\nwatch planned\nbread\n" {
		t.Errorf("the run wrote %q", got)
	}
}

func TestSaltsFunctionsAreListed(t *testing.T) {
	m := withSalt(t)
	shows(t, job(t.Context(), m, "sys.list_modules"), "'bakery'", "'scale'", "'test'")
	shows(t, job(t.Context(), m, "sys.list_functions", "bak*.opt*"), "['bakery.option']")
	shows(t, job(t.Context(), m, "sys.doc", "bakery.option"), "bakery.option(name")
	shows(t, job(t.Context(), m, "sys.list_state_functions", "loaf"), "'loaf.baked'")
}

func TestSaltsFunctionIsKilled(t *testing.T) {
	m := withSalt(t)
	ctx, kill := context.WithCancelCause(t.Context())
	ended := background(ctx, t, m, "bakery.wait", m.Path("out/began"))
	kill(errors.New("the job was killed"))
	shows(t, <-ended, "the job was killed")
}

func TestSaltsCommandLinesAreGuarded(t *testing.T) {
	m := withSalt(t)
	for function, want := range map[string]string{"bakery.label": "RYE", "bakery.label_directly": "RYE", "bakery.echo_directly": "baked rye"} {
		shows(t, job(t.Context(), m, function, value.Marked("rye", value.Event)), want)
		for _, text := range []string{"a b", "a | tr a b", "$(id)"} {
			shows(t, job(t.Context(), m, function, value.Marked(text, value.Event)), "would be read by a shell")
		}
	}
	shows(t, job(t.Context(), m, "bakery.echo_directly", value.Marked("sesame", value.Secret)), "baked "+value.Masked)
}

func TestEventTextIsNoOptionOfSaltsCommands(t *testing.T) {
	m := withSalt(t)
	for _, c := range []struct{ function, text, want string }{
		{"bakery.echo_words", "--exec=id", "would give echo the option --exec"},
		{"bakery.echo_words", "rye -e", "would give echo the option -e"},
		{"bakery.echo_words", "rye-bread - at -5", "rye-bread - at -5"},
		{"bakery.echo_whole", "--exec=a b", "would give echo the option --exec"},
		{"bakery.echo_whole", "use -n here", "use -n here"},
	} {
		shows(t, job(t.Context(), m, c.function, value.Marked(c.text, value.Event)), c.want)
	}
	shows(t, job(t.Context(), m, "bakery.echo_words", "rye --exec=id"), "rye --exec=id")
}

func TestSaltIsLookedForOnce(t *testing.T) {
	dir := t.TempDir()
	wrapper := filepath.Join(dir, "python")
	if err := os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\necho >> %s/starts\nexec %s \"$@\"\n", dir, standIn(t)), 0o755); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		m := statetest.New(t, "salt_modules: "+wrapper, "root_dir: "+dir)
		shows(t, job(t.Context(), m, "state.template_str", "{{ salt['test.echo']('a') }}-{{ 'no.such' in salt }}: test.nop"), "a-False")
	}
	if starts, err := os.ReadFile(dir + "/starts"); len(starts) != 1 {
		t.Errorf("Python started %d times: %v", len(starts), err)
	}
}

func TestAPythonWithoutSaltIsAnErrorAtStart(t *testing.T) {
	m := statetest.New(t)
	m.Write("bare", "#!/bin/sh\nexec python3 -I -S \"$@\"\n")
	if err := os.Chmod(m.Path("bare"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"bare": "No module named 'salt'", "none": "no such file"} {
		m.Write("etc/minion.d/test.conf", "salt_modules: $WORK/"+name)
		cfg, err := config.LoadMinion(m.Path("etc"))
		if err == nil {
			_, err = python.New(&cfg.Common, slog.New(slog.DiscardHandler))
		}
		if text := fmt.Sprint(err); !strings.Contains(text, "salt_modules") || !strings.Contains(text, want) {
			t.Errorf("%s: the error is %v, want %q", name, err, want)
		}
	}
}

// BenchmarkSalt calls a function of the Salt that the Python in SALT_PYTHON imports. The CPU time is that of Natron and Python.
func BenchmarkSalt(b *testing.B) {
	if os.Getenv("SALT_PYTHON") == "" {
		b.Skip("SALT_PYTHON does not name a Python that can import Salt")
	}
	m := statetest.New(b, "salt_modules: "+os.Getenv("SALT_PYTHON"))
	m.Write("srv/_modules/used.py", "import time\ndef cpu():\n    return time.process_time()\n")
	m.Call("saltutil.sync_modules", "")
	pythonTime := func() time.Duration {
		seconds, _ := job(b.Context(), m, "used.cpu").Result.(float64)
		return time.Duration(seconds * float64(time.Second))
	}
	ownTime := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it cannot fail
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	call := func(b *testing.B, text any) {
		b.Helper()
		if outcome := job(b.Context(), m, "sqlite3.fetch", text, "SELECT 1"); outcome.Code != 0 {
			b.Fatal(outcome.Result)
		}
	}
	b.Run("first", func(b *testing.B) {
		used := -ownTime()
		for b.Loop() {
			m.Env.ReloadModules()
			call(b, ":memory:")
			used += pythonTime()
		}
		b.ReportMetric(float64(used+ownTime())/float64(b.N), "cpu-ns/op")
	})
	for name, text := range map[string]any{"warm": ":memory:", "warm-event": value.Marked(":memory:", value.Event)} {
		b.Run(name, func(b *testing.B) {
			call(b, text)
			before := pythonTime() + ownTime()
			for b.Loop() {
				call(b, text)
			}
			b.ReportMetric(float64(pythonTime()+ownTime()-before)/float64(b.N), "cpu-ns/op")
		})
	}
}
