package store

import "github.com/natronhq/natron/internal/ledger/record"

// CloudTables hold cloud machines by name. Rows are never changed in place.
type CloudTables struct {
	// BusyMachines are being created or destroyed.
	BusyMachines Live[record.Machine]
	// IdleMachines are the others. One expires only if nothing of it is left, at its provider or among the keys.
	IdleMachines Archive[record.Machine]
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
				deleted++
				if deleted == sweepRows {
					return
				}
			}
		}
	}
}
