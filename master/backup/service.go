package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/disk"
)

// Service writes backups of a running master, and copies of its checkpoint for other members.
type Service struct {
	dataDir string
	store   *store.Store
	bus     *bus.Server
	log     *bus.Log
}

// NewService returns the service for one term.
func NewService(dataDir string, st *store.Store, server *bus.Server, log *bus.Log) *Service {
	return &Service{dataDir: dataDir, store: st, bus: server, log: log}
}

// WriteCheckpoint writes a copy of the checkpoint.
func (s *Service) WriteCheckpoint(_ context.Context, _ wire.Piece, w io.Writer) error {
	if err := roomForCopy(s.dataDir); err != nil {
		return err
	}
	checkpoint, err := s.store.Copy()
	if err != nil {
		return err
	}
	defer checkpoint.Close()
	_, err = io.Copy(w, checkpoint)
	return err
}

// roomForCopy keeps a copy of the checkpoint from filling the disk.
func roomForCopy(dir string) error {
	info, err := os.Stat(filepath.Join(dir, store.CheckpointFile))
	if err != nil {
		return err
	}
	if d := disk.Of(dir); d.Size > 0 && d.Free < uint64(info.Size())+d.Reserve()/4 {
		return fmt.Errorf("the disk of %s has too little room for a temporary copy of the checkpoint (%d MiB)", dir, info.Size()>>20)
	}
	return nil
}

// WriteBackup writes a backup that holds all that was acknowledged before it began.
func (s *Service) WriteBackup(ctx context.Context, piece wire.Piece, w io.Writer) error {
	if err := roomForCopy(s.dataDir); err != nil {
		return err
	}
	status, log := s.bus.Status(), s.log
	if status.Problem == "" {
		if err := s.bus.CatchUp(ctx); err != nil {
			return fmt.Errorf("%v; try again", err) //nolint:errorlint // a transfer cannot be repeated
		}
	} else if !piece.Leaderless {
		return fmt.Errorf("%s; --leaderless backs up what this member has", status.Problem)
	} else if err := s.awaitHeld(ctx); err != nil {
		return err
	}
	if piece.StateOnly {
		log = nil
		for folded := s.store.Latest(); s.store.Saved().Seq < folded; {
			if err := clock.Sleep(ctx, 50*time.Millisecond); err != nil {
				return err
			}
		}
	}
	return Write(ctx, w, s.dataDir, s.store, log)
}

// awaitHeld waits until every frame that this member can read by itself is folded.
func (s *Service) awaitHeld(ctx context.Context) error {
	for {
		at := s.store.Folded().Log
		if _, _, _, err := s.log.Read(ctx, at+1, s.log.Held(ctx, at)); errors.Is(err, io.EOF) {
			return nil
		}
		if err := clock.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}
