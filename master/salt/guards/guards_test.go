package guards

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// callOf reads "[function, [arguments], {keywords}]". EVENT stands for the event text, and QUOTED for it after | quote.
func callOf(t *testing.T, written, event string) wire.Call {
	t.Helper()
	parsed, err := yaml.Parse("", written)
	if err != nil {
		t.Fatal(err)
	}
	marked := value.Marked(event, value.Event)
	items, _ := value.Items(value.MapLeaves(parsed, func(leaf any) any {
		for word, text := range map[string]any{"EVENT": marked, "QUOTED": value.ShellQuote(marked)} {
			if before, after, found := strings.Cut(value.Str(leaf), word); found {
				return value.Concat(before, text, after)
			}
		}
		return leaf
	}))
	return wire.Call{Fun: items[0].(string), Args: items[1].(*value.List), Kwargs: items[2].(*value.Dict)}
}

func TestEventTextStaysData(t *testing.T) {
	const shell, template, keyword, inPillar, named, slot = "shell", "template", "keyword", "inline pillar", "comes from the event", "slot"
	const two = "a; b"
	cases := []struct{ call, event, refusal string }{
		{`[cmd.run, [echo EVENT], {}]`, two, shell},
		{`[cmd.run, [echo EVENT], {}]`, "web1", ""},
		{`[cmd.run, [echo QUOTED], {}]`, two, ""},
		{`[cmd.run, [], {cmd: sh -c QUOTED}]`, two, "second shell"},
		{`[cmd.run, [[echo, EVENT]], {}]`, two, shell},
		{`[cmd.run, [cat], {stdin: EVENT, env: {A: EVENT}, cwd: EVENT}]`, two, ""},
		{`[cmd.run, [cat], {env: {EVENT: x}}]`, "BASH_ENV", named},
		{`[cmd.run, [id], {shell: EVENT}]`, "sh -c", "how a program is run"},
		{`[cmd.run_bg, [echo EVENT], {}]`, two, shell},
		{`[cmd.run_chroot, [/mnt, echo EVENT], {}]`, two, shell},
		{`[cmd.script, [salt://a.sh, EVENT], {}]`, two, shell},
		{`[cmd.script_retcode, [salt://a.sh], {args: QUOTED}]`, two, ""},
		{`[cmd.script, [salt://a.sh], {template: jinja, context: {a: EVENT}}]`, two, template},
		{`[cmd.exec_code, [python3, print(QUOTED)], {}]`, two, "code"},
		{`[cmd.powershell, [echo QUOTED], {}]`, two, "Windows"},
		{`[cmd.run, [echo QUOTED], {shell: pwsh}]`, two, "Windows"},
		{`[cmd.run, [echo QUOTED], {template: jinja}]`, "{{ 1 }}", template},
		{`[cmd.run, [echo QUOTED, template=jinja], {}]`, "{{ 1 }}", template},
		{`[cmd.run, [echo QUOTED, null, null, null, null, sh, true, null, false, jinja], {}]`, "{{ 1 }}", template},
		{`[dockermod.run_all, [box, echo EVENT], {}]`, two, shell},
		{`[cron.set_special, [root, "@daily", echo QUOTED], {}]`, "a\nb", "cron"},
		{`[cron.set_special, [root, "@daily", echo QUOTED], {}]`, two, ""},
		{`[site.deploy, [], {command: echo EVENT}]`, two, shell},

		{`[test.arg, [EVENT], {}]`, "runas=root", keyword},
		{`[test.arg, [EVENT], {}]`, "größe=", keyword},
		{`[test.arg, [runEVENT], {}]`, "as=root", keyword},
		{`[test.arg, [EVENT], {}]`, "a==b", ""},
		{`[test.arg, [EVENT], {}]`, "so a=b", ""},
		{`[test.arg, [], {text: EVENT}]`, "runas=root", ""},
		{`[test.arg, [{EVENT: true, runas: root}], {}]`, "__kwarg__", keyword},
		{`[x509.sign_remote_certificate, [www, {EVENT: EVENT}, false], {}]`, "-----BEGIN PUBLIC KEY-----\nab==\n", ""},

		{`[state.template_str, [EVENT], {}]`, "{{ 1 }}", template},
		{`[slsutil.renderer, [], {string: EVENT}]`, "{{ 1 }}", template},
		{`[file.apply_template_on_contents, [EVENT, jinja, {}, {}, base], {}]`, "{{ 1 }}", template},
		{`[state.single, [file.managed, /a], {contents: EVENT, template: jinja}]`, "{{ 1 }}", template},
		{`[state.single, [file.managed, /a], {contents: EVENT}]`, "{{ 1 }}", ""},
		{`[state.single, [file.managed, /a], {source: salt://a, template: jinja, context: {a: EVENT}}]`, "{{ 1 }}", ""},

		{`[state.single, [cmd.run, echo EVENT], {}]`, two, shell},
		{`[state.single, [], {fun: cmd.run, name: echo QUOTED}]`, two, ""},
		{`[state.single, [EVENT, id], {}]`, "cmd.run", named},
		{`[state.single, [pkg.installed, a], {unless: [test -e EVENT]}]`, two, shell},
		{`[state.single, [pkg.installed, a], {onlyif: [{fun: cmd.retcode, args: [test -e EVENT]}]}]`, two, shell},
		{`[state.single, [pkg.installed, a], {onlyif: [{fun: file.file_exists, path: EVENT}]}]`, two, ""},
		{`[state.single, [module.run, cmd.run], {cmd: echo EVENT}]`, two, shell},
		{`[state.single, [module.run, state.apply], {kwargs: {pillar: {a: EVENT}}}]`, two, inPillar},
		{`[state.single, [module.run, a], {cmd.run: [echo EVENT]}]`, two, shell},
		{`[state.single, [module.run, a], {cmd.run: [id, {EVENT: root}]}]`, "runas", named},
		{`[state.high, [{echo EVENT: {cmd: [run]}}], {}]`, two, shell},
		{`[state.high, [{echo EVENT: cmd.run}], {}]`, two, shell},
		{`[state.high, [{EVENT: {cmd.run: [{name: id}]}}], {}]`, two, ""},
		{`[state.high, [{a: {cmd.run: [{names: [id, {echo EVENT: [{cwd: /}]}]}]}}], {}]`, two, shell},
		{`[state.high, [{a: {file.managed: [{template: jinja}]}, b: {file.managed: [{contents: EVENT}, {use: [a]}]}}], {}]`, "{{ 1 }}", template},
		{`[state.low, [{state: cmd, fun: run, name: echo EVENT}], {}]`, two, shell},
		{`[schedule.add, [a], {function: cmd.run, job_args: [echo EVENT]}]`, two, shell},
		{`[mine.send, [a, echo EVENT], {mine_function: cmd.run}]`, two, shell},
		{`[docker.call, [box, state.single, cmd.run, echo EVENT], {}]`, two, shell},
		{`[sudo.salt_call, [root, cmd.run, echo EVENT], {}]`, two, shell},
		{`[chroot.call, [/mnt, cmd.run, id], {stdin: EVENT}]`, two, ""},
		{`[chroot.call, [/mnt, test.arg, EVENT], {}]`, "{__kwarg__: true, a: b}", "salt-call"},
		{`[docker.sls, [box, app], {pillar: {a: EVENT}}]`, two, inPillar},
		{`[state.single, [docker_image.present, a], {pillar: {a: EVENT}}]`, two, inPillar},
		{`[saltutil.cmd, [web1, cmd.run, [echo EVENT]], {}]`, two, "another job"},
		{`[state.single, [salt.function, cmd.run], {arg: [echo EVENT]}]`, two, "another job"},
		{`[state.single, [loop.until, test.ping], {condition: m_ret == EVENT}]`, two, "code"},

		{`[state.single, [test.nop, EVENT], {}]`, "__slot__:salt:test.echo(a)", slot},
		{`[state.single, [test.nop, "__slot__:salt:test.echo(EVENT)"], {}]`, "a,b", slot},
		{`[state.single, [test.nop, "__slot__:salt:EVENT(a)"], {}]`, "cmd.run", slot},
		{`[state.single, [test.nop, "__slot__:salt:test.echo(EVENT)"], {}]`, "web1", ""},
		{`[state.apply, [app], {pillar: {a: [{EVENT: 1}]}}]`, "a: b", inPillar},
	}
	for _, plain := range []string{"web-1.example.com", "1:2.4.1+dfsg~rc1", "2027-01-02T09:00:00.1", "feature/x_y", "me@example.com", "größe", ""} {
		cases = append(cases, struct{ call, event, refusal string }{`[state.apply, [app], {pillar: {a: EVENT}}]`, plain, ""})
	}
	for _, text := range []string{"a\nb", "a b", "a:", "-rf", "a,b", "$(id)", "{{a}}", "*a", "&a", "!a", "#", "'", "%A%", "@a", "...", "a\u2028b"} {
		cases = append(cases, struct{ call, event, refusal string }{`[state.apply, [app], {pillar: {a: EVENT}}]`, text, inPillar})
	}
	for _, c := range cases {
		err := (&judge{shells: shells{posix: true}}).job(callOf(t, c.call, c.event))
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s with %q: got %v, want %q", c.call, c.event, err, c.refusal)
		}
	}
}

