package master

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/backup"
	"github.com/natronhq/natron/master/cluster"
	"github.com/natronhq/natron/minion/modules"
)

// wireUpkeep answers the requests about the master itself, which need no leader.
func (m *master) wireUpkeep() error {
	bus.Handle(m.bus, wire.Status, bus.Commands|bus.Always, func(ctx context.Context, _ bus.Peer, _ wire.Nothing) (wire.ClusterStatus, error) {
		status := m.bus.Status()
		if full := m.Store.Full(); full != nil && status.Problem == "" {
			status.Problem = full.Error()
		}
		status.Warnings = append(status.Warnings, m.subscriberWarnings(ctx)...)
		status.Warnings = append(status.Warnings, m.damageWarnings(ctx)...)
		status.Warnings = append(status.Warnings, m.clockWarnings()...)
		return status, nil
	})
	bus.Handle(m.bus, wire.Backup, bus.Commands|bus.Always, sending(m.backUp))
	bus.Handle(m.bus, wire.Checkpoint, bus.Members|bus.Always, sending(func(_ context.Context, _ wire.Piece, w io.Writer) error {
		if err := roomForCopy(m.Config.DataDir); err != nil {
			return err
		}
		checkpoint, err := m.Store.Copy()
		if err != nil {
			return err
		}
		defer checkpoint.Close()
		_, err = io.Copy(w, checkpoint)
		return err
	}))
	return nil
}

// roomForCopy keeps a copy of the checkpoint from filling the disk.
func roomForCopy(dir string) error {
	info, err := os.Stat(filepath.Join(dir, store.CheckpointFile))
	if err != nil {
		return err
	}
	if d := diskOf(dir); d.size > 0 && d.free < uint64(info.Size())+d.reserve()/4 {
		return fmt.Errorf("the disk of %s has too little room for a passing copy of the checkpoint (%d MiB)", dir, info.Size()>>20)
	}
	return nil
}

// backUp writes a backup that holds all that was acknowledged before it began.
func (m *master) backUp(ctx context.Context, piece wire.Piece, w io.Writer) error {
	if err := roomForCopy(m.Config.DataDir); err != nil {
		return err
	}
	status, log := m.bus.Status(), m.log
	if status.Problem == "" {
		if err := m.bus.CatchUp(ctx); err != nil {
			return fmt.Errorf("%v; try again", err) //nolint:errorlint // a transfer cannot be repeated
		}
	} else if !piece.Leaderless {
		return fmt.Errorf("%s; --leaderless backs up what this member has", status.Problem)
	} else if err := m.awaitHeld(ctx); err != nil {
		return err
	}
	if piece.StateOnly {
		log = nil
		for folded := m.Store.Latest(); m.Store.Saved().Seq < folded; {
			if err := modules.Sleep(ctx, 50*time.Millisecond); err != nil {
				return err
			}
		}
	}
	return backup.Write(ctx, w, m.Config.DataDir, m.Store, log)
}

// awaitHeld waits until every frame that this member can read by itself is folded.
func (m *master) awaitHeld(ctx context.Context) error {
	for {
		at := m.Store.Folded().Log
		if _, _, _, err := m.log.Read(ctx, at+1, m.log.Held(ctx, at)); errors.Is(err, io.EOF) {
			return nil
		}
		if err := modules.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// BackUpStopped writes a backup of a master that is not running.
func BackUpStopped(ctx context.Context, cfg *config.Master, kind wire.Piece, w io.Writer) (err error) {
	member, err := cluster.Of(cfg)
	switch {
	case err != nil:
		return err
	case !bus.HasLog(cfg.DataDir):
		return fmt.Errorf("there is nothing to back up: no master has ever started with the configuration in %s", cfg.Dir)
	case member != nil && !(kind.StateOnly && kind.Leaderless):
		return errors.New("a member that is stopped cannot read the cluster's log; start it, or back up what it had with --leaderless --state-only")
	}
	st, err := store.Open(cfg.DataDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	if member != nil {
		return backup.Write(ctx, w, cfg.DataDir, st, nil)
	}
	server, err := bus.Listen(bus.ServerOptions{Dir: cfg.DataDir, Offline: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer server.Close()
	log, err := server.OpenLog(ctx)
	if err != nil {
		return err
	}
	st.Attach(log)
	if err := st.Replay(ctx, nil); err != nil {
		return err
	}
	if kind.StateOnly {
		if log, err = nil, st.Save(); err != nil {
			return err
		}
	}
	return backup.Write(ctx, w, cfg.DataDir, st, log)
}

// holdRestored pauses the runs of a restored backup and gives up its open jobs. The reactor holds its reactions.
func (m *master) holdRestored(tx *store.Tx) {
	const why = "it was open in a backup that has been restored"
	handedOver, open := map[string]bool{}, 0
	for _, jid := range tx.Runs.Keys() {
		run := tx.Runs.Get(jid)
		if handedOver[run.Job] = true; !run.Paused {
			tx.Append(run.Effect, &record.Steer{JID: jid, Verb: record.Pause, User: "restore"})
		}
	}
	for _, jid := range tx.Jobs.Keys() {
		job := tx.Jobs.Get(jid)
		if handedOver[jid] {
			continue
		}
		if open++; job.Record.Spec.Kind != wire.Local {
			m.Jobs.Finish(tx, wire.NoReturn(jid, wire.Interrupted, "The job was interrupted, and may have run: "+why+"."))
			continue
		}
		for _, minion := range slices.Concat(slices.Sorted(maps.Keys(job.Turns)), job.Queue) {
			jobs.Lose(tx, job, minion, why)
		}
	}
	tx.After(func() { m.setListeners(tx.State) }) // the checkpoint has them as they were before they were suspended
	paused := tx.Runs.Keys()
	tx.Append(record.Cause{}, &record.Event{Name: "natron/restored", Fields: value.NewDict("paused", value.Strings(paused), "jobs", open)})
	if len(paused) > 0 || open > 0 {
		tx.After(func() {
			m.options.Log.Warn("work that was unfinished in the backup is held; see natron orch list", "paused", len(paused), "lost", open)
		})
	}
}
