// Package clients serves Salt's own clients on the master's machine: the event sockets in sock_dir, and the commands that
// LocalClient, RunnerClient and WheelClient send in clear text.
//
// Like the HTTP API, it reaches the services over the bus. So it works on any member, and its readers outlast a term.
package clients

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// stopTimeout bounds how long Close waits for the service's goroutines.
const stopTimeout = 3 * time.Second

// Service serves Salt's clients for as long as the master's process runs.
type Service struct {
	config *config.Master
	log    *slog.Logger
	// unavailable, if set, is why the service could not start.
	unavailable error

	client  *client.Client
	tasks   *tasks.Group
	stop    context.CancelFunc
	key     string
	sockets *sockets
	cache   *jobCache
	// pushed holds the events that wait for their commit.
	pushed chan wire.Event
	// readers has a key for each *reader.
	readers sync.Map
	// private guards each reader's private jobs. It is held while such a job is started, so that no reader passes the
	// job's returns before it knows that they are its own.
	private sync.Mutex
}

// New opens the sockets and writes the key. If it cannot, it logs why and gives that answer to each command: minions
// are served all the same.
func New(cfg *config.Master, log *slog.Logger) *Service {
	s := &Service{config: cfg, log: log, key: rand.Text(), pushed: make(chan wire.Event, maxBatch)}
	if err := s.start(); err != nil {
		log.Error("Salt's clients are not served", "cause", err)
		s.unavailable = fmt.Errorf("Salt's clients are not served: %w", err)
	}
	return s
}

func (s *Service) start() (err error) {
	options, err := bus.CommandOptions(s.config.LocalAddress(), s.config.DataDir)
	if err != nil {
		return err
	}
	cacheDir := s.config.SaltDir("cachedir")
	if s.cache, err = newJobCache(filepath.Join(cacheDir, "jobs"), s.config.Opts.Str("hash_type")); err != nil {
		return err
	}
	// The sockets come before the key, which must stay as it is if another master runs.
	if s.sockets, err = openSockets(s.config.SaltDir("sock_dir")); err != nil {
		return err
	}
	if err := s.writeKey(cacheDir); err != nil {
		s.sockets.close()
		return err
	}
	s.client = &client.Client{Client: bus.Keep(options), Config: s.config}
	ctx, stop := context.WithCancel(context.Background())
	s.tasks, s.stop = tasks.NewGroup(ctx), stop
	s.spawn("accept readers", func() { s.accept(s.sockets.readers, s.addReader) })
	s.spawn("accept senders", func() { s.accept(s.sockets.senders, s.addSender) })
	s.spawn("accept syndics", func() { s.accept(s.sockets.publisher, hangUp) })
	s.spawn("commit events", s.commitPushed)
	s.tasks.Every("job cache", cacheRetention/4, func() { s.cache.removeOlder(time.Now().Add(-cacheRetention)) })
	return nil
}

// Close ends all connections and removes the sockets.
func (s *Service) Close() {
	if s.unavailable != nil {
		return
	}
	s.stop()
	s.sockets.close()
	s.tasks.Wait(stopTimeout)
	s.client.Close()
}

func (s *Service) spawn(name string, work func()) {
	s.tasks.Go(name, func() { _ = panics.Contain(work) }) // a panic is logged
}

// writeKey saves the key under each name that a client may look for: it goes by who runs it, and by the option user.
func (s *Service) writeKey(dir string) error {
	names := map[string]bool{"root": true}
	if name := s.config.Opts.Str("user"); name != "" {
		names[name] = true
	}
	if current, err := user.Current(); err == nil {
		names[current.Username] = true
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name := range names {
		path := filepath.Join(dir, "."+filepath.Base(name)+"_key")
		// A new file takes over no owner, access list or link from the old one.
		if err := os.Remove(path); err != nil && !safefile.Missing(err) {
			return err
		}
		if err := safefile.Write(path, []byte(s.key), safefile.Attrs{Mode: safefile.Bits(0o400)}); err != nil {
			return err
		}
	}
	return nil
}