func TestQuotingIsTrustedOnlyWhereTheShellIsKnown(t *testing.T) {
	for kernel, allowed := range map[string]bool{"Linux": true, "Windows": false, "": false} {
		j := &judge{shells: shellsOf(value.NewDict("kernel", kernel))}
		if err := j.job(callOf(t, `[cmd.run, [echo QUOTED], {}]`, "a & b")); (err == nil) != allowed {
			t.Errorf("kernel %q: got %v", kernel, err)
		}
	}
}

func TestAnEventReplacesNoCompiledPillar(t *testing.T) {
	compiled := value.NewDict("db", value.NewDict("host", "a"))
	for _, c := range []struct {
		pillar, key string
		compiled    *value.Dict
		allowed     bool
	}{
		{"{EVENT: x}", "db", compiled, false},
		{"{db: {EVENT: x}}", "host", compiled, false},
		{"{EVENT: x}", "version", compiled, true},
		{"{EVENT: x}", "version", nil, false},
		{"{event: {EVENT: x}}", "db", nil, true},
	} {
		j := &judge{}
		if err := j.job(callOf(t, "[state.apply, [], {pillar: "+c.pillar+"}]", c.key)); err != nil {
			t.Fatal(err)
		}
		if err := j.replacesPillar(c.compiled); (err == nil) != c.allowed {
			t.Errorf("%s with %s: got %v", c.pillar, c.key, err)
		}
	}
}
