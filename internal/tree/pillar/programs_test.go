//go:build integration

package pillar

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func run(t *testing.T, stdin string, argv ...string) string {
	t.Helper()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Env = strings.NewReader(stdin), append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v", argv, err)
	}
	return string(out)
}

func TestGPG(t *testing.T) {
	keys := t.TempDir()
	run(t, "", "gpg", "--homedir", keys, "--batch", "--passphrase", "", "--quick-generate-key", "test", "future-default", "default", "never")
	defer run(t, "", "gpgconf", "--homedir", keys, "--kill", "gpg-agent")
	seal := func(text string) string {
		return run(t, text, "gpg", "--homedir", keys, "--batch", "--armor", "--trust-model", "always", "-r", "test", "--encrypt")
	}
	sealed := seal("sesame\n")
	oneLine := strings.ReplaceAll(strings.TrimSpace(sealed), "\n", `\n`)
	c := site(t, t.TempDir(), "decrypt_pillar: ['late:x']\ngpg_keydir: "+keys, "p/top.sls", "base: {'*': [a, b, whole]}",
		"p/a.sls", "#!jinja|yaml|gpg\nurl: 'db://u:"+oneLine+"@h'\necho: {{ grains.echo is defined and grains.echo }}",
		"p/b.sls", "late: {x: '"+oneLine+"'}", "p/whole.sls", "#!gpg|yaml\n"+seal("w: {k: v}\n"))
	pillar := compiles(t, c, Request{}, "{'url': 'db://u:**********@h', 'echo': False, 'late': {'x': '**********'}, 'w': {'k': '**********'}}")
	if got := pillar.Dict("late").Str("x") + pillar.Dict("w").Str("k"); got != "sesamev" {
		t.Errorf("the secrets are %q", got)
	}

	pillar, err := c.Compile(t.Context(), Request{ID: "web1", Grains: value.NewDict("echo", oneLine)})
	if err != nil || pillar.Str("echo") != oneLine {
		t.Errorf("a minion had its own message decrypted: %q, %v", pillar.Str("echo"), err)
	}
	compiles(t, site(t, t.TempDir(), "", "p/top.sls", "base: {'*': [a]}", "p/a.sls", "#!yaml|gpg\nx: '"+oneLine+"'"), Request{},
		`{'_errors': ["Rendering SLS 'a' failed; the master's log has the cause"]}`)
}

func TestGit(t *testing.T) {
	dir := t.TempDir()
	c := site(t, dir, "ext_pillar: [git: ['__env__ file://$/one': [root: p], 'master file://$/two': [mountpoint: lib]]]",
		"one/p/top.sls", "'{{ saltenv }}': {'*': [a]}", "one/p/a.sls", "{% if saltenv == 'base' %}include: [lib.b]{% endif %}\nenv: {{ saltenv }}", "two/b.sls", "b: 1")
	for _, repo := range []string{dir + "/one", dir + "/two"} {
		for _, args := range []string{"init -q -b master", "add -A", "-c user.name=t -c user.email=t@example.invalid commit -qm first", "branch qa"} {
			run(t, "", append([]string{"git", "-C", repo}, strings.Fields(args)...)...)
		}
	}
	compiles(t, c, Request{}, "{'b': 1, 'env': 'base'}")
	compiles(t, c, Request{Pillarenv: "qa"}, "{'env': 'qa'}")
	compiles(t, c, Request{Pillarenv: "none"}, "{}")

	const failed = `{'_errors': ["The ext_pillar git failed; the master's log has the cause"]}`
	run(t, "", "git", "-C", dir+"/one", "branch", "-D", "qa")
	_, err := c.UpdateGit(t.Context(), "", "")
	must(t, err)
	compiles(t, c, Request{Pillarenv: "qa"}, failed)
	must(t, c.ForgetMissing(t.Context()))
	compiles(t, c, Request{Pillarenv: "qa"}, "{}")
	compiles(t, site(t, dir, "ext_pillar: [git: ['master file://$/one': [root: typo]]]"), Request{}, failed)
}
