package minion

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	goruntime "runtime"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// socketFile is where salt-call reaches the daemon. The data folder keeps other users from it.
const socketFile = "socket"

// withSocket calls f with the socket's address. An address has room for about 100 bytes, so a longer path is reached
// through the open folder.
func withSocket[T any](cfg *config.Minion, f func(network, address string) (T, error)) (result T, err error) {
	if path := filepath.Join(cfg.DataDir, socketFile); len(path) < 100 {
		return f("unix", path)
	}
	if goruntime.GOOS != "linux" {
		return withLinkedSocket(cfg, f)
	}
	dir, err := os.Open(cfg.DataDir)
	if err != nil {
		return result, err
	}
	defer dir.Close()
	return f("unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketFile))
}

// withLinkedSocket reaches a long path where there is no /proc: through a link that lasts as long as the call.
func withLinkedSocket[T any](cfg *config.Minion, f func(network, address string) (T, error)) (result T, err error) {
	short, err := os.MkdirTemp("", "natron")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(short)
	link := filepath.Join(short, "data")
	if err := os.Symlink(cfg.DataDir, link); err != nil {
		return result, fmt.Errorf("%s is too long a path for a socket: %w", cfg.DataDir, err)
	}
	return f("unix", filepath.Join(link, socketFile))
}

// listen is called by the holder of the database, so a socket that is there is a dead process's.
func listen(cfg *config.Minion) (net.Listener, error) {
	if err := os.Remove(filepath.Join(cfg.DataDir, socketFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := withSocket(cfg, net.Listen)
	if err == nil {
		listener.(*net.UnixListener).SetUnlinkOnClose(false)
	}
	return listener, err
}

// request is what salt-call asks of the daemon: to run a job's function, or to pass an item on to the master.
type request struct {
	Job  wire.Job
	Item *wire.Item
}

// serveCalls answers one request for each connection, until the listener is closed.
func serveCalls(ctx context.Context, listener net.Listener, jobs *runner) {
	host := jobs.host
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			host.Log.Warn("cannot take a call from salt-call", "cause", err)
			continue
		}
		go func() {
			defer conn.Close()
			var asked request
			if wire.Decoding.NewDecoder(conn).Decode(&asked) != nil {
				return
			}
			var outcome fn.Outcome
			from := jobs.senderOf(asked.Job.JID) // salt-call may be part of a master's job
			if job := asked.Job; asked.Item == nil {
				outcome = fn.Conclude(jobs.hostOf(from).Env(job.JID, job.User).Call(ctx, job.Call.Fun, job.Call.Arguments()))
				_ = panics.Contain(jobs.settle)
			} else if host.Send != nil {
				host.Secrets.MarkItem(*asked.Item)
				outcome = fn.Conclude(nil, jobs.outbox.Share(from, *asked.Item, nil))
			}
			_ = wire.Encoding.NewEncoder(conn).Encode(wire.ReturnOf(asked.Job.JID, outcome)) // the caller may have gone
		}()
	}
}

func callDaemon(ctx context.Context, cfg *config.Minion, job wire.Job) (any, error) {
	return askDaemon(ctx, cfg, request{Job: job})
}

func askDaemon(ctx context.Context, cfg *config.Minion, asked request) (any, error) {
	job := asked.Job
	conn, err := withSocket(cfg, net.Dial)
	if platform.NobodyListens(err) {
		return nil, runtime.ErrNoDaemon
	} else if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := wire.Encoding.NewEncoder(conn).Encode(&asked); err != nil {
		return nil, fmt.Errorf("cannot hand %s to the minion: %w", job.Call.Fun, err)
	}
	var ret wire.Return
	if err := wire.Decoding.NewDecoder(conn).Decode(&ret); err != nil {
		return nil, fmt.Errorf("the minion stopped during %s, which may have had its effect: %w", job.Call.Fun, err)
	}
	if ret.Raised {
		return nil, errors.New(value.Str(ret.Value.V))
	}
	return fn.WithCode(ret.Value.V, ret.Code)
}
