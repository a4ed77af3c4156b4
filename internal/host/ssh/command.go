package ssh

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"
	xssh "golang.org/x/crypto/ssh"
)

// MaxOutput is the most that Run takes from each stream of a command.
const MaxOutput = 64 << 20

// maxNoise is the most that login scripts may print.
const maxNoise = 1 << 20

// Command is a program to run on the target.
type Command struct {
	// Argv is fixed by the caller. What comes from a request belongs in Stdin.
	Argv []string
	// Stdin is the whole input for Run.
	Stdin []byte
	// AsLogin runs it as the user who signed in, even on a target with Sudo.
	AsLogin bool
}

// Script returns a command that runs a fixed shell script. Its lines are joined with spaces, because some login shells
// cannot pass on a line break, so end each statement with a semicolon.
func Script(script string, stdin []byte) Command {
	return Command{Argv: []string{"/bin/sh", "-c", strings.ReplaceAll(script, "\n", " ")}, Stdin: stdin}
}

// Result is what a command left, without what login scripts printed. On a terminal, Stdout has both streams.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Err describes a failure, and is nil after a success.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return fmt.Errorf("exit code %d: %s", r.Code, lastLines(cmp.Or(r.Stderr, r.Stdout)))
}

func lastLines(s string) string {
	return strings.ToValidUTF8(strings.TrimSpace(s[max(0, len(s)-1000):]), "")
}

// Run runs a command to its end. An exit code other than 0 is not an error. If ctx ends first, the client is closed.
func (c *Client) Run(ctx context.Context, cmd Command) (Result, error) {
	// A terminal cannot signal the end of binary input.
	p, err := c.start(ctx, cmd, fmt.Sprintf(`head -c %d | "$@"`, len(cmd.Stdin)))
	if err != nil {
		return Result{}, err
	}
	go func() {
		_, _ = p.Write(cmd.Stdin) // A command need not read it all.
		if !p.terminal {
			_ = p.stdin.Close()
		}
	}()
	return p.finish()
}

// Output returns the standard output of a command that must succeed.
func (c *Client) Output(ctx context.Context, cmd Command) (string, error) {
	result, err := c.Run(ctx, cmd)
	return result.Stdout, cmp.Or(err, result.Err())
}

// Start starts a command to converse with. On a terminal it sees no end of its input, and its standard error is dropped.
func (c *Client) Start(ctx context.Context, cmd Command) (*Process, error) {
	return c.start(ctx, cmd, `exec "$@" 2>/dev/null`)
}

// Process is a running command. It reads the standard output and writes the standard input. Call Wait to release it.
type Process struct {
	io.Reader
	ctx      context.Context
	release  func() bool
	session  *xssh.Session
	stdin    io.WriteCloser
	terminal bool
	// begin is printed on both streams just before the command starts, and prompt by sudo.
	begin, prompt string
	password      string
	stderr        chan string
	mu            sync.Mutex
	asked         int
}

func (p *Process) Write(data []byte) (int, error) { return p.stdin.Write(data) }

// Wait closes the command's input and waits for its end.
func (p *Process) Wait() (Result, error) {
	_ = p.stdin.Close()
	return p.finish()
}

func (p *Process) finish() (Result, error) {
	defer p.release()
	defer p.session.Close()
	stdout, _ := io.ReadAll(io.LimitReader(p, MaxOutput+1))
	result := Result{Stdout: string(stdout)}
	if len(stdout) <= MaxOutput {
		result.Stderr = <-p.stderr
	}
	if max(len(stdout), len(result.Stderr)) > MaxOutput {
		return Result{}, fmt.Errorf("the command printed more than %d MiB", MaxOutput>>20)
	}
	err := p.session.Wait()
	if exit, ok := errors.AsType[*xssh.ExitError](err); ok {
		result.Code, err = exit.ExitStatus(), nil
	} else if err != nil {
		err = cmp.Or(context.Cause(p.ctx), errors.New("the connection was lost before the command ended"))
	}
	return result, err
}

