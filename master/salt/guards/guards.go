// Package guards protects Salt's own minions, which know no marks, from event text, and masks their secrets.
package guards

import (
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/wire"
)

// Check refuses a job in which a Salt minion among its targets could read event text as more than data.
func Check(state *store.State, job *record.Job) error {
	call := job.Spec.Call
	if !hasEvent(value.Tuple{call.Args, call.Kwargs}) {
		return nil
	}
	judged := map[shells]*judge{}
	for _, id := range job.Minions {
		if !wire.IsSaltKey(state.Accepted(id)) {
			continue
		}
		var err error
		kind := shellsOf(state.Describe(id).Grains)
		if judged[kind] == nil {
			judged[kind] = &judge{shells: kind, inspected: job.Spec.Inspection != nil}
			err = judged[kind].job(call)
		}
		if err == nil && job.Spec.Inspection != nil {
			err = inspectionOf(job.Spec.Inspection, id)
		}
		if err == nil {
			err = judged[kind].replacesPillar(state.Describe(id).Pillar)
		}
		if err != nil {
			return fmt.Errorf("%s is not sent to %s, which runs Salt's minion: %w", call.Fun, id, err)
		}
	}
	return nil
}

// inspectionOf returns the Inspector's refusal of a minion, if any.
func inspectionOf(inspection *wire.Inspection, id string) error {
	err, done := inspection.Results[id]
	if !done {
		err = errNotRendered
	}
	if err != nil {
		return fmt.Errorf("the inline pillar has event text that is not a plain word, and %w", err)
	}
	return nil
}

// shells are those that may read a minion's command lines.
type shells struct{ posix, windows bool }

// shellsOf returns a minion's shells, and both kinds while its grains are not known.
func shellsOf(grains *value.Dict) shells {
	kernel := grains.Str("kernel")
	return shells{posix: kernel != "Windows", windows: kernel == "Windows" || kernel == ""}
}

// judge reads one job as a minion with some shells would.
type judge struct {
	shells
	// inspected is set if the Inspector has judged the job's inline pillar by the SLS files that get it.
	inspected bool
	// inherited is set once a state of high data has shared its arguments with another.
	inherited bool
	// inline collects the job's inline pillar.
	inline []*value.Dict
}

// replacesPillar refuses inline pillar in which an event has named a key of a minion's compiled pillar.
func (j *judge) replacesPillar(compiled *value.Dict) error {
	for _, inline := range j.inline {
		against := compiled
		if compiled == nil { // the minion may have one from Salt's master, with any key at its top
			against = value.NewDict()
			for key := range inline.All() {
				against.Set(key, nil)
			}
		}
		if err := eventargs.CheckPillar(against, inline, true); err != nil {
			return err
		}
	}
	return nil
}
