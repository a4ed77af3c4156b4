package store

import (
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
)

func TestOnlyMachinesOfWhichNothingIsLeftExpire(t *testing.T) {
	s := replayed(t, t.TempDir(), &sliceLog{})
	commitNow(t, s,
		&record.Machine{Name: "live", Phase: record.MachineRequested},
		&record.Machine{Name: "up", Phase: record.MachineAnswering, NodeID: "1", Ended: 1},
		&record.Machine{Name: "unsure", Phase: record.MachineRequested, Sends: 1, Ended: 1},
		&record.Machine{Name: "refused", Phase: record.MachineRequested, Ended: 1},
		&record.Machine{Name: "destroyed", Phase: record.MachineDestroyed, NodeID: "2", Ended: 1},
		&record.Machine{Name: "recent", Phase: record.MachineDestroyed, NodeID: "3", Ended: 9},
		&record.Key{ID: "keyed", Public: "k", State: record.Accepted},
		&record.Machine{Name: "keyed", Phase: record.MachineRequested, Minion: "keyed", Public: "k", Ended: 1},
		&record.Expire{Before: 5},
	)
	left := s.state.BusyMachines.Keys()
	for name := range s.state.IdleMachines.Scan("", false) {
		left = append(left, name)
	}
	if want := []string{"live", "keyed", "recent", "unsure", "up"}; !slices.Equal(left, want) {
		t.Errorf("the machines left are %v, want %v", left, want)
	}
}
