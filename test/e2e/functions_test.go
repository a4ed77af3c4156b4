package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/runners/cloud/digitalocean/dotest"
)

// TestFunctions runs the scripts in the folder functions, which call functions by table.
func TestFunctions(t *testing.T) {
	api := dotest.New(t)
	testscript.Run(t, testscript.Params{
		Dir: "functions",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CLOUD_API", api.URL)
			env.Setenv("CLOUD_TOKEN", dotest.Token)
			return setUp(env)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"start": start, "spawn": spawn, "await": await, "calls": calls},
	})
}

// calls is the command "calls TABLE COMMAND...". Each line of the file TABLE has words for sh, which follow the command,
// and what the call must give. A line that begins with $ is a whole command for sh.
//
//	WORDS => YAML      this result
//	WORDS >= YAML      a map with at least these entries, at every depth
//	WORDS =~ REGEXP    a result that matches, as Python prints it
//	WORDS =! REGEXP    a failure whose output matches
func calls(ts *testscript.TestScript, _ bool, args []string) {
	row := regexp.MustCompile(`^(.+?) (=>|>=|=~|=!) (.+)$`)
	failures := 0
	for line := range strings.SplitSeq(ts.ReadFile(args[0]), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		parts := row.FindStringSubmatch(line)
		if parts == nil {
			ts.Fatalf("%s: the line %q has no result", args[0], line)
			return
		}
		command, whole := strings.CutPrefix(parts[1], "$ ")
		if !whole {
			command = strings.Join(args[1:], " ") + " " + command + " --out=json"
		}
		err := ts.Exec("sh", "-c", command)
		if !gives(ts, parts[2], parts[3], whole, err != nil) {
			ts.Logf("WRONG: %s", line)
			failures++
		}
	}
	if failures > 0 {
		ts.Fatalf("%d lines of %s are marked WRONG above", failures, args[0])
	}
}

// gives reports whether the last command ended as a line of a table says.
func gives(ts *testscript.TestScript, operator, expected string, plainText, failed bool) bool {
	stdout := ts.ReadFile("stdout")
	if operator == "=!" {
		return failed && regexp.MustCompile(expected).MatchString(stdout+ts.ReadFile("stderr"))
	}
	var got any = strings.TrimSuffix(stdout, "\n")
	if !plainText {
		var err error
		if got, err = yaml.Parse("the output", stdout); err != nil {
			return false
		}
		got = unwrapResult(got)
	}
	if operator == "=~" {
		return !failed && regexp.MustCompile(expected).MatchString(value.Str(got))
	}
	want, err := yaml.Parse("the expected result", expected)
	ts.Check(err)
	return !failed && sameResult(got, want, operator == ">=")
}

// unwrapResult takes off what salt-call and saltutil.wheel put around a result.
func unwrapResult(output any) any {
	switch outer, _ := output.(*value.Dict); {
	case outer.Len() == 1 && outer.Has("local"):
		return outer.Get("local")
	case strings.HasPrefix(outer.Str("fun"), "wheel.") && outer.Get("success") == true:
		return outer.Get("return")
	}
	return output
}

// sameResult tells True from 1, and ignores the order of a map's keys.
func sameResult(got, want any, allowMore bool) bool {
	gotMap, _ := got.(*value.Dict)
	wantMap, _ := want.(*value.Dict)
	if gotMap == nil || wantMap == nil {
		return value.Repr(got) == value.Repr(want)
	}
	for key, entry := range wantMap.All() {
		if !gotMap.Has(key) || !sameResult(gotMap.Get(key), entry, allowMore) {
			return false
		}
	}
	return allowMore || gotMap.Len() == wantMap.Len()
}
