package backup

import (
	"maps"
	"slices"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// keyChange is a record of a minion's key, at a position of the log.
type keyChange struct {
	position uint64
	key      *record.Key
}

func (b *reader) noteKeys(records []*record.Record) {
	for _, r := range records {
		if key, ok := r.Body.(*record.Key); ok {
			b.keyChanges = append(b.keyChanges, keyChange{b.position, key})
		}
	}
}

// accepted follows verify, and returns the ids of the minions that are accepted at the backup's end.
func (b *reader) accepted() ([]string, error) {
	ids := map[string]bool{}
	if b.checkpointAt > 0 { // else the whole log is there, and the checkpoint may be damaged
		file := b.files[store.CheckpointFile]
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if ids, err = store.AcceptedIn(file, info.Size()); err != nil {
			return nil, err
		}
	}
	for _, change := range b.keyChanges {
		switch {
		case change.position <= b.checkpointAt:
		case change.key.State == record.Accepted:
			ids[change.key.ID] = true
		default:
			delete(ids, change.key.ID)
		}
	}
	return slices.Sorted(maps.Keys(ids)), nil
}
