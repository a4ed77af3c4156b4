package states_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/minion/states/statetest"
)

func TestFileEdits(t *testing.T) {
	for _, c := range []struct{ function, args, before, after string }{
		{"file.append", "text: [a  b, c]", "x\n  a b\ny", "x\n  a b\ny\nc\n"},
		{"file.append", "text: a", "ab\n", "ab\na\n"},
		{"file.append", "text: a b, ignore_whitespace: false", "a  b\n", "a  b\na b\n"},
		{"file.append", "source: 'salt://part', context: {n: 2}", "x\n", "x\npart 2\n"},
		{"file.prepend", "text: [a, x]", "x\n", "a\nx\n"},
		{"file.prepend", "text: y, header: true", "x\ny", "y\nx\ny"},
		{"file.replace", `pattern: '^(a)=\d$', repl: '\1=x'`, "a=1\nb=2\na=3", "a=x\nb=2\na=x"},
		{"file.replace", `pattern: ^A, repl: 'c\d', flags: [I, M], backslash_literal: true`, "b\na\n", "b\nc\\d\n"},
		{"file.replace", "pattern: ^a, repl: b, append_if_not_found: true", "x\ny", "x\ny\nb\n"},
		{"file.replace", "pattern: ^a, repl: b, prepend_if_not_found: true, not_found_content: c", "x\n", "c\nx\n"},
		{"file.blockreplace", "marker_start: <, marker_end: '>', content: new", "a\n# <\nold\n>", "a\n# <\nnew\n>"},
		{"file.blockreplace", "marker_start: <, marker_end: '>', content: c, insert_after_match: ^a", "a\nb\n", "a\n<\nc\n>\nb\n"},
		{"file.blockreplace", "marker_start: <, marker_end: '>', source: 'salt://part', defaults: {n: 1}, append_if_not_found: true", "a\nb", "a\nb\n<\npart 1\n>\n"},
		{"file.line", "mode: ensure, content: b, after: a", "  a\nc\n", "  a\n  b\nc\n"},
		{"file.line", "mode: ensure, content: b, after: ^a, before: ^c", "a\nx\nc", "a\nb\nc"},
		{"file.line", "mode: insert, content: b, before: c", "a\nc\n", "a\nb\nc\n"},
		{"file.line", "mode: insert, content: z, location: end", "a\nb", "a\nb\nz\n"},
		{"file.line", "mode: insert, content: z, location: start", "a\n", "z\na\n"},
		{"file.line", "mode: replace, content: b=2, match: b=", "a\n\tb=1", "a\n\tb=2"},
		{"file.line", "mode: delete, match: 'f('", "f(1)\ng\nf(2)\n", "g\n"},
		{"file.comment", "regex: ^a.*1$", "a=1\nba=1\n#a 1", "#a=1\nba=1\n#a 1"},
		{"file.uncomment", "regex: ^a, char: //", "// a\n  //a\n// b a\n", " a\n  a\n// b a\n"},
		{"file.keyvalue", "key: a, value: 1.10", "a = 1\nb=2\na=3\n", "a=1.10\nb=2\n"},
		{"file.keyvalue", "key_values: {Port: 22, X: y}, separator: ' ', uncomment: '# ', append_if_not_found: true", "# Port 1\n", "Port 22\nX y\n"},
		{"ini.options_present", "sections: {top: 1, s: {a: 2, n: 3}, t: {k: v}}", "; c\n[s]\n  a=1\n\n# end\n", "; c\ntop = 1\n[s]\n  a=2\n  n = 3\n\n# end\n\n[t]\nk = v\n"},
		{"ini.options_present", `sections: {s: {a: "x\ny"}}, strict: true`, "[s]\na = 1\n  2\nb\n[t]\nc=1", "[s]\na = x\n    y\n[t]\nc=1"},
		{"ini.options_absent", "sections: {s: [a, z], top: null}", "top=1\n[s]\na=1\nb=2\n", "[s]\nb=2\n"},
		{"ini.sections_present", "sections: [s, t]", "[s]\n", "[s]\n\n[t]\n"},
		{"ini.sections_absent", "sections: [s]", "[s]\na=1\n[t]\nb=2", "[t]\nb=2"},
	} {
		for style, saved := range map[string]func(string) string{
			"LF":   func(s string) string { return s },
			"CRLF": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			t.Run(c.function+"/"+style, func(t *testing.T) {
				m := statetest.New(t)
				m.Write("srv/part", "part {{ n }}\n")
				m.Write("out/f", saved(c.before))
				mustSucceed(t, os.Chmod(m.Path("out/f"), 0o600))
				m.Converge(c.function, "name: $WORK/out/f, "+c.args)
				sameText(t, "after "+c.args+" the file", m.Read("out/f"), saved(c.after))
				if tree := treeOf(t, m.Path("out"), true); tree != "f:0600" && tree != "f:0600 f.bak:0600" {
					t.Errorf("the folder has %s", tree)
				}
			})
		}
	}
}

