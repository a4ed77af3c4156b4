package keys

import (
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// AnnouncePresence sends Salt's presence events, for as long as the master leads.
func (s *Service) AnnouncePresence(interval time.Duration, connected func(state *store.State, id string) bool) {
	var before []string
	s.tasks.Every("presence", interval, func() {
		s.store.Go(func(tx *store.Tx) {
			present := slices.DeleteFunc(tx.Keys.Keys(), func(id string) bool { return !connected(tx.State, id) })
			if !slices.Equal(present, before) {
				change := value.NewDict("new", without(present, before), "lost", without(before, present))
				tx.Append(record.Cause{}, &record.Event{Name: "salt/presence/change", Fields: change})
			}
			tx.Append(record.Cause{}, &record.Event{Name: "salt/presence/present", Fields: value.NewDict("present", present)})
			before = present
		})
	})
}

func without(ids, sorted []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := slices.BinarySearch(sorted, id)
		return found
	})
}
