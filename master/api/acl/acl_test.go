package acl

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

func parse(t *testing.T, text string) (List, error) {
	t.Helper()
	written, err := yaml.Parse("test", text)
	if err != nil {
		t.Fatal(err)
	}
	return Parse(written, nil)
}

func TestWhatAListAllows(t *testing.T) {
	const limited = `[{'*': [{pkg.install: [{args: [null, 'a$']}, {kwargs: {name: 'vim$', refresh: null}}]}]}]`
	for _, c := range []struct{ list, request, want string }{
		{`['.*']`, "local cmd.run", "true []"},
		{`['test.*']`, "local cmd.test", "false []"},
		{`[cmd.run]`, "local cmd.run_all", "false []"},
		{`['cmd.run|cmd.run_all']`, "local cmd.run_all", "true []"},
		{`['test.ping|cmd.run']`, "local test.ping_all", "false []"},
		{`['(?i)CMD.run.*']`, "local cmd.run_all", "true []"},
		{`[{'*': [{cmd.run: {args: [uptime]}}]}]`, "local cmd.run uptime", "false [*]"},
		{`[{'*': [{cmd.run: {args: [uptime]}}]}]`, "local cmd.run uptime;reboot", "false []"},
		{`[{'*': [{cmd.run: {kwargs: {cmd: uptime}}}]}]`, "local cmd.run cmd=uptime;reboot", "false []"},
		{`[{'*': [{cmd.run: {args: [uptime]}}]}]`, "local cmd.run uptime shell=/tmp/own", "false []"},
		{`[{'*': [{cmd.run: {args: [uptime]}}]}]`, "local cmd.run uptime /tmp", "false []"},
		{`[{'*': [{cmd.run: {args: [uptime], kwargs: {cwd: null}}}]}]`, "local cmd.run uptime cwd=/tmp", "false [*]"},
		{`[{'@key': [finger]}]`, "wheel key.finger_master", "false"},
		{`[{'@hooks': [ci]}]`, "hook ci-admin", "false false"},
		{`['cmd.run$']`, "local cmd.run_all", "false []"},
		{`[{'web*': test.ping}, {'G@os:Debian': ['test.*']}, {db1: [cmd.run]}]`, "local test.ping", "false [web* G@os:Debian]"},
		{`[{'web*': null}]`, "local test.ping", "false []"},
		{`['@runner', '@test', {'@wheel': ['.*']}]`, "local test.ping", "false []"},
		{limited, "local pkg.install x a more", "false [*]"},
		{limited, "local pkg.install x ab", "false []"},
		{limited, "local pkg.install x", "false []"},
		{limited, "local pkg.install name=vim refresh=True", "false [*]"},
		{limited, "local pkg.install name=vim", "false []"},
		{`[{'*': [{pkg.install: null}]}]`, "local pkg.install", "false []"},
		{`['.*', {'*': ['.*']}]`, "runner jobs.active", "false"},
		{`['@runners']`, "runner jobs.active", "true"},
		{`['@runner']`, "wheel key.delete", "false"},
		{`['@jobs']`, "runner jobs.active", "true"},
		{`['@jobs']`, "runner state.orch", "false"},
		{`['@events']`, "runner events.own", "false"},
		{`[{'@key': [finger]}]`, "wheel key.finger", "true"},
		{`[{'@key': [finger]}]`, "wheel key.delete", "false"},
		{`[{'@runner': [{state.orch: {args: ['deploy$']}}]}]`, "runner state.orch deploy", "true"},
		{`[{'@runner': [{state.orch: {args: ['deploy$']}}]}]`, "runner state.orch mods=wipe", "false"},
		{`['@runner']`, "events", "true"},
		{`['.*', '@jobs', '@wheel']`, "events", "false"},
		{`[{'@runner': [{state.event: {args: [deploy]}}]}]`, "events", "false"},
		{`[test.ping]`, "hook ci", "true false"},
		{`['@events']`, "hook ci", "false false"},
		{`['.*', {'@hooks': ['ci/']}]`, "hook deploy", "false false"},
		{`[{'@hooks': ['ci/.*']}]`, "hook ci/build", "true true"},
	} {
		list, err := parse(t, c.list)
		if err != nil {
			t.Fatal(err)
		}
		words, got := strings.Fields(c.request), fmt.Sprint(sure(list.Events()))
		if len(words) > 1 {
			positional, keywords := yaml.Words(words[2:])
			switch call := wire.CallOf(words[1], fn.Args{Positional: positional, Keywords: keywords}); words[0] {
			case "local":
				anywhere, within, err := list.Minions(call)
				got = fmt.Sprint(sure(anywhere, err), within)
			case "hook":
				got = fmt.Sprint(sure(list.Hook(words[1], true)), sure(list.Hook(words[1], false)))
			default:
				got = fmt.Sprint(sure(list.Master(wire.Kind(words[0]), call)))
			}
		}
		if got != c.want {
			t.Errorf("%s, %s: got %s, want %s", c.list, c.request, got, c.want)
		}
	}
}

// sure returns an answer, or the error that takes its place.
func sure(allowed bool, err error) any {
	if err != nil {
		return err
	}
	return allowed
}

func TestALineBreakDoesNotEndAnArgument(t *testing.T) {
	list, err := parse(t, `[{'*': [{cmd.run: [{args: ['uptime$']}, {args: ['echo .*']}]}]}]`)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range []string{"uptime\n", "echo a\nreboot"} {
		if _, within, err := list.Minions(wire.CallOf("cmd.run", fn.Call(line))); within != nil || err != nil {
			t.Errorf("%q is allowed on %v, %v", line, within, err)
		}
	}
}

func TestATimeOutIsAnError(t *testing.T) {
	t.Parallel()
	list, err := parse(t, `[{'*': [{cmd.run: {args: ['(a+)+b']}}]}]`)
	if err != nil {
		t.Fatal(err)
	}
	anywhere, within, err := list.Minions(wire.CallOf("cmd.run", fn.Call(strings.Repeat("a", 60))))
	if anywhere || within != nil || !errors.Is(err, pyre.ErrTimeout) {
		t.Errorf("got %v, %v, %v; want a time-out", anywhere, within, err)
	}
}

func TestAListIsShownInSaltsOrder(t *testing.T) {
	list, err := parse(t, `[{web1: [a]}, '@wheel', {db1: [b]}, test.ping, '@jobs', '.*', '@jobs']`)
	if got := value.Repr(list.Written()); err != nil || got != `['.*', '@jobs', '@wheel', 'test.ping', {'db1': ['b']}, {'web1': ['a']}]` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMalformedListsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`['*']`:                                 "not a regular expression",
		`['']`:                                  "want text",
		`[{a: [x], b: [y]}]`:                    "one key",
		`[{'web* and': [x]}]`:                   "web* and",
		`[{'@events': ['salt/job/*']}]`:         "cannot be limited",
		`[{'*': [{cmd.run: {arg: [uptime]}}]}]`: "under args",
		`[{'*': [{cmd.run: [uptime]}]}]`:        "under args",
		`[{'*': [{cmd.run: {args: [1]}}]}]`:     "in quotes",
	} {
		if _, err := parse(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
