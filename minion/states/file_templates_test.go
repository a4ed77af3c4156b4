package states_test

import (
	"testing"

	"github.com/natronhq/natron/minion/states/statetest"
)

func TestTemplatesSeeStrayArguments(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/dir/t", "#!/bin/sh\necho {{ port }} {{ host }} {{ opts.test }}\n")
	const rest = ", template: jinja, port: 80, host: stray, context: {host: given}"
	m.Apply("file.managed", "name: $WORK/out/t, source: salt://dir/t"+rest)
	m.Apply("file.recurse", "name: $WORK/out/dir, source: salt://dir"+rest)
	systemShows(t, m.Read("out/t"), "#!/bin/sh\necho 80 given False\n")
	systemShows(t, m.Read("out/dir/t"), m.Read("out/t"))
	systemShows(t, m.Apply("cmd.script", "name: salt://dir/t"+rest).Changes.Get("stdout"), "80 given False")
}

func TestAccumulated(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/t", "{{ accumulator.hosts | join(',') }}")
	m.Write("out/block", "top\n")
	m.Write("srv/a.sls", `
one: {file.accumulated: [name: hosts, filename: $WORK/out/list, text: [a, b], require_in: [list]]}
two: {file.accumulated: [name: hosts, filename: $WORK/out/list, text: [b, c], require_in: [list]]}
guarded: {file.accumulated: [name: hosts, filename: $WORK/out/list, text: d, onlyif: 'false', require_in: [list]]}
list: {file.managed: [name: $WORK/out/list, source: 'salt://t', template: jinja]}
lines: {file.accumulated: [filename: $WORK/out/block, text: [p, q], require_in: [block]]}
block: {file.blockreplace: [name: $WORK/out/block, marker_start: '#<', marker_end: '#>', append_if_not_found: True]}
orphan: {file.accumulated: [filename: $WORK/out/list, text: e]}`)
	wantDigest(t, m.Call("state.apply", "mods: a"), "one=True two=True guarded=True list=True+ lines=True block=True+ orphan=False 2")
	systemShows(t, m.Read("out/list"), "a,b,c")
	systemShows(t, m.Read("out/block"), "top\n#<\np\nq\n#>\n")
}
