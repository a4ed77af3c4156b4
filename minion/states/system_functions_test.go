package states_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/minion/states/statetest"
)

// expectCall runs a line "FUNCTION ARGUMENTS => RESULT".
func expectCall(t *testing.T, m *statetest.Minion, line string) {
	t.Helper()
	call, want, _ := strings.Cut(strings.ReplaceAll(line, "$WORK", m.Dir), " =>")
	words := strings.Fields(call)
	positional, keywords := yaml.Words(words[1:])
	outcome := fn.Conclude(m.Env.Call(t.Context(), words[0], fn.Args{Positional: positional, Keywords: keywords}))
	if got := value.Repr(outcome.Result); got != strings.TrimSpace(want) {
		t.Errorf("%s\n got %s\nwant%s", call, got, want)
	}
}

// expectCalls runs the lines of a table in order. An indented line is the end of a command that the call above it ran.
func (f fakeSystem) expectCalls(table string) {
	f.t.Helper()
	for line := range strings.SplitSeq(strings.TrimSpace(table), "\n") {
		command, indented := strings.CutPrefix(strings.ReplaceAll(line, "$WORK", f.Dir), "  ")
		if !indented {
			f.Write("var/calls", "")
			expectCall(f.t, f.Minion, line)
		} else if calls := f.Read("var/calls"); !strings.Contains(calls, command+"\n") {
			f.t.Errorf("want %q among\n%s", command, calls)
		}
	}
}

func TestPackageFunctions(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"dpkg-query": "cat status",
		"dpkg":       "cat selections",
		"apt-mark":   `echo "$2 $1" >selections`,
		"apt-cache":  `printf 'vim:\n  Candidate: 2.0\nnano:\n  Candidate: 3.0\n'`,
		"apt-get": `for last; do :; done
case "$*" in
*" remove "*) grep -v " $last " status >next; mv next status ;;
*" upgrade") sed 's/vim 1.0/vim 2.0/' status >next; mv next status ;;
esac`,
	}, "grains: {os_family: Debian}")
	t.Setenv("DPKG_ADMINDIR", f.Path("var"))
	f.Write("var/selections", "")
	f.Write("var/status", "install ok installed vim 1.0 all\ninstall ok installed nano 3.0 all\ndeinstall ok config-files ed 0.1 all\n")
	f.expectCalls(`
pkg.list_pkgs => {'nano': '3.0', 'vim': '1.0'}
pkg.list_pkgs versions_as_list=True => {'nano': ['3.0'], 'vim': ['1.0']}
pkg.version vim => '1.0'
pkg.version v* ed => {'ed': '', 'vim': '1.0'}
pkg.version_cmp 1.9-1 1.10-1 => -1
pkg.version_cmp 1:1.0-1 2.0-1 => 1
pkg.version_cmp 1:2.0-1 2.0-1 ignore_epoch=True => 0
pkg.latest_version vim => '2.0'
  apt-get -q update
pkg.available_version vim nano => {'nano': '', 'vim': '2.0'}
pkg.upgrade_available vim => True
pkg.upgrade_available nano => False
pkg.hold vim => {'vim': {'name': 'vim', 'changes': {'old': 'install', 'new': 'hold'}, 'result': True, 'comment': 'The package vim is held.'}}
  apt-mark hold vim
pkg.unhold vim => {'vim': {'name': 'vim', 'changes': {'old': 'hold', 'new': 'install'}, 'result': True, 'comment': 'The package vim is not held.'}}
  apt-mark unhold vim
pkg.upgrade => {'vim': {'old': '1.0', 'new': '2.0'}}
pkg.remove nano => {'nano': {'old': '3.0', 'new': ''}}
  =true remove nano
pkg.remove nano => {}
pkg.purge vim => {'removed': {}, 'installed': {'vim': {'old': '2.0', 'new': ''}}}
  --purge remove vim
`)
}

func TestServiceFunctions(t *testing.T) {
	f := newFakeSystem(t, map[string]string{"shutdown": "", "systemctl": `case "$*" in
list-unit-files*) printf 'web.service enabled\ndb.service disabled\nboot.service static\n' ;;
"is-enabled web") echo enabled ;;
"is-enabled old") echo masked; exit 1 ;;
"start broken") echo "it is broken" >&2; exit 1 ;;
esac`})
	f.expectCalls(`
service.get_all => ['boot', 'db', 'web']
service.get_enabled => ['web']
service.get_disabled => ['db']
service.missing web => False
service.missing other => True
service.start web => True
  systemctl start web
service.start broken => 'service.start: systemctl exited with 1: it is broken'
service.restart web => True
  systemctl restart web
service.enabled web => True
service.disabled web => False
service.masked web => False
service.masked old => True
service.enabled old => False
service.disabled old => True
service.stop web => True
  systemctl stop web
service.reload web => True
  systemctl reload web
service.force_reload web => True
  systemctl force-reload web
service.enable web => True
  systemctl enable web
service.disable web => True
  systemctl disable web
service.mask web runtime=True => True
  systemctl mask --runtime web
service.unmask web => True
  systemctl unmask web
service.systemctl_reload => True
  systemctl daemon-reload
system.shutdown 5 => ''
  shutdown -h +5
system.poweroff now=True => ''
  shutdown -P +0
`)
}

