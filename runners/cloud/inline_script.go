package cloud

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/ledger/record"
)

// inlineScript runs the command on its input, and says how it failed if it did. The output goes to a file, since a daemon
// that the command starts would hold a pipe open. It stays on the machine: it may show secrets.
const inlineScript = `natron_command=$(cat) && natron_log=$(mktemp) || exit 1;
(eval "$natron_command") </dev/null >"$natron_log" 2>&1; code=$?;
if [ $code = 0 ]; then rm -f "$natron_log"; else echo "ended with exit code $code; its output is in $natron_log on the machine"; fi`

// signsIn reports whether the master has anything to do on the machine.
func (o *Options) signsIn() bool { return o.Deploy || len(o.InlineScript) > 0 }

// runInlineScript runs the commands that have not ended on this machine yet. A command is known by its text and by how
// often that came before, so the list may be edited between two runs.
func (w *worker) runInlineScript() error {
	var conn *ssh.Client
	seen := map[string]int{}
	for i, command := range w.spec.InlineScript {
		text := command.String()
		seen[text]++
		digest := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%d %s", seen[text], text)))
		name := fmt.Sprintf("command %d of inline_script", i+1)
		last := w.command(digest)
		if last.State == record.CommandEnded {
			continue
		} else if last.State == record.CommandBegun {
			return w.interrupted(last, name, errors.New("the master stopped following it"))
		}
		if conn == nil {
			var err error
			if conn, err = w.dial(); err != nil {
				return err
			}
			defer conn.Close()
		}
		if err := w.runCommand(conn, last, name, text); err != nil {
			return err
		}
	}
	return nil
}

// runCommand commits that a command begins before it does. As in Salt, an exit code other than 0 stops nothing.
func (w *worker) runCommand(conn *ssh.Client, c record.MachineCommand, name, text string) error {
	if c.State == record.CommandInterrupted {
		c.Notes = []string{"The " + name + " was interrupted, and has been run again."}
	}
	c.State = record.CommandBegun
	w.setCommand(c)
	if err := w.save("", ""); err != nil {
		return err
	}
	failure, err := conn.Output(w.ctx, ssh.Script(inlineScript, []byte(text)))
	if err != nil {
		return w.interrupted(c, name, err)
	}
	if failure != "" {
		c.Notes = append(c.Notes, "The "+name+" "+strings.TrimSpace(failure)+".")
	}
	c.State = record.CommandEnded
	w.setCommand(c)
	return w.save("", "")
}

// interrupted returns the error that the work ends with. The new state is committed with that error, so a command is
// repeated only after somebody has been told.
func (w *worker) interrupted(c record.MachineCommand, name string, cause error) error {
	c.State = record.CommandInterrupted
	w.setCommand(c)
	return fmt.Errorf("%s was interrupted (%w), and may have taken effect; a rerun runs it again, unless you take it out", name, cause)
}

func (w *worker) command(digest string) record.MachineCommand {
	if i := slices.IndexFunc(w.Commands, func(c record.MachineCommand) bool { return c.Digest == digest }); i >= 0 {
		return w.Commands[i]
	}
	return record.MachineCommand{Digest: digest}
}

// setCommand makes a new list, since committed records share the old one.
func (w *worker) setCommand(c record.MachineCommand) {
	others := slices.DeleteFunc(slices.Clone(w.Commands), func(old record.MachineCommand) bool { return old.Digest == c.Digest })
	w.Commands = append(others, c)
}

// commandNotes returns what the result of a creation says of inline_script.
func commandNotes(m *record.Machine) (notes []string) {
	for _, c := range m.Commands {
		notes = append(notes, c.Notes...)
	}
	return notes
}
