package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
)

// doomedMaster is a master that kills itself where the file "doom" in its folder says: "commit 3" is after the third
// commit from now, before its effects, "dispatch 3" after the third push of jobs, and "commit 0" after every commit.
func doomedMaster() {
	dir := os.Args[1]
	doom := filepath.Join(dir, "doom")
	reached := func(point string) {
		var left int
		text, _ := os.ReadFile(doom)
		if _, err := fmt.Sscanf(string(text), point+" %d", &left); err != nil {
			return
		}
		if left > 1 {
			_ = os.WriteFile(doom, fmt.Appendf(nil, "%s %d", point, left-1), 0o600)
			return
		}
		if left == 1 {
			_ = os.Remove(doom)
		}
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
	// A master that died of recording its own start, or a sign-in, would never get further.
	work := func(r *record.Record) bool {
		_, starting := r.Body.(*record.Lead)
		_, ticking := r.Body.(*record.Tick)
		return !starting && !ticking && r.Tag() != "salt/auth"
	}
	cfg, err := config.LoadMaster(dir)
	if err == nil {
		err = master.Run(context.Background(), cfg, master.Options{
			Log:        slog.New(slog.DiscardHandler),
			Dispatched: func(*wire.Backlog) { reached("dispatch") },
			Committed: func(f *record.Frame) {
				if slices.ContainsFunc(f.Records, work) {
					reached("commit")
				}
			},
		})
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

var crashTree = map[string]string{
	"rules.conf": "reactor: [go: [salt://go.sls]]\ntimeout: 60\n",
	"go.sls":     "go: {runner.state.orch: [mods: run, pillar: {journal: {{ data.journal }}}]}\n",
	"run.sls": `
{% macro note(id, minion) %}
{{ id }}:
  salt.function:
    - name: cmd.run
    - tgt: {{ minion }}
    - arg: [echo {{ id }} >> {{ pillar.journal | quote }}]
{%- endmacro %}
{{ note('first', 'a') }}
{{ note('left', 'a') }}
    - parallel: True
{{ note('right', 'b') }}
    - parallel: True
announce:
  salt.runner:
    - name: event.send
    - tag: announced
    - data: {id: hq}
    - require: [left, right]
heard:
  salt.wait_for_event:
    - name: announced
    - id_list: [hq]
{{ note('last', 'b') }}
`,
}

type doomedSite struct {
	*cmdtest.Site
	client  *client.Client
	crashes atomic.Int64
}

// newDoomedSite starts two minions, and a master that is started again whenever it has been killed.
func newDoomedSite(t *testing.T) *doomedSite {
	dir := t.TempDir()
	for name, text := range crashTree {
		must(t, write(filepath.Join(dir, "tree", name), text))
	}
	site, err := cmdtest.NewSite(dir, filepath.Join(dir, "tree"), []string{"a", "b"})
	must(t, err)
	s := &doomedSite{Site: site}
	group, ctx := errgroup.WithContext(t.Context())
	t.Cleanup(func() { must(t, group.Wait()) })
	group.Go(func() error {
		for ; ; s.crashes.Add(1) {
			cmd := exec.CommandContext(ctx, "doomed-master", dir)
			if said, _ := cmd.CombinedOutput(); ctx.Err() != nil {
				return nil
			} else if cmd.ProcessState.Exited() {
				return fmt.Errorf("the master ended by itself: %s", said)
			}
		}
	})
	s.client, err = site.Dial(ctx)
	must(t, err)
	t.Cleanup(s.client.Close)
	context.AfterFunc(ctx, s.client.Close)
	must(t, site.Start(ctx, s.client, group, slog.New(slog.DiscardHandler)))
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run sends the event that starts a run, and checks by the events and by the minions' journal that all happened once.
func (s *doomedSite) run(t *testing.T, doom string) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*maxWait)
	defer cancel()
	journal, over := filepath.Join(s.Dir, "journal "+doom), errors.New("over")
	seen := map[string]int{}
	err := s.client.Follow(ctx, "", func(events []wire.Logged) error {
		if len(seen) == 0 {
			seen["go"] = 0
			must(t, write(filepath.Join(s.Dir, "doom"), doom))
			return s.client.Sender().Send(ctx, wire.Event{Tag: "go", Data: value.Box{V: value.NewDict("journal", journal)}})
		}
		for _, event := range events {
			seen[event.Tag]++
			if parts := strings.Split(event.Tag, "/"); len(parts) > 3 {
				seen[event.Data.Str("fun")+" "+parts[3]]++
			}
			if event.Data.Str("fun") == "runner.state.orch" && strings.HasSuffix(event.Tag, "/ret") {
				if event.Data.Get("success") != true {
					return fmt.Errorf("the run failed: %s", value.Repr(event.Data))
				}
				return over
			}
		}
		return nil
	})
	if !errors.Is(err, over) {
		t.Fatalf("%s: %v; seen %v", doom, err, seen)
	}
	for what, want := range map[string]int{"go": 1, "runner.state.orch new": 1, "announced": 1, "cmd.run new": 4, "cmd.run ret": 4} {
		if seen[what] != want {
			t.Errorf("%s: %q happened %d times, want %d", doom, what, seen[what], want)
		}
	}
	text, err := os.ReadFile(journal)
	must(t, err)
	if got := strings.Join(strings.Fields(string(text)), " "); got != "first left right last" && got != "first right left last" {
		t.Errorf("%s: the minions ran %q", doom, got)
	}
}

// Whatever is ready together shares a commit, such as the returns of left and right. So these count only what has to
// wait for a minion: a commit for the event and for each of three returns in a row, and a push for each of those jobs.
const fewestCommits, fewestPushes = 4, 3

func TestEachStepStartsOnceWhereverTheMasterDies(t *testing.T) {
	for point, atLeast := range map[string]int{"commit": fewestCommits, "dispatch": fewestPushes} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			s, n := newDoomedSite(t), 0
			for survived := false; !survived; {
				n++
				s.run(t, fmt.Sprint(point, " ", n))
				survived = os.Remove(filepath.Join(s.Dir, "doom")) == nil
			}
			if n <= atLeast {
				t.Errorf("a run had only %d places to crash, want %d or more", n-1, atLeast)
			}
		})
	}
}

func TestARunEndsThoughTheMasterDiesAfterEveryCommit(t *testing.T) {
	t.Parallel()
	s := newDoomedSite(t)
	s.run(t, "commit 0")
	if crashes := s.crashes.Load(); crashes < fewestCommits {
		t.Errorf("the master died only %d times", crashes)
	}
}