func TestFileEditsThatFail(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/f", "<\na\na\n")
	m.Write("out/binary", "a\x00")
	m.Fails("file.replace", "name: $WORK/out/binary, pattern: a, repl: b", "binary file")
	m.Fails("file.replace", "name: $WORK/out/none, pattern: a, repl: b", "does not exist")
	m.Fails("file.blockreplace", "name: $WORK/out/f, marker_start: <, marker_end: '>'", "no marker_end")
	m.Fails("file.blockreplace", "name: $WORK/out/f", "markers are not there")
	m.Fails("file.line", "name: $WORK/out/f, mode: ensure, content: b, after: a", "matches 2 lines")
	m.Fails("file.comment", "name: $WORK/out/f, regex: z", "matches no line")
	m.Fails("file.keyvalue", `name: $WORK/out/f, key: a, value: "b\nc=d"`, "line break")
	m.Fails("ini.options_present", `name: $WORK/out/f, sections: {s: {a: "b\n[t]"}}`, "cannot be written")
	m.Unchanged("file.comment", "name: $WORK/out/f, regex: z, ignore_missing: true")
	sameText(t, "the file", m.Read("out/f"), "<\na\na\n")
}

func TestFileReplaceCanChangeLineEnds(t *testing.T) {
	m := statetest.New(t)
	m.Write("out/f", "a\r\n\xe9\r\n")
	m.Converge("file.replace", `name: $WORK/out/f, pattern: '\r$', repl: ''`)
	sameText(t, "the file", m.Read("out/f"), "a\n\xe9\n")
}

func TestHostStates(t *testing.T) {
	m := statetest.New(t, "hosts.file: $WORK/out/hosts")
	m.Write("out/hosts", "# ours\n127.0.0.1   localhost\n192.0.2.1 db old # first")
	r := m.Converge("host.present", "name: db, ip: [192.0.2.2, '2001:db8::2'], clean: true")
	sameText(t, "the changes", r.Changes, "{'added': {'192.0.2.2': ['db'], '2001:db8::2': ['db']}, 'removed': {'192.0.2.1': ['db']}}")
	m.Converge("host.absent", "name: db, ip: '2001:db8::2'")
	m.Converge("host.only", "name: 192.0.2.2, hostnames: [a, b]")
	m.Converge("host.present", "name: a, ip: 192.0.2.2, comment: second")
	m.Fails("host.present", `name: "a\n192.0.2.9 b", ip: 192.0.2.2`, "not a host's name")
	m.Fails("host.present", "name: a, ip: nowhere", "not an IP address")
	sameText(t, "the file", m.Read("out/hosts"), "# ours\n127.0.0.1   localhost\n192.0.2.1\t\told\t\t# first\n192.0.2.2\t\ta b\t\t# second\n")
	sameText(t, "hosts.get_ip", m.Call("hosts.get_ip", "host: b").Result, "192.0.2.2")
}
