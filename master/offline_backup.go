package master

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/backup"
	"github.com/natronhq/natron/master/cluster"
)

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
		log = nil
		if err := st.Save(); err != nil {
			return err
		}
	}
	return backup.Write(ctx, w, cfg.DataDir, st, log)
}
