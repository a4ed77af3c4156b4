// Package minion is the agent: it keeps a connection to the master, runs each job at most once, and delivers what it
// sends through an outbox.
package minion

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/outbox"
)

// When the minion is asked to stop, running jobs get stopTime to end, and then cancelTime to heed their cancellation.
const stopTime, cancelTime = 20 * time.Second, 3 * time.Second

// Run is a minion's daemon. It returns once the context has ended and the running jobs have too.
func Run(ctx context.Context, cfg *config.Minion, log *slog.Logger) (err error) {
	host, err := NewHost(cfg, log)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cfg.DataDir, 0o700); err != nil {
		return err
	}
	ledger, err := outbox.Open(filepath.Join(cfg.DataDir, "minion.db"), runningBucket, doneBucket, journalBucket, placesBucket)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ledger.Close()) }()
	box, err := outbox.New(ledger)
	if err != nil {
		return err
	}
	listener, err := listen(cfg)
	if err != nil {
		return err
	}
	defer listener.Close()

	// The connection outlives ctx, so that the jobs which end during the stop can still fetch files and answer.
	lifetime, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	group, lifetime := errgroup.WithContext(lifetime)
	jobs := newRunner(lifetime, host, ledger, box)
	watch, err := newWatcher(jobs)
	if err != nil {
		return err
	}
	host.Jobs = watch
	var link *uplink
	if cfg.MasterType != "disable" {
		if link, err = connect(host, watch); err != nil {
			return err
		}
		defer link.client.Close()
	}
	if err := jobs.recover(); err != nil {
		return err
	}
	watch.begin()
	if link == nil {
		go watch.alone(lifetime)
	} else {
		group.Go(func() error { return link.keepUp(lifetime) })
		group.Go(func() error { return box.Deliver(lifetime, func(b wire.Batch) error { return link.send(lifetime, b) }) })
	}
	go serveCalls(lifetime, listener, jobs)
	select {
	case <-ctx.Done():
	case <-lifetime.Done():
	}
	jobs.stop(stopTime, cancelTime)
	watch.wait(cancelTime)
	for waited := 0; link != nil && link.client.Address() != "" && !box.Empty() && waited < 100; waited++ {
		time.Sleep(10 * time.Millisecond) // what is still there after a second is delivered by the next start
	}
	end()
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// connect gives a host its master, and begins to look for it.
func connect(host *modules.Host, jobs *watcher) (*uplink, error) {
	options, err := clientOptions(host.Config)
	if err != nil {
		return nil, err
	}
	link := &uplink{host: host, jobs: jobs, connected: make(chan struct{}, 1), behind: make(chan struct{}, 1)}
	attach(host, func() (*bus.Client, error) { return link.client, nil })
	host.Send = func(_ context.Context, item wire.Item) error {
		if err := checkItem(host.Config.ID, item); err != nil {
			return err
		}
		if err := jobs.outbox.Add(item, nil); err != nil {
			return err
		}
		return jobs.ledger.Flush()
	}
	options.OnJobs, options.OnState = link.pushed, link.stateChanged
	link.client = bus.Keep(options)
	return link, nil
}

func startEvents(cfg *config.Minion) []wire.Item {
	data := value.Box{V: "Minion " + cfg.ID + " started at " + time.Now().Format(time.ANSIC)}
	events := []wire.Item{{Event: &wire.Event{Tag: "salt/minion/" + cfg.ID + "/start", Data: data}}}
	if cfg.LegacyStart {
		events = append(events, wire.Item{Event: &wire.Event{Tag: "minion_start", Data: data}})
	}
	return events
}
