package e2e

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/cmdtest"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// serveForRuns runs "natron dev" over a tree, and returns its configuration folder.
func serveForRuns(t *testing.T, tree string, minions ...string) string {
	ctx, stop := context.WithCancel(context.Background())
	printed, out := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		err := cmdtest.Serve(ctx, tree, minions, out, slog.New(slog.DiscardHandler))
		out.CloseWithError(err)
		ended <- err
	}()
	t.Cleanup(func() {
		stop()
		<-ended
	})
	lines := bufio.NewScanner(printed)
	for lines.Scan() {
		if _, dir, ok := strings.Cut(lines.Text(), "SALT_CONFIG_DIR="); ok {
			go io.Copy(io.Discard, printed) //nolint:errcheck // it ends with the site
			return strings.Trim(dir, "'")
		}
	}
	t.Fatalf("the site did not start: %v", lines.Err())
	return ""
}

func TestRollingDeployExample(t *testing.T) {
	t.Parallel()
	dir := serveForRuns(t, "../../examples/rolling-deploy", cmdtest.Minions...)
	natron := func(args ...string) (string, int) {
		var out bytes.Buffer
		code := cmdtest.Main(t.Context(), append(append([]string{"natron"}, args...), "-c", dir), nil, &out, &out)
		return out.String(), code
	}
	for _, deploy := range []struct {
		pillar, releases string
		code             int
	}{
		{`{version: "1.10"}`, "web1: 1.10\nweb2: 1.10\n", 0},
		{`{version: "2.0", breaks_on: web1}`, "web1: 1.10\nweb2: 1.10\n", 1},
		{`{version: "2.1", breaks_on: web2}`, "web1: 2.1\nweb2: 1.10\n", 1},
	} {
		if out, code := natron("run", "state.orch", "deploy", "pillar="+deploy.pillar, "lock=web"); code != deploy.code {
			t.Fatalf("%s: exit code %d\n%s", deploy.pillar, code, out)
		}
		if out, _ := natron("exec", "web*", "grains.get", "release", "--static", "--out=txt"); out != deploy.releases {
			t.Errorf("%s: the releases are %q, want %q", deploy.pillar, out, deploy.releases)
		}
		if out, code := natron("exec", "web*", "state.apply", "app.check"); code != 0 {
			t.Errorf("%s: a server was left unhealthy\n%s", deploy.pillar, out)
		}
	}
}

func TestSimultaneousEventsEachGetARun(t *testing.T) {
	t.Parallel()
	const count = 1000
	tree := t.TempDir()
	for name, text := range map[string]string{
		"reactor.conf": "reactor: [{build: [salt://react.sls]}]",
		"react.sls":    "go: {runner.state.orchestrate: [{args: [{mods: echo}, {pillar: {n: {{ data.n }} } }]}]}",
		"echo.sls":     "echo: {salt.runner: [{name: test.arg}, {arg: [{{ pillar.n }}, '__slot__:expr:pillar.n']}]}",
	} {
		if err := write(filepath.Join(tree, name), text); err != nil {
			t.Fatal(err)
		}
	}
	cfg, err := config.LoadMaster(serveForRuns(t, tree, "web1"))
	if err != nil {
		t.Fatal(err)
	}
	c, err := client.Dial(cfg, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	events, unseen := make([]wire.Event, count), map[string]bool{}
	for n := range events {
		events[n], unseen[fmt.Sprintf("[%d, %[1]d]", n)] = wire.Event{Tag: "build", Data: value.Box{V: value.NewDict("n", n)}}, true
	}
	if err := c.Sender().Send(t.Context(), events...); err != nil {
		t.Fatal(err)
	}
	var runs []wire.RunView
	for deadline := time.Now().Add(maxWait); len(runs) < count; time.Sleep(100 * time.Millisecond) {
		if runs, err = bus.Call(t.Context(), c.Client, wire.ListRuns, wire.RunFilter{Status: "succeeded"}); err != nil || time.Now().After(deadline) {
			t.Fatalf("%d runs succeeded: %v", len(runs), err)
		}
	}
	for _, run := range runs {
		if run, err = bus.Call(t.Context(), c.Client, wire.ShowRun, wire.RunQuery{JID: run.JID}); err != nil {
			t.Fatal(err)
		}
		args, _ := value.Traverse(run.Steps[0].Result, "changes:return:args", ":")
		if !unseen[value.Repr(args)] {
			t.Fatalf("the run %s had %s, which is not a pillar of its own", run.JID, value.Repr(args))
		}
		delete(unseen, value.Repr(args))
	}
}
