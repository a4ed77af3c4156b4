package orchestrate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/glob"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/requisite"
	"github.com/natronhq/natron/internal/value"
)

// wait is a salt.wait_for_event step. It listens from the moment that the step before it begins, so it cannot miss an
// event which that step causes.
type wait struct {
	Tag     string        `arg:"name,required" doc:"Glob of the events' tag."`
	IDs     []any         `arg:"id_list,required" doc:"Ids that must each be seen."`
	Field   string        `arg:"event_id" default:"id" doc:"Key of the event's data that holds the id."`
	Timeout time.Duration `arg:"timeout" default:"300" doc:"How long to wait."`
	_       fn.Ignores    `arg:"node"`
}

func isWait(step *requisite.Step) bool {
	return step.Chunk.State == "salt" && step.Chunk.Fun == "wait_for_event"
}

func waitStep(_ context.Context, _ *record.Run, w wait) (action, error) { return action{wait: &w}, nil }

// see returns the step with the ids that an event adds, or nil if it adds none.
func (w *wait) see(step *record.Step, r *record.Record, tag string) *record.Step {
	if !glob.Match(w.Tag, tag) {
		return nil
	}
	data := r.Event().Data
	found := data.Get(w.Field)
	if found == nil {
		found = data.Dict("data").Get(w.Field)
	}
	ids, isList := value.Items(found)
	if !isList {
		ids = []any{found}
	}
	before, _ := value.Items(step.Seen)
	seen := slices.Clip(before)
	for _, id := range ids {
		if value.Contains(w.IDs, id) && !value.Contains(seen, id) {
			seen = append(seen, id)
		}
	}
	if len(seen) == len(before) {
		return nil
	}
	step.Seen = value.NewList(seen...)
	return w.settle(step, r.Time)
}

// settle ends a step that has begun if it has seen every id, or its time has run out.
func (w *wait) settle(step *record.Step, now int64) *record.Step {
	seen, _ := value.Items(step.Seen)
	have := value.NewDict()
	for _, id := range seen {
		have.Set(id, true)
	}
	var missing []string
	for _, id := range w.IDs {
		if !have.Has(id) {
			missing = append(missing, value.Str(value.Mask(id)))
		}
	}
	if step.Started == 0 || missing != nil && now < step.Deadline {
		return step
	}
	result := requisite.Resultf(requisite.Succeeded, "Every event was seen.")
	if missing != nil {
		result = requisite.Resultf(requisite.Failed, "No event came from %s within %v.", strings.Join(missing, ", "), w.Timeout)
	}
	if len(seen) > 0 {
		result.Changes = value.NewDict("minions_seen", step.Seen)
	}
	return End(step, result, now)
}
