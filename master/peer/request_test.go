package peer

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

func parsed(t *testing.T, text string) any {
	t.Helper()
	v, err := yaml.Parse("", text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestPermissionsSeeWhatTheFunctionGets(t *testing.T) {
	g, err := parseGrant("web.", parsed(t, `[test.*, publish.*, cmd.shell, {'*': [{cmd.run: {args: ['uptime -p', '.*']}}]}]`), nil)
	if err != nil {
		t.Fatal(err)
	}
	p := Permissions{functions: []grant{g}}
	for _, c := range []struct {
		minion, fun, args, target string
		// want is the arguments and keywords of the job, or "" if there is none.
		want      string
		eventText bool
	}{
		{"web1", "test.arg", `['1', a=b, {__kwarg__: true, c: d, __pub_id: web2}]`, "*", `([1], {'a': 'b', 'c': 'd'})`, true},
		{"web10", "test.arg", `[]`, "*", "", false},
		{"web1", "test.ping,cmd.shell", `[]`, "*", "", false},
		{"web1", "publish.publish", `[]`, "*", "", false},
		{"web1", "test.ping", `[]`, "I@password:a*", "", false},
		{"web1", "cmd.shell", `[uptime]`, "*", `(['uptime'], {})`, true},
		{"web1", "cmd.shell", `[uptime -p]`, "*", "", false},
		{"web1", "cmd.shell", `[sh, stdin=id]`, "*", "", false},
		{"web1", "cmd.run", `[uptime -p, /]`, "*", `(['uptime -p', '/'], {})`, false},
		{"web1", "cmd.run", `[uptime -p, /, runas=root]`, "*", "", false},
		{"web1", "cmd.run", `[uptime -p, "'runas=root'"]`, "*", "", false},
		{"web1", "cmd.run", `[uptime -p, "{__kwarg__: true, runas: root}"]`, "*", "", false},
	} {
		r, err := p.authorize(c.minion, wire.PeerOrder{Fun: c.fun, Args: parsed(t, c.args).(*value.List), Target: value.Box{V: c.target}, TargetType: "compound"})
		if (err != nil) != (c.want == "") {
			t.Errorf("%+v: the error is %v", c, err)
		} else if err == nil {
			got := value.Tuple{r.spec.Call.Args, r.spec.Call.Kwargs.Clone()}
			if value.Repr(got) != c.want || (value.Marks(got)&value.Event != 0) != c.eventText || r.spec.Options.Str("id") != c.minion {
				t.Errorf("%+v: got %s with the marks %d", c, value.Repr(got), value.Marks(got))
			}
		}
	}
}
