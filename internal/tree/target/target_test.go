package target

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

func dict(text string) *value.Dict {
	v, err := yaml.Parse("test", text)
	if err != nil {
		panic(err)
	}
	return v.(*value.Dict)
}

var fleet = []Minion{
	{"app1", dict(`{os: Debian, tags: [a, b], url: "http://x:80", ipv4: [10.1.2.3], nic: {eth0: {ip: 1}}, city: New York}`), dict(`{tier: "l*"}`)},
	{"app2", dict(`{os: Rocky, tags: [{k: v}], ipv4: [10.2.0.1], ipv6: ["fe80::1"], nic: {eth1: {ip: 2}}}`), dict(`{tier: live}`)},
	{ID: "cache"},
}

var groups = dict(`{apps: "app*", two: [app2, cache], csv: "app1,cache", re: 'app\d', nested: [N@apps, and, not, N@two],
  either: "app1 or cache", a: N@b, b: "x or N@a"}`)

func selected(tgt any, kind string) string {
	parsed, err := Parse(tgt, kind, groups)
	if err != nil {
		return err.Error()
	}
	var ids []string
	for _, m := range fleet {
		if matched, _ := parsed.Match(m); matched {
			ids = append(ids, m.ID)
		}
	}
	return strings.Join(ids, " ")
}

