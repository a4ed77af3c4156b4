package runtime

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2/maybe"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// Mine keeps the data that minions share.
type Mine interface {
	// Get answers with the rights of the reader's id.
	Get(ctx context.Context, reader *Env, query MineQuery) (*value.Dict, error)
	// Put returns once this minion's change is stored.
	Put(ctx context.Context, change record.Mine) error
}

// MineQuery asks for some entries of some minions.
type MineQuery struct {
	Target     value.Box
	TargetType string
	Names      []string
	// ByName asks for a result by name and then by minion.
	ByName, ExcludeReader bool
}

// Add puts one minion's entry into a result.
func (q MineQuery) Add(result *value.Dict, minion, name string, entry record.MineEntry) {
	if q.ByName {
		if !result.Has(name) {
			result.Set(name, value.NewDict())
		}
		result = result.Dict(name)
	}
	result.Set(minion, entry.Value.V)
}

// The requests that reach a master's mine.
const (
	MineGetMethod wire.Method[MineQuery, *value.Dict]    = "mine.get"
	MinePutMethod wire.Method[record.Mine, wire.Nothing] = "mine.put"
)

// RemoteMine is the mine of the master that the function returns.
type RemoteMine func() (*bus.Client, error)

// Get asks the master.
func (r RemoteMine) Get(ctx context.Context, _ *Env, query MineQuery) (*value.Dict, error) {
	return AskMaster(ctx, r, MineGetMethod, query)
}

// Put tells the master.
func (r RemoteMine) Put(ctx context.Context, change record.Mine) error {
	_, err := AskMaster(ctx, r, MinePutMethod, change)
	return err
}

// ownMine is a masterless minion's: a file of its own entries.
type ownMine struct {
	host *Host
	mu   sync.Mutex
}

func (m *ownMine) path() string { return filepath.Join(m.host.Config.DataDir, "mine") }

func (m *ownMine) read() (entries map[string]record.MineEntry, err error) {
	data, err := os.ReadFile(m.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = wire.Decoding.Unmarshal(data, &entries)
	}
	return entries, err
}

func (m *ownMine) Get(ctx context.Context, reader *Env, query MineQuery) (*value.Dict, error) {
	result := value.NewDict()
	matched, err := Matcher{Kind: query.TargetType}.Matches(ctx, reader, query.Target.V, ":")
	if !matched || query.ExcludeReader {
		return result, err
	}
	entries, err := m.read()
	for _, name := range query.Names {
		if entry, ok := entries[name]; ok {
			query.Add(result, m.host.Config.ID, name, entry)
		}
	}
	return result, err
}

func (m *ownMine) Put(_ context.Context, change record.Mine) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries, err := m.read()
	if err != nil && !change.Clear {
		return err
	}
	data, err := wire.Encoding.Marshal(change.Apply(entries))
	if err := errors.Join(err, os.MkdirAll(m.host.Config.DataDir, 0o700)); err != nil {
		return err
	}
	return maybe.WriteFile(m.path(), data, 0o600)
}
