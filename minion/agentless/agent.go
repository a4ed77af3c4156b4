package agentless

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
)

var errCallerGone = errors.New("the SSH session ended")

type agent struct {
	link link
	// turn is held from a request to its reply.
	turn    sync.Mutex
	replies chan reply
}

// Serve is the agent: it runs the one job that it is sent. The job is cancelled if the session ends.
func Serve(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	a := &agent{link: link{bufio.NewReader(stdin), stdout}, replies: make(chan reply, 1)}
	var job jobMessage
	if err := a.link.receive(&job); err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		defer close(a.replies)
		defer cancel(errCallerGone)
		for {
			var r reply
			if a.link.receive(&r) != nil {
				return
			}
			a.replies <- r
		}
	}()
	host, err := a.host(job)
	if err != nil {
		return a.tell(request{Return: neverStarted(job.JID, err)})
	}
	outcome := host.Env(job.JID, job.User).Run(ctx, job.Call)
	if err := wire.CheckValue("the return", outcome.Result, wire.MaxReturn); err != nil {
		outcome = fn.Conclude(nil, err)
	}
	return a.tell(request{Return: wire.ReturnOf(job.JID, outcome)})
}

func (a *agent) host(job jobMessage) (*runtime.Host, error) {
	if job.Version != version.Natron() {
		return nil, fmt.Errorf("the binary from binary_dir is Natron %s, want %s", version.Natron(), job.Version)
	}
	// Sessions that reach one machine at once take turns with their state runs.
	opts := value.NewDict("root_dir", job.Dir, "state_queue", true)
	opts.Update(job.Opts)
	cfg, err := config.GivenMinion(job.Dir, "minion_opts", opts)
	if err != nil {
		return nil, err
	}
	host, err := minion.NewHost(cfg, slog.New(slog.NewTextHandler(a, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil || host.Own != nil {
		return host, err
	}
	host.Files = callerFiles{a, cfg.DataDir}
	host.Held = runtime.PillarFrom(func(_ context.Context, order runtime.PillarOrder) (*value.Dict, error) {
		r, err := a.ask(request{Pillar: &order})
		return r.Pillar.Clone(), err
	})
	host.RemoteTops = func(_ context.Context, order runtime.TopsOrder) ([]top.Selection, error) {
		r, err := a.ask(request{Tops: &order})
		return r.Tops, err
	}
	host.Functions = maps.Clone(host.Functions)
	for name, f := range host.Functions {
		if strings.HasPrefix(name, "mine.") {
			host.Functions[name] = fn.Dynamic(name, f.Doc, func(context.Context, *runtime.Env, fn.Args) (any, error) {
				return nil, errors.New("Natron lacks the mine over SSH")
			})
		}
	}
	return host, nil
}

// Write sends a line of the log.
func (a *agent) Write(line []byte) (int, error) {
	return len(line), a.tell(request{Log: string(line)})
}

func (a *agent) tell(r request) error {
	a.turn.Lock()
	defer a.turn.Unlock()
	return a.link.send(r)
}

func (a *agent) ask(r request) (reply, error) {
	a.turn.Lock()
	defer a.turn.Unlock()
	if err := a.link.send(r); err != nil {
		return reply{}, err
	}
	answer, ok := <-a.replies
	switch {
	case !ok:
		return answer, errCallerGone
	case answer.Missing && r.Stat != nil:
		return answer, &fileserver.NotFound{Env: r.Stat.Env, Path: r.Stat.Path}
	case answer.Missing && r.Read != nil:
		return answer, &fileserver.NotFound{Env: r.Read.Env, Path: r.Read.Path}
	case answer.Error != "":
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}
