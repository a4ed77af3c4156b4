package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/examples"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// demoSteps is what examples/demo writes to its journal, sorted.
var demoSteps = []string{"install web1", "install web2", "migrate db1", "switch web1", "switch web2"}

type demo struct {
	out     io.Writer
	site    *Site
	journal string
	master  *exec.Cmd
	began   time.Time
	over    bool
}

// Demo runs examples/demo and narrates it. The master is a process of its own, so that it can really be killed.
func Demo(ctx context.Context, out io.Writer, log *slog.Logger) error {
	dir, err := os.MkdirTemp("", "natron-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	files, _ := fs.Sub(examples.Files, "demo") // the name is valid
	tree := filepath.Join(dir, "tree")
	if err := os.CopyFS(tree, files); err != nil {
		return err
	}
	d := &demo{out: out, journal: filepath.Join(dir, "journal"), began: time.Now()}
	if d.site, err = NewSite(dir, tree, Minions); err != nil {
		return err
	}
	if err := d.startMaster(); err != nil {
		return err
	}
	defer d.killMaster()
	ctx, cancel := context.WithTimeout(ctx, 2*startTime)
	group, ctx := errgroup.WithContext(ctx)
	err = d.play(ctx, group, log)
	cancel()
	return errors.Join(err, group.Wait())
}

func (d *demo) say(format string, args ...any) {
	fmt.Fprintf(d.out, "%6.2fs  %s\n", time.Since(d.began).Seconds(), fmt.Sprintf(format, args...))
}

func (d *demo) startMaster() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	d.master = exec.Command(self, "master", "--config-dir", d.site.Dir, "--log-level", "error")
	d.master.Args[0], d.master.Stderr = "natron", os.Stderr
	return d.master.Start()
}

func (d *demo) killMaster() {
	if d.master.Process != nil && d.master.Process.Kill() == nil {
		_ = d.master.Wait() // it reports the kill
	}
}

func (d *demo) play(ctx context.Context, group *errgroup.Group, log *slog.Logger) error {
	c, err := d.site.Dial(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := d.site.Start(ctx, c, group, log); err != nil {
		return err
	}
	d.say("A master (pid %d) and the minions %s are up, on loopback.", d.master.Process.Pid, strings.Join(Minions, ", "))
	errOver, sent := errors.New("the run is over"), false
	err = c.Follow(ctx, "", func(events []wire.Logged) (err error) {
		if !sent {
			sent, err = true, d.release(ctx, c)
		}
		for i := 0; i < len(events) && err == nil; i++ {
			err = d.narrate(ctx, events[i])
		}
		if d.over {
			return errOver
		}
		return err
	})
	if !errors.Is(err, errOver) {
		return err
	}
	return d.audit()
}

func (d *demo) release(ctx context.Context, c *client.Client) error {
	d.say("Sending the event shop/release with version=1.4. A rule in reactor.conf matches it.")
	return c.Sender().Send(ctx, wire.Event{Tag: "shop/release", Data: value.Box{V: value.NewDict("version", "1.4", "journal", d.journal)}})
}

func (d *demo) narrate(ctx context.Context, event wire.Logged) error {
	data := event.Data
	orchestration := data.Str("fun") == "runner.state.orchestrate"
	switch {
	case glob.Match("natron/reaction/*/failed", event.Tag):
		return errors.New(data.Str("cause"))
	case orchestration && strings.HasSuffix(event.Tag, "/new"):
		d.say("The reaction starts the orchestration release.sls, as run %s.", data.Str("jid"))
	case orchestration && data.Get("success") == false:
		return fmt.Errorf("the run failed: %s", value.Repr(data.Get("return")))
	case orchestration:
		d.say("Run %s has succeeded, under the id that it began with.", data.Str("jid"))
		d.over = true
	case glob.Match("salt/job/*/ret/*", event.Tag):
		d.say("  %s: %s", data.Str("id"), data.Str("return"))
	case glob.Match("salt/job/*/new", event.Tag) && data.Str("tgt") == "web2":
		d.say("web1 and web2 are installing, in parallel.")
		return d.crash(ctx)
	}
	return nil
}

// crash kills the master once both installations have begun, and starts another.
func (d *demo) crash(ctx context.Context) error {
	for len(d.steps()) < 3 {
		if err := clock.Sleep(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	d.say("kill -9 %d: the master dies in the middle of the run.", d.master.Process.Pid)
	d.killMaster()
	if err := clock.Sleep(ctx, 1500*time.Millisecond); err != nil {
		return err
	}
	if err := d.startMaster(); err != nil {
		return err
	}
	d.say("The minions have kept their returns. A new master (pid %d) reads the log and goes on.", d.master.Process.Pid)
	return nil
}

func (d *demo) steps() []string {
	text, _ := os.ReadFile(d.journal) // it is not there before the first step
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// audit reads what the minions themselves wrote down.
func (d *demo) audit() error {
	steps := d.steps()
	if !slices.Equal(slices.Sorted(slices.Values(steps)), demoSteps) {
		return fmt.Errorf("the minions' journal is %q, and should hold each of %q once", steps, demoSteps)
	}
	d.say("The minions' own journal: %s.", strings.Join(steps, ", "))
	d.say("Nothing was lost, and no step ran twice. To try your own rules: natron dev examples/demo")
	return nil
}
