package value

import (
	"strings"
	"testing"
)

// withEventText puts event text in a line: quoted once for Q1, and for Q2 and Q3 in a command that is quoted again.
func withEventText(line string) any {
	once := ShellQuote(Marked("it's; $(id)", Event))
	twice := ShellQuote(Concat("echo ", once))
	words := map[byte]any{'0': ShellQuote(Concat("echo ", Marked("a; b", Event))), '1': once, '2': twice, '3': ShellQuote(Concat("sh -c ", twice))}
	var b Builder
	for i, piece := range strings.Split(line, "Q") {
		if i > 0 {
			b.Write(words[piece[0]])
			piece = piece[1:]
		}
		b.WriteString(piece)
	}
	return b.Value()
}

func TestEventTextReachesNoSecondShell(t *testing.T) {
	for _, line := range []string{
		"sh -c Q0", "/bin/bash -lc Q1", "bash -euo pipefail -c -- Q1", "bash --norc -c -x Q1", `"s"h 2>/dev/null -c Q1`, "sh -c 'echo 'Q1",
		"sudo -u app env A=b timeout 5 dash -c Q1", "cd /; docker exec c sh -c Q1", `echo "$(zsh -c Q1)"`, "$SHELL -c Q1", "sh \\\n -c Q1",
		"eval echo Q1", "su - app -c Q1", "su --command=Q1 app", "runuser -lc Q1", "flock /l -c Q1", "env -S Q1", "watch ls Q1", "trap Q1 EXIT",
		"ssh host echo Q1", "ssh -p 22 host -- ls Q1", "ssh -o Q1 host ls", "eval eval Q2", `ssh host 'echo "' Q2`,
		"echo Q1 | sh", "echo Q1 |\n cat | sudo bash -s", "echo Q1 | ssh host", "echo Q1 | ssh host sh", "(echo Q1) | sh", "{ echo Q1; } | sh",
		"echo Q1 | xargs -I{} sh -c 'echo {}'", "bash <(echo Q1)", `sh -c "$(echo Q1)"`, `x=Q1; eval "echo $x"`, `sh -c 'eval "$1"' sh Q1`,
		"PAGER=/bin/cat sh -c Q1", "env DIR=/srv/test ssh host ls Q1", "/opt/bash-5.2 -c Q1", "ksh93 -c Q1", "zsh5 -c Q1",
		"echo Q1 | sudo -i", "echo Q1 | sudo -u app -s", "echo Q1 | sh /dev/fd/0", "bash <<< Q1", "ssh host <<< Q1",
	} {
		if err := CheckCommand(withEventText(line)); err == nil || !strings.Contains(err.Error(), "second shell") && !strings.Contains(err.Error(), "inside quotes") {
			t.Errorf("%s: %v", line, err)
		}
	}
	for _, line := range []string{
		"sh -c Q2", "sudo su - app -c Q2", "ssh host Q2", "ssh host Q3", "eval Q2", `sh -c 'echo "$1"' sh Q1`, "sh script.sh Q1",
		"bash script.sh -c Q1", "echo ssh Q1", "sudo useradd -s /bin/bash -c Q1 ann", "ssh host uptime > Q1", "ssh host uptime; echo Q1",
		"echo Q1 | ssh host 'cat > f'", "cat install | sh -s -- Q1", `X=Q1 sh -c 'echo "$X"'`, `eval "$(ssh-agent)"; echo Q1`, "echo Q1 || sh",
		"echo Q1 | sudo -u app tee -i f", "echo Q1 | sudo -i tee f", "echo Q1 | SHELL=/bin/sh mail root", "A=b echo ssh h Q1",
	} {
		if err := CheckCommand(withEventText(line)); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestEventTextIsNoOptionOfSSH(t *testing.T) {
	for _, c := range []struct {
		before, event string
		fit           bool
	}{
		{"ssh ", "-oProxyCommand=reboot", false}, {"sudo ssh -p 22 db1 ", "-oProxyCommand=reboot", false},
		{"ssh ", "db-1", true}, {"ssh db", "-1", true}, {"ssh -p", "22", true}, {"ssh db1 ls ", "-l", true}, {"ls ", "-l", true},
	} {
		if err := CheckCommand(Concat(c.before, ShellQuote(Marked(c.event, Event)), " uptime")); (err == nil) != c.fit {
			t.Errorf("%s%s: %v", c.before, c.event, err)
		}
	}
}
