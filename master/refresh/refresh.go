// Package refresh has every master of a cluster make the calls, such as fileserver.update, that the leader has made for its own machine.
package refresh

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// awaitTimeout bounds how long a new leader waits for the calls, which may have to ask a git server.
const awaitTimeout = 3 * time.Second

// Service repeats the calls on this machine.
type Service struct {
	dataDir   string
	store     *store.Store
	functions *runners.Master
	tasks     *tasks.Group
	log       *slog.Logger
	// mu lets one goroutine at a time repeat calls.
	mu sync.Mutex
}

// New returns the service for one term.
func New(dataDir string, st *store.Store, functions *runners.Master, group *tasks.Group, log *slog.Logger) *Service {
	return &Service{dataDir: dataDir, store: st, functions: functions, tasks: group, log: log}
}

// markPath names the file that holds the seq of the last record.Refresh of a function that this machine has followed.
func (s *Service) markPath(fun string) string {
	return filepath.Join(s.dataDir, "refreshed", fun)
}

func (s *Service) markRefreshed(fun string, seq uint64) error {
	path := s.markPath(fun)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, strconv.AppendUint(nil, seq, 10), 0o600))
}

// Record records that the leader has called a function that every master needs to call.
func (s *Service) Record(call wire.Call) error {
	seq, err := store.Decide(s.store, func(tx *store.Tx) (uint64, error) {
		return tx.Append(record.Cause{}, &record.Refresh{Call: call}).Seq, nil
	})
	if err != nil {
		return err
	}
	return s.markRefreshed(call.Fun, seq)
}

// repeatMissed makes the calls that this machine has missed as a follower, or because it was down or restored.
func (s *Service) repeatMissed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []store.Refresh
	_ = s.store.View(func(state *store.State) { // it fails only once the term is over
		for _, row := range state.Refreshes.All() {
			all = append(all, *row)
		}
	})
	slices.SortFunc(all, func(a, b store.Refresh) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, row := range all {
		if mark, _ := os.ReadFile(s.markPath(row.Call.Fun)); string(mark) == strconv.FormatUint(row.Seq, 10) {
			continue
		}
		f, err := s.functions.Functions[wire.Runner].Find(row.Call.Fun)
		if err == nil {
			_, err = f.Call(s.tasks.Context(), &runners.Env{Master: s.functions}, row.Call.Arguments())
		}
		if err == nil {
			err = s.markRefreshed(row.Call.Fun, row.Seq)
		}
		if err != nil && s.tasks.Context().Err() == nil {
			s.log.Error("this master cannot repeat a call of the leader", "fun", row.Call.Fun, "cause", err)
		}
	}
}

// Start repeats the missed calls in the background.
func (s *Service) Start() { s.tasks.Go("refresh", s.repeatMissed) }

// Await repeats the missed calls, and waits for that for a short time.
func (s *Service) Await() {
	done := make(chan struct{})
	s.tasks.Go("refresh", func() {
		defer close(done)
		s.repeatMissed()
	})
	select {
	case <-done:
	case <-time.After(awaitTimeout):
	}
}
