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

func TestMachinesOfARunFollowEveryChange(t *testing.T) {
	s := replayed(t, t.TempDir(), &sliceLog{})
	machine := func(name string, ended int64, runs ...string) *record.Machine {
		return &record.Machine{Name: name, Phase: record.MachineRequested, Ended: ended, Callers: record.MachineCallers{Runs: runs}}
	}
	for i, c := range []struct {
		bodies []record.Body
		want   []string
	}{
		{[]record.Body{machine("a", 0, "run"), machine("b", 1, "other", "run"), machine("c", 0, "other")}, []string{"a", "b"}},
		{[]record.Body{machine("a", 9, "run"), machine("c", 0, "other", "run")}, []string{"a", "b", "c"}},
		{[]record.Body{machine("c", 0, "later")}, []string{"a", "b"}},
		{[]record.Body{&record.Expire{Before: 5}}, []string{"a"}},
	} {
		commitNow(t, s, c.bodies...)
		var got []string
		for _, m := range s.state.MachinesOfRun("run") {
			got = append(got, m.Name)
		}
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("after change %d: got %v, want %v", i, got, c.want)
		}
	}
}
