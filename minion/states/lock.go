package states

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/minion/runtime"
)

// lockPoll is how often a queued run asks for a lock that another process holds.
const lockPoll = 25 * time.Millisecond

// lockQueues holds, for each lock file, a channel at which this process's runs wait in the order of their arrival.
var lockQueues sync.Map

// insideRun is the key of a context that belongs to a run. A run that a state starts shares its lock.
type insideRun struct{}

func lockPath(env *runtime.Env) string { return filepath.Join(env.Config.DataDir, "state.lock") }

// lock makes a run the only one of its minion, be the others in the daemon or in salt-call.
func lock(ctx context.Context, env *runtime.Env, journal Journal, queue bool) (unlock func(), err error) {
	if journal != nil {
		select {
		case <-journal.Turn():
		default:
			if !queue {
				return nil, busy(env)
			}
			select {
			case <-journal.Turn():
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
	}
	shared, _ := lockQueues.LoadOrStore(lockPath(env), make(chan struct{}, 1))
	waiters := shared.(chan struct{})
	select {
	case waiters <- struct{}{}:
	default:
		if !queue {
			return nil, busy(env)
		}
		select {
		case waiters <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	release, err := lockFile(ctx, env, queue)
	if err != nil {
		<-waiters
		return nil, err
	}
	return func() { release(); <-waiters }, nil
}

func lockFile(ctx context.Context, env *runtime.Env, queue bool) (release func(), err error) {
	var file *os.File
	if err = os.MkdirAll(env.Config.DataDir, 0o700); err == nil {
		file, err = os.OpenFile(lockPath(env), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return func() {}, nil // the caller is not the minion's user, and so not one of its runs
	} else if err != nil {
		return nil, err
	}
	for {
		err = platform.TryLock(file)
		switch {
		case err == nil:
			// The text only serves messages, so a full disk does not stop the run that might free it.
			_, _ = file.WriteAt(fmt.Appendf(nil, "%-80s", describeRun(env)), 0)
			return func() {
				_, _ = file.WriteAt(fmt.Appendf(nil, "%-80s", ""), 0)
				// Closing alone would leave the lock with a child that has been forked and has not yet started.
				_ = platform.Unlock(file)
				_ = file.Close()
			}, nil
		case !errors.Is(err, platform.ErrLocked):
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", file.Name(), err), file.Close())
		case !queue:
			return nil, errors.Join(busy(env), file.Close())
		}
		select {
		case <-time.After(lockPoll):
		case <-ctx.Done():
			return nil, errors.Join(context.Cause(ctx), file.Close())
		}
	}
}

func describeRun(env *runtime.Env) string {
	text := fmt.Sprintf("process %d, since %s", os.Getpid(), time.Now().Format(time.DateTime))
	if env.JID != "" {
		text = fmt.Sprintf("job %.20s, %s", env.JID, text)
	}
	return text
}

// holder describes the run that has the lock, or returns "" if there is none.
func holder(env *runtime.Env) string {
	data, _ := os.ReadFile(lockPath(env)) // no file, no run
	text := strings.TrimSpace(string(data))
	var pid int
	if _, after, ok := strings.Cut(text, "process "); ok {
		if _, err := fmt.Sscan(strings.Replace(after, ",", " ", 1), &pid); err == nil && platform.Alive(pid) {
			return text
		}
	}
	return ""
}

func busy(env *runtime.Env) error {
	who := holder(env)
	if who != "" {
		who = " (" + who + ")"
	}
	return fmt.Errorf("another state run is running%s; pass queue=True to wait for it", who)
}
