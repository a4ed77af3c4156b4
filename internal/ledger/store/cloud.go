package store

import (
	"iter"
	"sync"

	"github.com/natronhq/natron/internal/ledger/record"
)

// CloudTables hold cloud machines by name. Rows are never changed in place.
type CloudTables struct {
	// BusyMachines are being created or destroyed.
	BusyMachines Live[record.Machine]
	// IdleMachines are the others. One expires only if nothing of it is left, at its provider or among the keys.
	IdleMachines Archive[record.Machine]

	// machinesByRun is nil until it is first needed, since making it reads every machine. Readers take turns at that.
	machinesByRun   machinesByRun
	machinesByRunMu sync.Mutex
}

// machinesByRun holds the names of machines by the runs among their callers.
type machinesByRun map[string]map[string]bool

func (x machinesByRun) add(m *record.Machine) {
	for _, run := range m.Callers.Runs {
		if x[run] == nil {
			x[run] = map[string]bool{}
		}
		x[run][m.Name] = true
	}
}

// remove takes a machine that may be nil.
func (x machinesByRun) remove(m *record.Machine) {
	if m == nil {
		return
	}
	for _, run := range m.Callers.Runs {
		delete(x[run], m.Name)
		if len(x[run]) == 0 {
			delete(x, run)
		}
	}
}

// MachinesOfRun returns, in no order, the machines whose creation a run has begun or joined.
func (t *CloudTables) MachinesOfRun(jid string) (machines []*record.Machine) {
	t.machinesByRunMu.Lock()
	defer t.machinesByRunMu.Unlock()
	if t.machinesByRun == nil {
		byRun := machinesByRun{}
		for _, table := range []iter.Seq2[string, *record.Machine]{t.BusyMachines.All(), t.IdleMachines.Scan("", false)} {
			for _, m := range table {
				byRun.add(m)
			}
		}
		t.machinesByRun = byRun
	}
	for name := range t.machinesByRun[jid] {
		machines = append(machines, t.Machine(name))
	}
	return machines
}

func (t *CloudTables) tables() map[string]table {
	return map[string]table{"machines": &t.BusyMachines, "machines.idle": &t.IdleMachines}
}

// Machine returns the last record of a machine, or nil.
func (t *CloudTables) Machine(name string) *record.Machine {
	if busy := t.BusyMachines.Get(name); busy != nil {
		return busy
	}
	return t.IdleMachines.Get(name)
}

func (s *State) foldCloud(r *record.Record) {
	switch body := r.Body.(type) {
	case *record.Machine:
		if s.machinesByRun != nil {
			s.machinesByRun.remove(s.Machine(body.Name))
			s.machinesByRun.add(body)
		}
		s.BusyMachines.set(body.Name, body, body.Ended == 0)
		if body.Ended != 0 {
			s.IdleMachines.put(body.Name, body)
		} else if s.IdleMachines.Get(body.Name) != nil {
			s.IdleMachines.delete(body.Name)
		}
	case *record.Expire:
		deleted := 0
		for name, machine := range s.IdleMachines.Scan("", false) {
			holdsKey := machine.Public != "" && s.Accepted(machine.Minion) == machine.Public
			if machine.Gone() && machine.Ended < body.Before && !holdsKey {
				s.IdleMachines.delete(name)
				s.machinesByRun.remove(machine)
				deleted++
				if deleted == sweepRows {
					return
				}
			}
		}
	}
}