func TestSelection(t *testing.T) {
	for _, c := range [][3]string{
		{"glob", "app?", "app1 app2"}, {"list", "cache, app1", "app1 cache"}, {"pcre", "pp|c", "cache"},
		{"grain", "os:deb*", "app1"}, {"grain", "tags:b", "app1"}, {"grain", "tags:k:v", "app2"},
		{"grain", "url:http://x:80", "app1"}, {"grain", "nic:eth1", "app2"}, {"grain", "nic:*", "app1 app2"},
		{"grain", "nic:*:ip:2", "app2"}, {"grain", "nic:*:*:2", "app2"}, {"grain", "*:rocky", "app2"}, {"grain", "nic:eth0:ip:1", "app1"},
		{"grain_pcre", `os:(ROCKY|suse)\Z`, "app2"}, {"pillar", "tier:l*", "app1 app2"}, {"pillar_exact", "tier:l*", "app1"},
		{"pillar_pcre", "tier:li", "app2"}, {"ipcidr", "10.1.0.0/16", "app1"}, {"ipcidr", "fe80::1", "app2"},
		{"compound", "cache or app* and G@os:Rocky", "app2 cache"}, {"compound", "( cache or app* ) and G@os:Rocky", "app2"},
		{"compound", "app* not L@app1,x", "app2"}, {"compound", "G;@url;http://*", "app1"}, {"compound", "not not cache", "cache"},
		{"compound", "N@either and app*", "app1"}, {"nodegroup", "two", "app2 cache"}, {"nodegroup", "csv", "app1 cache"},
		{"nodegroup", "re", "app1 app2"}, {"nodegroup", "nested", "app1"},
	} {
		if got := selected(c[1], c[0]); got != c[2] {
			t.Errorf("%s %q selects %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestBadTargets(t *testing.T) {
	for _, c := range [][3]string{
		{"grian", "a:b", `did you mean "grain"`}, {"grain", "os", "key:value"}, {"pcre", "(", "the target is '('"},
		{"ipcidr", "10.0.0/8", "subnet"}, {"compound", "a b", `want "and" or "or"`}, {"compound", "a and", "ends"},
		{"compound", "( a", `no ")"`}, {"compound", "or a", "want a term"}, {"compound", "R@x", "lacks range"},
		{"nodegroup", "a", "a > b > a"}, {"nodegroup", "aps", `did you mean "apps"`},
		{"compound", strings.Repeat("( ", 500), "nested"},
	} {
		if got := selected(c[1], c[0]); !strings.Contains(got, c[2]) {
			t.Errorf("%s %.20q gives %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestGroupsThatDoubleAreRefused(t *testing.T) {
	doubling := value.NewDict("g40", "x")
	for i := range 40 {
		doubling.Set(fmt.Sprint("g", i), fmt.Sprintf("N@g%d or N@g%[1]d", i+1))
	}
	if _, err := Parse("g0", "nodegroup", doubling); err == nil || !strings.Contains(err.Error(), "terms") {
		t.Errorf("got %v, want the limit on terms", err)
	}
}

func TestEventTextAddsNoSyntax(t *testing.T) {
	for _, c := range [][4]string{
		{"compound", "G@city:", "New York", "app1"}, {"compound", "app1 or ", "cache", "app1 cache"}, {"glob", "app", "2", "app2"},
		{"glob", "", "app1", "app1"}, {"list", "", "app1", "app1"}, {"compound", "", "app1", "app1"}, {"pcre", "", "app1", "app1"},
		{"pcre", "", "app", ""}, {"pcre", "app", ".", ""}, {"grain_pcre", "os:", "Roc", ""}, {"grain_pcre", "os:", "Rocky", "app2"},
		{"ipcidr", "", "fe80::1", "app2"}, {"nodegroup", "t", "wo", "app2 cache"},
	} {
		if got := selected(value.Concat(c[1], value.Marked(c[2], value.Event)), c[0]); got != c[3] {
			t.Errorf("%s %q with the event text %q selects %q, want %q", c[0], c[1], c[2], got, c[3])
		}
	}
}

func TestEventTextEndsEachAlternative(t *testing.T) {
	for _, c := range [][5]string{
		{"pcre", "", "app", "|cache", "cache"}, {"pcre", "(", "app", "|(cache|[)]))", "cache"}, {"pcre", "", "app1", "|cache", "app1 cache"},
		{"pcre", "(", "app", "|x)1", "app1"}, {"pcre", "", "app", `\d`, "app1 app2"}, {"grain_pcre", "os:(", "Roc", "|x)", ""},
	} {
		if got := selected(value.Concat(c[1], value.Marked(c[2], value.Event), c[3]), c[0]); got != c[4] {
			t.Errorf("%q selects %q", c, got)
		}
	}
}

func TestEventTextWidensNoTarget(t *testing.T) {
	for _, c := range [][3]string{
		{"glob", "", "*"}, {"glob", "app", "?"}, {"glob", "", "app[12]"}, {"glob", "*", ""}, {"list", "", "app1,app2"}, {"pcre", "", "app1|cache"},
		{"pcre", "", ""}, {"grain", "", "os:Rocky"}, {"pillar", "tier:", "*"}, {"compound", "G@os:", "none or cache"}, {"compound", "", "G@os:Rocky"},
		{"compound", "", "not app1"}, {"compound", "L@cache,", "app1,app2"}, {"ipcidr", "", "0.0.0.0/0"}, {"ipcidr", "10.0.0.0/", "0"},
		{"nodegroup", "", "apps"}, {"compound", "N@", "apps"},
	} {
		if CheckEventText(value.Concat(c[1], value.Marked(c[2], value.Event)), c[0]) == nil {
			t.Errorf("%s %q takes the event text %q", c[0], c[1], c[2])
		}
	}
	for ids, fit := range map[string]bool{"app1 cache": true, "app1 a,b": false} {
		if err := CheckEventText(value.MarkAll(value.Strings(strings.Fields(ids)), value.Event), "list"); (err == nil) != fit {
			t.Errorf("the list %s: %v", ids, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("( G@os:D* or P;@a;( ) and not N@nested or S@10.0.0.0/8 or L@a,", "b or *", uint8(9))
	f.Add("nic:*:", "\xff:[", uint8(3))
	f.Fuzz(func(t *testing.T, written, event string, kind uint8) {
		parsed, err := Parse(value.Concat(written, value.Marked(event, value.Event)), kinds[int(kind)%len(kinds)], groups)
		if err != nil {
			return
		}
		indexed := rackedFleet(8)
		for _, m := range fleet {
			indexed.Put(m)
		}
		candidates := slices.Collect(indexed.Candidates(parsed))
		for _, m := range fleet {
			if matched, _ := parsed.Match(m); matched && !slices.Contains(candidates, m) {
				t.Errorf("%s matches, and is no candidate", m.ID)
			}
		}
	})
}
