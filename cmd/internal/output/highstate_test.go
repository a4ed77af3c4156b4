package output

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func sampleRun() *value.Dict {
	state := func(number int, result any, comment any, changes ...any) *value.Dict {
		return value.NewDict("__run_num__", number, "result", result, "comment", comment, "changes", value.NewDict(changes...), "start_time", "10:00:00.000000", "duration", 1.5)
	}
	return value.NewDict(
		"cmd_|-bad_|-exit 1_|-run", state(2, false, value.Concat("one\x1b[2J\ntwo ", value.Marked("hunter2", value.Secret))),
		"file_|-same_|-same_|-managed", state(0, true, "fine"),
		"file_|-new_|-new_|-managed", state(1, nil, "soon", "diff", "+x"),
	)
}

func printed(t *testing.T, p Printer, v any) string {
	t.Helper()
	var b strings.Builder
	p.Out = &b
	if err := p.Print(v); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func withOptions(o StateOptions) Printer {
	return Printer{StateOptions: func() (StateOptions, error) { return o, nil }}
}

func TestHighstateLayout(t *testing.T) {
	want := `web1:
  Name: same - Function: file.managed - Result: Clean - Started: 10:00:00.000000 - Duration: 1.5 ms
----------
          ID: new
    Function: file.managed
      Result: None
     Comment: soon
     Started: 10:00:00.000000
    Duration: 1.5 ms
     Changes:` + "   " + `
              ----------
              diff:
                  +x
----------
          ID: bad
    Function: cmd.run
        Name: exit 1
      Result: False
     Comment: one?[2J
              two **********
     Started: 10:00:00.000000
    Duration: 1.5 ms
     Changes:` + "   " + `

Summary for web1
------------
Succeeded: 2 (unchanged=1, changed=1)
Failed:    1
------------
Total states run:     3
Total run time:   4.500 ms
`
	if got := printed(t, withOptions(StateOptions{Output: "changes", Verbose: true, Profile: true}), value.NewDict("web1", sampleRun())); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestHighstateIsChosenAndTuned(t *testing.T) {
	run := value.NewDict("web1", sampleRun())
	orchestration := func(changes *value.Dict) *value.Dict {
		step := value.NewDict("salt_|-step_|-step_|-state", value.NewDict("result", true, "changes", changes))
		return value.NewDict("data", value.NewDict("hq", step), "outputter", "highstate", "retcode", 0)
	}
	inner := orchestration(value.NewDict("out", "highstate", "ret", run))
	for _, c := range []struct {
		p          Printer
		v          any
		has, lacks string
	}{
		{Printer{}, run, "          ID: same\n", "\x1b"},
		{Printer{Color: true}, run, "\x1b[0;31mweb1:\x1b[0m", "\x1b[2J"},
		{withOptions(StateOptions{Output: "full"}), run, "ID: new", "ID: same"},
		{withOptions(StateOptions{Output: "terse_id", Verbose: true}), run, "  Name: bad - Function: cmd.run - Result: Failed\n", "ID:"},
		{withOptions(StateOptions{Output: "mixed", Verbose: true}), run, "ID: bad", "ID: new"},
		{Printer{}, inner, "\n              Summary for web1\n", "retcode"},
		{Printer{}, orchestration(value.NewDict("return", inner)), "\n" + strings.Repeat(" ", 28) + "Summary for web1\n", "outputter"},
		{Printer{States: true}, value.NewDict("web1", []string{"a.sls:1: bad"}), "Data failed to compile:\n----------\n    a.sls:1: bad\n", "Summary"},
		{Printer{States: true}, value.NewDict("web1", "The job never started."), "web1:\n    The job never started.\n", "Summary"},
		{Printer{}, value.NewDict("web1", []string{"a list"}), "- a list", "compile"},
		{Printer{Format: "highstate"}, value.NewDict("web1", value.NewDict("a_|-b", 1)), "a_|-b:", "Summary"},
	} {
		if got := printed(t, c.p, c.v); !strings.Contains(got, c.has) || strings.Contains(got, c.lacks) {
			t.Errorf("want %q and not %q in\n%s", c.has, c.lacks, got)
		}
	}
}
