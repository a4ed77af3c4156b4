package check

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// In this site, each name that Natron lacks says whose concern it is.
const mixedSite = `
-- etc/master --
file_roots: {base: [$DIR/salt]}
pillar_roots: {base: [$DIR/pillar]}
reactor: [{go: [salt://react.sls]}]
engines: [{master_engine: {}}]
-- etc/minion --
engines: [{minion_engine: {}}]
-- pillar/a.sls --
a: {{ salt['master_pillar.get']() }} {{ salt['shared.get']() }}
mine_functions:
  minion_mine.get: []
-- salt/web.sls --
a:
  minion_state.present:
    - name: {{ salt['minion_template.get']() }} {{ salt['remote.get']() }}
-- salt/react.sls --
a:
  local.minion_reaction.run:
    - tgt: web1
b:
  runner.state.orchestrate:
    - args:
      - mods: plain
c: runner.master_runner.run
-- salt/plain.sls --
a: master_state.present
-- salt/orch/init.sls --
{% from tpldir ~ "/map.jinja" import x %}
include: [.more]
a:
  salt.function:
    - name: minion_step.run
    - tgt: web1
b:
  salt.function:
    - name: remote.get
    - tgt: web1
-- salt/orch/more.sls --
a: master_included.present
-- salt/orch/map.jinja --
{% set x = salt['master_import.get']() %}
-- salt/web/map.jinja --
{% set x = salt['minion_import.get']() %}
-- salt/_modules/shared.py --
def get():
    return __salt__["master_module.get"]()
-- salt/_modules/remote.py --
def get():
    return __salt__["minion_module.get"]()
-- salt/_runners/own.py --
def get():
    return __salt__["master_custom.get"]()
`

func TestSaltMinionsLeaveOnlyTheMastersSide(t *testing.T) {
	dir := t.TempDir()
	for _, file := range txtar.Parse([]byte(mixedSite)).Files {
		write(t, filepath.Join(dir, file.Name), strings.ReplaceAll(string(file.Data), "$DIR", dir))
	}
	for saltMinions, pattern := range map[bool]string{false: `\b(master|minion)_\w+`, true: `\bmaster_\w+`} {
		report := run(t, Request{ConfigDir: filepath.Join(dir, "etc"), SaltMinions: saltMinions})
		var got []string
		for _, f := range report.Findings {
			if module, _, _ := strings.Cut(f.Name, "."); f.Level == Error {
				got = append(got, module)
			}
		}
		slices.Sort(got)
		if want := slices.Sorted(slices.Values(regexp.MustCompile(pattern).FindAllString(mixedSite, -1))); !slices.Equal(got, want) {
			t.Errorf("with SaltMinions %v the errors are about\n%v, want\n%v", saltMinions, got, want)
		}
		if suggests := strings.Contains(report.Text(), "--salt-minions"); suggests == saltMinions {
			t.Errorf("with SaltMinions %v the report is:\n%s", saltMinions, report.Text())
		}
	}
}

func TestOptionsThatWouldCutOffSaltsMinions(t *testing.T) {
	const harmful = "transport: tcp\norder_masters: True\nsigning_key_pass: x\nkeys.cache_driver: sqlalchemy\nmaster_sign_pubkey: True\n"
	const all = "transport order_masters signing_key_pass keys.cache_driver"
	for _, c := range []struct {
		options string
		flag    bool
		want    string
	}{
		{harmful, true, all},
		{harmful + "salt_protocol: True\n", false, all},
		{harmful, false, ""},
		{"transport: zeromq\norder_masters: False\nsigning_key_pass: x\nkeys.cache_driver: localfs_key\n", true, ""},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "master"), c.options+"file_roots: {}\npillar_roots: {}\n")
		var errors []string
		for _, f := range run(t, Request{ConfigDir: dir, SaltMinions: c.flag}).Findings {
			if f.Level == Error || f.Level == Ignored && strings.Contains(c.want, f.Name) {
				errors = append(errors, f.Name)
			}
		}
		if got := strings.Join(errors, " "); got != c.want {
			t.Errorf("with SaltMinions %v and\n%sthe errors are about %q, want %q", c.flag, c.options, got, c.want)
		}
	}
}
