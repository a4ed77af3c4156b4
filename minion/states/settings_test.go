package states_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/states/statetest"
)

// fromEachPlace runs a test with a setting in the options, the grains, the pillar and the pillar's key master.
func fromEachPlace(t *testing.T, setting string, test func(*testing.T, *statetest.Minion)) {
	for place, written := range map[string][2]string{
		"options": {setting, ""}, "grains": {"grains: {" + setting + "}", ""},
		"pillar": {"", setting}, "master": {"", "master: {" + setting + "}"},
	} {
		t.Run(place, func(t *testing.T) { test(t, withPillar(t, written[0], written[1])) })
	}
}

func withPillar(t *testing.T, options, pillar string) *statetest.Minion {
	m := statetest.New(t, options)
	m.Write("pillar/top.sls", "base: {'*': [settings]}")
	m.Write("pillar/settings.sls", pillar)
	return m
}

func TestSettingTestMakesDryRuns(t *testing.T) {
	writes := func(m *statetest.Minion, args string) bool {
		m.Write("srv/note.sls", "$WORK/out/note: {file.managed: [contents: hello]}")
		if outcome := m.Call("state.apply", "mods: note, "+args); outcome.Code != 0 {
			t.Errorf("%s: %s", args, value.Show(outcome.Result))
		}
		return os.Remove(m.Path("out/note")) == nil
	}
	fromEachPlace(t, "test: True", func(t *testing.T, m *statetest.Minion) {
		for _, args := range []string{"", "pillar: {test: False}", "pillarenv: other"} {
			if writes(m, args) {
				t.Errorf("a run with %q changed the machine", args)
			}
		}
		if !writes(m, "test: False") {
			t.Error("test=False changed nothing")
		}
	})
	if !writes(withPillar(t, "", "test: {host: db}"), "") {
		t.Error("a map under the key test made a dry run")
	}
}

func TestSettingCommandLists(t *testing.T) {
	job := func(t *testing.T, m *statetest.Minion, function, line, want string) {
		t.Helper()
		if got := value.Str(m.Env.Run(t.Context(), wire.CallOf(function, fn.Call(line))).Result); !strings.Contains(got, want) {
			t.Errorf("%s %q gave %q, want %q", function, line, got, want)
		}
	}
	fromEachPlace(t, "cmd_whitelist_glob: ['expr *']", func(t *testing.T, m *statetest.Minion) {
		job(t, m, "cmd.run", "expr 40 + 2", "42")
		for _, function := range []string{"cmd.run", "cmd.shell", "cmd.run_all", "cmd.retcode", "cmd.run_bg"} {
			job(t, m, function, "true", "is not permitted: it matches nothing in cmd_whitelist_glob")
		}
		if result := m.Apply("cmd.run", "name: 'true'"); result.Failed() {
			t.Errorf("a state was held to the list: %s", value.Show(result.Comment.V))
		}
	})
	fromEachPlace(t, "cmd_blacklist_glob: ['echo *']", func(t *testing.T, m *statetest.Minion) {
		job(t, m, "cmd.run", "expr 40 + 2", "42")
		job(t, m, "cmd.run", "echo a/b", "is not permitted: it matches cmd_blacklist_glob")
	})
	job(t, withPillar(t, "", "cmd_blacklist_glob: {echo: all}"), "cmd.run", "true", "correct cmd_blacklist_glob")
}

func TestSettingObfuscateTemplates(t *testing.T) {
	fromEachPlace(t, "obfuscate_templates: True", func(t *testing.T, m *statetest.Minion) {
		m.Write("out/conf", "old\n")
		for _, dryRun := range []bool{true, false} {
			result := m.Try("file.managed", m.Args("name: $WORK/out/conf, contents: new"), dryRun)
			if diff := result.Changes.Str("diff"); diff != "<Obfuscated Template>" {
				t.Errorf("the diff is %q", diff)
			}
		}
	})
}

func TestSettingHostsFile(t *testing.T) {
	fromEachPlace(t, "hosts.file: $WORK/out/hosts", func(t *testing.T, m *statetest.Minion) {
		m.Write("out/hosts", "192.0.2.7 db\n")
		if got := m.Call("hosts.get_ip", "host: db").Result; got != "192.0.2.7" {
			t.Errorf("the address is %s", value.Show(got))
		}
	})
}

func TestSettingStateData(t *testing.T) {
	fromEachPlace(t, "state_data: terse", func(t *testing.T, m *statetest.Minion) {
		m.Write("srv/two.sls", "clean: test.nop\nchanged: test.succeed_with_changes")
		if got := value.Show(m.Call("state.apply", "mods: two").Result); strings.Contains(got, "clean") || !strings.Contains(got, "changed") {
			t.Errorf("the result is %s", got)
		}
	})
}

func TestSettingDecryptRenderers(t *testing.T) {
	m := withPillar(t, "decrypt_pillar: [vault]\ndecrypt_pillar_renderers: [nacl]\npillar_safe_render_error: False", "vault: text")
	if got := value.Show(m.Env.Pillar(t.Context())); !strings.Contains(got, "decrypt_pillar_renderers does not list") {
		t.Errorf("the pillar is %s", got)
	}
}
