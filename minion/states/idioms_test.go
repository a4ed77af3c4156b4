package states_test

import (
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestOptionalGroupsAreLeft(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"getent": `case "$*" in
"passwd ann") echo ann:x:1000:1000::/:/bin/sh ;;
"group 1000" | "group ann") echo ann:x:1000: ;;
"group readers") echo readers:x:1:ann ;;
"group admins") echo admins:x:2:ann ;;
group) printf 'ann:x:1000:\nreaders:x:1:ann\nadmins:x:2:ann\n' ;;
*) exit 2 ;;
esac`,
		"id":      "echo ann readers admins",
		"usermod": "",
	})
	f.Unchanged("user.present", "name: ann, optional_groups: [readers, admins, absent]")
	f.Unchanged("user.present", "name: ann, optional_groups: [readers], remove_groups: false")
	f.Unchanged("user.present", "name: ann, optional_groups: [absent]")
	systemShows(t, f.Apply("user.present", "name: ann, optional_groups: [readers, absent]"), "{'groups': ['ann', 'readers']}")
	f.ran(1, "usermod -G readers ")
}

func TestRefreshFailsHardOnRequest(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"apt-get": "echo 'Hit:1 http://a ./ InRelease'; echo 'Err:2 http://b ./ InRelease'; echo '  Connection refused'",
	}, "grains: {os_family: Debian}")
	systemShows(t, f.Call("pkg.refresh_db", "").Result, "{'http://a ./ InRelease': None, 'http://b ./ InRelease': False}")
	if outcome := f.Call("pkg.refresh_db", "failhard: true"); outcome.Code == 0 {
		t.Errorf("got %s, want a failure", value.Show(outcome.Result))
	}
}

func TestIndirectServiceIsDisabled(t *testing.T) {
	f := newFakeSystem(t, map[string]string{"systemctl": `case "$*" in
"is-enabled --full door") echo indirect; cat links ;;
"is-enabled door") echo indirect ;;
"disable door") : >links ;;
esac`})
	f.Write("var/links", "  /etc/systemd/system/sockets.target.wants/door.socket\n")
	f.Converge("service.disabled", "name: door")
	f.ran(1, "disable door")
}

func TestServiceNamedByASentenceDoesNotExist(t *testing.T) {
	f := newFakeSystem(t, map[string]string{"systemctl": "exit 1"})
	f.Unchanged("service.dead", "name: stop the old thing")
	f.Unchanged("service.disabled", "name: stop the old thing")
	f.Fails("service.running", "name: start the new thing", "does not exist")
}

func TestModWatchAsAState(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/script", "#!/bin/sh\necho script >>log\n")
	m.Apply("cmd.mod_watch", "name: echo command >>log, cwd: $WORK, sfun: wait")
	m.Apply("cmd.mod_watch", "name: salt://script, cwd: $WORK, sfun: script")
	systemShows(t, m.Read("log"), "command\nscript\n")
	m.Fails("cmd.mod_watch", "name: a, sfun: call", "want run")

	f := newFakeSystem(t, map[string]string{"systemctl": `case $1 in show) printf 'LoadState=loaded\nActiveState=active\nControlGroup=/door\n' ;; esac`})
	f.Apply("service.mod_watch", "name: door, sfun: running")
	f.ran(1, "restart door")
}

func TestDryRunOfAScriptThatIsYetToBeMade(t *testing.T) {
	m := statetest.New(t)
	for source, want := range map[string]requisite.Status{"$WORK/out/later": requisite.WouldChange, "salt://typo": requisite.Failed} {
		if r := m.Try("cmd.script", m.Args("name: "+source), true); r.Status != want {
			t.Errorf("%s: got %s, want %s", source, r.Status, want)
		}
	}
	m.Fails("cmd.script", "name: $WORK/out/later", "later")
}

func TestPipTakesSeveralFilesOfRequirements(t *testing.T) {
	f := newFakeSystem(t, map[string]string{"pip": "echo []"})
	f.Apply("pip.installed", "name: all, bin_env: $WORK/bin/pip, requirements: [/a.txt, /b.txt]")
	f.Apply("pip.installed", "name: all, bin_env: $WORK/bin/pip, requirements: '/a.txt, /b.txt'")
	f.ran(2, "/a.txt")
	f.ran(2, "/b.txt")
	f.ran(4, "--requirement")
}

func TestNetworkInterface(t *testing.T) {
	m := statetest.New(t)
	all := m.Call("network.interfaces", "").Result.(*value.Dict)
	for name, entry := range all.All() {
		want := entry.(*value.Dict).Get("inet")
		if want == nil {
			want = false
		}
		systemShows(t, m.Call("network.interface", "iface: '"+value.Str(name)+"'").Result, value.Str(want))
	}
	if outcome := m.Call("network.interface", "iface: none0"); outcome.Code == 0 {
		t.Errorf("got %s for an interface that does not exist", value.Show(outcome.Result))
	}
}

func TestKeywordsThatACommandHasNoUseFor(t *testing.T) {
	m := statetest.New(t)
	m.Write("srv/script", "#!/bin/sh\n")
	systemShows(t, m.Call("cmd.run", "cmd: echo said, unless: 'false', onlyif: 'true', creates: /, test: false").Result, "said")
	systemShows(t, m.Call("cmd.script_retcode", "source: salt://script, unless: 'false'").Result, "0")
	for _, function := range []string{"cmd.run", "cmd.run_all", "cmd.shell", "cmd.run_bg"} {
		for _, keyword := range []string{"test: true", "user: ann", "runass: ann"} {
			if outcome := m.Call(function, "cmd: 'true', "+keyword); outcome.Code == 0 {
				t.Errorf("%s ran with %s", function, keyword)
			}
		}
	}
}