// start returns once the command itself runs. Until then nothing but sudo's password is written, and that only when
// sudo asks, so the password cannot reach the command. onTerminal is how the shell starts it there.
func (c *Client) start(ctx context.Context, cmd Command, onTerminal string) (*Process, error) {
	t := c.target
	sudo := t.Sudo && !cmd.AsLogin
	p := &Process{
		ctx: ctx, release: context.AfterFunc(ctx, c.Close), terminal: sudo && t.TTY, stderr: make(chan string, 1),
		begin: "natron-begin-" + rand.Text(), prompt: "natron-password%" + rand.Text(), password: cmp.Or(t.SudoPassword, t.Password),
	}
	// The marker is printed in two pieces, so that an echo of the command line is not taken for it.
	mark := fmt.Sprintf(`printf %%s%%s %s %s`, p.begin[:6], p.begin[6:])
	script := mark + " >&2; " + mark + `; exec "$@"`
	if p.terminal {
		script = "stty raw -echo -iexten; " + mark + "; " + onTerminal
	}
	argv := append([]string{"/bin/sh", "-c", script, "sh"}, cmd.Argv...)
	if sudo {
		// sudo prints "%%" as "%", so an echo of the command line is no prompt either.
		prompt := strings.ReplaceAll(p.prompt, "%", "%%")
		argv = append([]string{"sudo", "-H", "-S", "-p", prompt, "-u", cmp.Or(t.SudoUser, "root"), "--"}, argv...)
	}
	late := time.AfterFunc(t.Timeout, c.Close)
	err := p.launch(c.conn, shellquote.Join(argv...))
	if !late.Stop() {
		err = fmt.Errorf("the command did not start within %v", t.Timeout)
	}
	if err != nil {
		p.release()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return p, nil
}

func (p *Process) launch(conn *xssh.Client, line string) (err error) {
	if p.session, err = conn.NewSession(); err != nil {
		return fmt.Errorf("opening a session: %w", err)
	}
	defer func() {
		if err != nil {
			_ = p.session.Close()
		}
	}()
	if p.terminal {
		if err := p.session.RequestPty("dumb", 24, 200, xssh.TerminalModes{xssh.ECHO: 0}); err != nil {
			return fmt.Errorf("asking for a terminal: %w", err)
		}
	}
	// These fail only on a session that has started.
	p.stdin, _ = p.session.StdinPipe()
	stdout, _ := p.session.StdoutPipe()
	stderr, _ := p.session.StderrPipe()
	if err := p.session.Start(line); err != nil {
		return err
	}
	go p.collect(bufio.NewReader(stderr))
	out := bufio.NewReader(stdout)
	noise, began := p.skipNoise(out)
	p.Reader = out
	if began {
		return nil
	}
	if len(noise) >= maxNoise {
		return fmt.Errorf("the login scripts printed more than %d MiB", maxNoise>>20)
	}
	said := cmp.Or(<-p.stderr, noise)
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.asked > 0 && p.password == "":
		return errors.New("sudo asks for a password, and none is configured")
	case p.asked > 1:
		return errors.New("sudo refused the password")
	case p.password != "":
		said = strings.ReplaceAll(said, p.password, "********")
	}
	return fmt.Errorf("the command did not start: %s", cmp.Or(lastLines(said), "the session ended"))
}

// collect gathers the command's standard error, or what came in its place if the command never started.
func (p *Process) collect(stderr *bufio.Reader) {
	text, began := p.skipNoise(stderr)
	if began {
		rest, _ := io.ReadAll(io.LimitReader(stderr, MaxOutput+1))
		text = string(rest)
	}
	if len(text) > MaxOutput {
		_ = p.session.Close()
	}
	p.stderr <- text
	_, _ = io.Copy(io.Discard, stderr)
}

// skipNoise reads up to the start of the command's own output, and answers sudo on the way.
func (p *Process) skipNoise(r *bufio.Reader) (noise string, began bool) {
	var seen []byte
	begin, prompt := []byte(p.begin), []byte(p.prompt)
	for len(seen) < maxNoise {
		b, err := r.ReadByte()
		if err != nil {
			break
		}
		seen = append(seen, b)
		if bytes.HasSuffix(seen, begin) {
			return "", true
		}
		if before, asked := bytes.CutSuffix(seen, prompt); asked {
			seen = before
			p.answerSudo()
		}
	}
	return string(seen), false
}

// answerSudo tries the password once, since repeated failures lock accounts.
func (p *Process) answerSudo() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked++
	if p.asked == 1 && p.password != "" {
		_, _ = io.WriteString(p.stdin, p.password+"\n")
		return
	}
	if p.terminal {
		_ = p.session.Close() // sudo can miss a Control-C that follows its prompt closely, but not a hang-up
	}
	_ = p.stdin.Close()
}
