package master

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/ledger/store"
)

// errReopen is wrapped by the error with which a master stops serving when it meets damage in its open checkpoint.
var errReopen = errors.New("the master opens it again to repair it")

// openStore opens the checkpoint, and first repairs it if it is damaged.
func (p *process) openStore(ctx context.Context) (*store.Store, error) {
	st, damage := store.Open(p.config.DataDir)
	if !errors.Is(damage, boltfile.ErrDamaged) {
		return st, damage
	}
	p.options.Log.Error("the checkpoint is damaged", "cause", damage)
	p.metrics.Repairs.Add(1)
	repair := p.repairAlone
	if p.cluster != nil {
		repair = p.moveCheckpointAside
	}
	if err := repair(ctx); err != nil {
		return nil, err
	}
	return store.Open(p.config.DataDir)
}

// moveCheckpointAside has a member fold the log again or fetch another's checkpoint. It never goes on with fewer rows than
// the others, since their records may refer to any.
func (p *process) moveCheckpointAside(context.Context) error {
	path := filepath.Join(p.config.DataDir, store.CheckpointFile)
	p.options.Log.Warn("this member gets its state from the cluster again; the damaged file can then be deleted", "file", path+".damaged")
	return os.Rename(path, path+".damaged")
}

// repairAlone rebuilds the checkpoint from the log, or else drops the damaged rows if they are of finished work.
func (p *process) repairAlone(ctx context.Context) error {
	notRebuilt := p.rebuild(ctx)
	if notRebuilt == nil {
		p.options.Log.Warn("the checkpoint is rebuilt from the log, and nothing is lost")
		return nil
	}
	if ctx.Err() != nil || lacksSpace(notRebuilt) || errors.Is(notRebuilt, boltfile.ErrHeld) {
		return notRebuilt
	}
	err := store.Salvage(p.config.DataDir)
	if errors.Is(err, boltfile.ErrDamaged) {
		return fmt.Errorf("%w; restore %s from a backup, since it cannot be rebuilt either: %w", err, p.config.DataDir, notRebuilt)
	} else if err != nil {
		return err
	}
	p.options.Log.Warn("the checkpoint cannot be rebuilt, so the master goes on with its intact rows", "cause", notRebuilt)
	return nil
}

func (p *process) rebuild(ctx context.Context) error {
	var server *bus.Server
	defer func() {
		if server != nil {
			server.Close()
		}
	}()
	return store.Rebuild(ctx, p.config.DataDir, func() (_ store.Log, err error) {
		server, err = bus.Listen(bus.ServerOptions{Dir: p.config.DataDir, Offline: true, Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			return nil, err
		}
		return server.OpenLog(ctx)
	})
}

// monitorStore logs damage as it is found, and calls stop if the checkpoint fails, until the result is called.
func (p *process) monitorStore(st *store.Store, stop context.CancelCauseFunc) (stopMonitor func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		logged := map[string]bool{}
		for {
			found := findDamage(ctx, st)
			p.metrics.Damage.Store(int64(len(found)))
			for _, text := range found {
				if !logged[text] {
					logged[text] = true
					p.options.Log.Error(text)
				}
			}
			select {
			case <-ticker.C:
			case <-st.Failed():
				stop(st.Failure())
				return
			case <-ctx.Done():
				return
			}
		}
	}()
	return cancel
}

// findDamage describes each loss of the checkpoint, and each known hole in the log.
func findDamage(ctx context.Context, st *store.Store) (found []string) {
	for _, loss := range st.Losses() {
		rows := "the row " + loss.Key + " of the table " + loss.Table + " was"
		if loss.Key == "" {
			rows = "one or more rows of the table " + loss.Table + " were"
		}
		found = append(found, rows+" damaged in "+store.CheckpointFile+", and dropped")
	}
	for _, hole := range st.Holes(ctx) {
		found = append(found, fmt.Sprintf("the log is damaged from position %d to %d, and subscribers are told of a gap", hole.From, hole.Next-1))
	}
	return found
}

// damageWarnings are for natron status.
func (t *term) damageWarnings(ctx context.Context) []string {
	const most = 10
	found := findDamage(ctx, t.store)
	if len(found) > most {
		found = append(found[:most], fmt.Sprintf("%d more places are damaged; see the master's log", len(found)-most))
	}
	for i := range found {
		found[i] += "."
	}
	return found
}
