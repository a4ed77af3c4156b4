package master

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

// refreshPatience bounds how long a new leader waits for refresh, which may have to ask a git server.
const refreshPatience = 3 * time.Second

// refreshMark names the file that holds the seq of the last record.Refresh of a function that this machine has followed.
func (m *master) refreshMark(fun string) string {
	return filepath.Join(m.Config.DataDir, "refreshed", fun)
}

func (m *master) markRefreshed(fun string, seq uint64) error {
	path := m.refreshMark(fun)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, strconv.AppendUint(nil, seq, 10), 0o600))
}

// refreshed records that the leader has called a function that every master needs to call.
func (m *master) refreshed(call wire.Call) error {
	seq, err := store.Decide(m.Store, func(tx *store.Tx) (uint64, error) {
		return tx.Append(record.Cause{}, &record.Refresh{Call: call}).Seq, nil
	})
	if err != nil {
		return err
	}
	return m.markRefreshed(call.Fun, seq)
}

// refresh makes the calls that this machine has missed as a follower, or because it was down or restored.
func (m *master) refresh() {
	m.refreshing.Lock()
	defer m.refreshing.Unlock()
	var all []store.Refresh
	_ = m.Store.View(func(s *store.State) { // it fails only once the term is over
		for _, row := range s.Refreshes.All() {
			all = append(all, *row)
		}
	})
	slices.SortFunc(all, func(a, b store.Refresh) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, row := range all {
		if mark, _ := os.ReadFile(m.refreshMark(row.Call.Fun)); string(mark) == strconv.FormatUint(row.Seq, 10) {
			continue
		}
		f, err := m.Functions[wire.Runner].Find(row.Call.Fun)
		if err == nil {
			_, err = f.Call(m.ctx, &runners.Env{Master: m.Master}, row.Call.Arguments())
		}
		if err == nil {
			err = m.markRefreshed(row.Call.Fun, row.Seq)
		}
		if err != nil && m.ctx.Err() == nil {
			m.options.Log.Error("this master cannot repeat a call of the leader", "fun", row.Call.Fun, "cause", err)
		}
	}
}

func (m *master) awaitRefresh() {
	done := make(chan struct{})
	go func() {
		defer close(done)
		m.refresh()
	}()
	select {
	case <-done:
	case <-time.After(refreshPatience):
	}
}
