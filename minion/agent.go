// Package minion is the agent: it keeps a connection to each master, runs each job at most once, and delivers what it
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

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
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
	db, err := awaitDB(ctx, filepath.Join(cfg.DataDir, "minion.db"), log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	box, err := outbox.New(db)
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
	jobs := newRunner(lifetime, host, db, box)
	d, err := newDaemon(jobs)
	if err != nil {
		return err
	}
	host.Jobs = d
	var links *masters
	if cfg.MasterType != "disable" {
		if links, err = newMasters(lifetime, group, d); err != nil {
			return err
		}
		defer links.conns.Close()
	}
	if err := jobs.recover(); err != nil {
		return err
	}
	d.begin()
	if links == nil {
		go d.alone(lifetime)
	} else {
		links.begin()
	}
	go host.Vault.Renew(lifetime, log)
	go serveCalls(lifetime, listener, jobs)
	select {
	case <-ctx.Done():
	case <-lifetime.Done():
	case <-db.Failed(): // Close returns the cause
		log.Error("minion.db is damaged, so the minion stops; its next start repairs what it can")
	}
	jobs.stop(stopTime, cancelTime)
	d.wait(cancelTime)
	for waited := 0; box.Busy() && waited < 100; waited++ {
		time.Sleep(10 * time.Millisecond) // what is still there after a second is delivered by the next start
	}
	end()
	if links != nil {
		links.end()
	}
	if err := group.Wait(); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func startEvents(cfg *config.Minion) []wire.Item {
	data := value.Box{V: "Minion " + cfg.ID + " started at " + time.Now().Format(time.ANSIC)}
	events := []wire.Item{{Event: &wire.Event{Tag: "salt/minion/" + cfg.ID + "/start", Data: data}}}
	if cfg.LegacyStart {
		events = append(events, wire.Item{Event: &wire.Event{Tag: "minion_start", Data: data}})
	}
	return events
}