func TestAccountFunctions(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"getent":   `grep -E "(^|:x:)${2:-.*}:" $1 || exit 2`,
		"chpasswd": "cat >>calls",
		"crontab":  "cat crontab",
	})
	f.Write("var/passwd", "bob:x:1001:200::/home/bob:/bin/sh\nann:x:1000:100:Ann,12:/home/ann:/bin/bash\n")
	f.Write("var/group", "staff:x:100:\nops:x:200:ann\n")
	f.Write("var/crontab", "@daily old\n# Lines below here are managed by Salt, do not edit\nA=b\n# SALT_CRON_IDENTIFIER:id\n1 2 3 4 5 job\n")
	const crontab = `{'pre': ['@daily old'], 'crons': [{'cmd': 'job', 'identifier': 'id', 'comment': None, 'commented': False, ` +
		`'minute': '1', 'hour': '2', 'daymonth': '3', 'month': '4', 'dayweek': '5'}], 'special': [], 'env': [{'name': 'A', 'value': 'b'}]}`
	f.expectCalls(`
user.list_users => ['ann', 'bob']
user.info ann => {'gid': 100, 'groups': ['ops', 'staff'], 'home': '/home/ann', 'name': 'ann', 'passwd': 'x', 'shell': '/bin/bash', 'uid': 1000, 'fullname': 'Ann', 'roomnumber': '12', 'workphone': '', 'homephone': '', 'other': ''}
user.info carl => {}
user.list_groups ann => ['ops', 'staff']
user.primary_group ann => 'staff'
group.info ops => {'name': 'ops', 'passwd': 'x', 'gid': 200, 'members': ['ann']}
group.info other => {}
group.getent => [{'name': 'staff', 'passwd': 'x', 'gid': 100, 'members': []}, {'name': 'ops', 'passwd': 'x', 'gid': 200, 'members': ['ann']}]
shadow.set_password ann $6$salt$hash => True
  chpasswd -e
  ann:$6$salt$hash
cron.raw_cron ann => '@daily old\n# Lines below here are managed by Salt, do not edit\nA=b\n# SALT_CRON_IDENTIFIER:id\n1 2 3 4 5 job\n'
  crontab -u ann -l
cron.list_tab ann => ` + crontab + `
cron.ls ann => ` + crontab)
}

func TestSettingFunctions(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"mount": "", "umount": "",
		"swapon":              `case $1 in --show*) cat swaps ;; *) echo "$3 file 2048 1024 ${1#*=}" >swaps ;; esac`,
		"sysctl":              `case $1 in -n) cat $2 ;; -w) echo "${2#*=}" >"${2%=*}" ;; esac`,
		"update-alternatives": `[ $2 != editor ] || printf 'editor - auto mode\n  link currently points to /a\n/a - priority 2\n/b - priority 1\n'`,
	})
	f.Write("var/swaps", "")
	f.Write("var/demo.size", "1\n")
	f.Write("out/fstab", "# The data\n/dev/demo /data ext4 ro,noatime 0 2\n")
	f.expectCalls(`
mount.fstab $WORK/out/fstab => {'/data': {'device': '/dev/demo', 'fstype': 'ext4', 'opts': ['ro', 'noatime'], 'dump': '0', 'pass': '2'}}
mount.mount $WORK/out/data /dev/demo mkmnt=True fstype=ext4 opts=ro => True
  mount -o ro -t ext4 -- /dev/demo $WORK/out/data
file.directory_exists $WORK/out/data => True
mount.umount $WORK/out/data => True
  umount -- $WORK/out/data
mount.swapon /demo/swap priority=3 => {'stats': {'type': 'file', 'size': '2', 'used': '1', 'priority': '3'}, 'new': True}
mount.swapon /demo/swap => {'stats': {'type': 'file', 'size': '2', 'used': '1', 'priority': '3'}, 'new': False}
sysctl.get demo.size => '1'
sysctl.assign demo.size 2 => {'demo.size': '2'}
  sysctl -w demo.size=2
sysctl.persist demo.size 3 config=$WORK/out/sysctl.conf => 'Updated'
  sysctl -w demo.size=3
sysctl.persist demo.size 3 config=$WORK/out/sysctl.conf => 'Already set'
file.read $WORK/out/sysctl.conf => 'demo.size = 3\n'
alternatives.show_current editor => '/a'
alternatives.set editor /b => ''
  update-alternatives --set editor /b
alternatives.show_current other => False
alternatives.check_exists editor /b => True
alternatives.check_exists editor /c => False
alternatives.check_installed editor /a => True
alternatives.check_installed editor /b => False
`)
}

func TestToolFunctions(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"pip3": `case $1 in list) echo '[{"name": "Flask", "version": "3.0"}, {"name": "six", "version": "1.16"}]' ;; *) echo "$1 done" ;; esac`,
		"git": `case "$*" in
*"rev-parse --short"*) echo 0123 ;;
*rev-parse*) echo 0123456789 ;;
*"-- user.name") printf 'Ann\000Bob\000' ;;
*"--get-all"*) exit 1 ;;
*pull*) echo "Already up to date." ;;
esac`,
	})
	f.expectCalls(`
pip.list => {'Flask': '3.0', 'six': '1.16'}
pip.list fl => {'Flask': '3.0'}
pip.freeze => ['Flask==3.0', 'six==1.16']
pip.install six>=1,<2,flask upgrade=True => {'retcode': 0, 'stdout': 'install done', 'stderr': ''}
  pip3 install --upgrade -- six>=1,<2 flask
pip.uninstall six => {'retcode': 0, 'stdout': 'uninstall done', 'stderr': ''}
  pip3 uninstall --yes -- six
git.revision $WORK/out => '0123456789'
  rev-parse --verify HEAD
git.revision $WORK/out rev=main short=True => '0123'
  rev-parse --short main
git.config_get user.name cwd=$WORK/out => 'Bob'
git.config_get user.name cwd=$WORK/out all=True => ['Ann', 'Bob']
git.config_get user.email cwd=$WORK/out => None
git.fetch $WORK/out remote=origin => ''
  fetch origin
git.pull $WORK/out => 'Already up to date.'
`)
}
