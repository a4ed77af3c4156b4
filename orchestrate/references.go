package orchestrate

import (
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// referenceBytes is the size above which a step's result refers to a return, and does not repeat it.
	referenceBytes = 1024
	// A return is at most at changes.ret.MINION of a step, and a step's changes at data.MASTER.STEP.changes of a run's result.
	returnDepth, changesDepth = 2, 4
)

// referable holds large returns of a step's jobs, by their values.
type referable map[any]record.Reference

// mayRefer reports whether a value is of a type that can be large, and that can be the key of a map.
func mayRefer(v any) bool {
	switch v.(type) {
	case string, *value.Text, *value.List, *value.Dict:
		return true
	}
	return false
}

// add takes a verdict of a job that is kept for as long as the run is.
func (r *referable) add(kind wire.Kind, ret *store.StoredReturn) {
	v, reference := ret.Value.V, record.Reference{JID: ret.JID, Minion: ret.Minion, Seq: ret.Seq}
	if packed, ok := v.(*value.Dict); ok && kind == wire.State {
		reference.Key = "changes"
		v = packed.Get(reference.Key)
	}
	if ret.Seq == 0 || ret.Verdict != wire.Returned || !mayRefer(v) || value.Weight(v, referenceBytes) <= referenceBytes {
		return
	}
	if *r == nil {
		*r = referable{}
	}
	(*r)[v] = reference
}

// within returns the references that can stand for parts of a step's changes.
func (r referable) within(changes *value.Dict) []record.Reference {
	if len(r) == 0 {
		return nil
	}
	return record.FindReferences(changes, returnDepth, func(v any) []record.Reference {
		if !mayRefer(v) {
			return nil
		}
		if reference, ok := r[v]; ok {
			return []record.Reference{reference}
		}
		return nil
	})
}

// References returns the references of the run's steps, as they lie in the result that Report has given.
func (m *Machine) References(report any) []record.Reference {
	byChanges := map[*value.Dict][]record.Reference{}
	for _, step := range m.steps {
		if step != nil && step.References != nil {
			byChanges[step.Result.Changes] = step.References
		}
	}
	if len(byChanges) == 0 {
		return nil
	}
	return record.FindReferences(report, changesDepth, func(v any) []record.Reference {
		changes, _ := v.(*value.Dict)
		return byChanges[changes]
	})
}
