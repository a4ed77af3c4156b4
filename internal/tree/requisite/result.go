package requisite

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Status is how a step ended.
type Status string

// The statuses. They are stored.
const (
	Succeeded Status = "succeeded"
	Failed    Status = "failed"
	// WouldChange is a dry run's result where a real run would act.
	WouldChange Status = "would-change"
	// Skipped steps were not needed, which is no failure.
	Skipped Status = "skipped"
	// Blocked steps did not run because something that they need failed.
	Blocked Status = "blocked"
)

// Result is what a step did.
type Result struct {
	Status   Status        `cbor:"1,keyasint"`
	Changes  *value.Dict   `cbor:"2,keyasint,omitempty"`
	Comment  value.Box     `cbor:"3,keyasint"`
	Started  int64         `cbor:"4,keyasint,omitempty"` // Unix microseconds
	Duration time.Duration `cbor:"5,keyasint,omitempty"`
	// Extra holds further keys of Salt's result, such as "warnings" and "__jid__".
	Extra *value.Dict `cbor:"6,keyasint,omitempty"`
}

// Resultf returns a result with a comment and no changes.
func Resultf(status Status, format string, args ...any) *Result {
	return &Result{Status: status, Comment: value.Box{V: fmt.Sprintf(format, args...)}}
}

// Failed reports whether Salt's result would be false.
func (r *Result) Failed() bool { return r.Status == Failed || r.Status == Blocked }

// Changed reports whether the step changed something, or would have.
func (r *Result) Changed() bool { return r.Changes.Len() > 0 }

// Warn adds to the result's warnings.
func (r *Result) Warn(message string) {
	earlier, _ := value.Items(r.Extra.Get("warnings"))
	r.Extra = r.Extra.Clone()
	r.Extra.Set("warnings", value.NewList(append(slices.Clone(earlier), message)...))
}

// Reports tells whether a result of the step, which may be nil, is shown to the caller.
func (s *Step) Reports(r *Result) bool {
	return r != nil && s.Role != Probe && (s.Role != Listener || r.Status != Skipped)
}

// Entry returns a result of the step in Salt's shape, given its number in the run.
func (s *Step) Entry(r *Result, number int) *value.Dict {
	var file any
	if s.Chunk.Origin.SLS != "" {
		file = s.Chunk.Origin.SLS
	}
	entry := r.Dict()
	entry.Update(value.NewDict("name", s.Chunk.Name(), "__id__", s.Chunk.ID.V, "__sls__", file, "__run_num__", number))
	if s.Parallel && r.Status != Skipped && r.Status != Blocked {
		entry.Set("__parallel__", true)
	}
	return entry
}

// ResultEvent returns the event that the step's fire_event asks for, given the job, its minion or master, and the step's
// number in the run. The data is nil if there is none to send.
func (s *Step) ResultEvent(jid, sender string, r *Result, number int) (tag string, data *value.Dict) {
	label := s.Chunk.Args.Get("fire_event")
	if !value.Truth(label) || !s.Reports(r) {
		return "", nil
	}
	if label == true {
		label = s.Chunk.Name()
	}
	return "salt/state_result/" + jid + "/" + sender + "/" + value.Str(value.Mask(label)), value.NewDict("ret", s.Entry(r, number))
}

// Report returns the results in Salt's shape, and whether none failed. Steps that never ended are left out.
func (p Plan) Report(results []*Result) (report *value.Dict, ok bool) {
	report, ok = value.NewDict(), true
	for i, r := range results {
		step := &p[i]
		if !step.Reports(r) {
			continue
		}
		ok = ok && !r.Failed()
		chunk := step.Chunk
		if step.Role == Listener {
			chunk.Fun = "mod_watch"
		}
		report.Set(chunk.Key(), step.Entry(r, report.Len()))
	}
	return report, ok
}

// Dict returns the result in Salt's shape.
func (r *Result) Dict() *value.Dict {
	var result any = !r.Failed()
	if r.Status == WouldChange {
		result = nil
	}
	comment := r.Comment.V
	if comment == nil {
		comment = ""
	}
	d := value.NewDict("result", result, "changes", cmp.Or(r.Changes, value.NewDict()), "comment", comment,
		"start_time", time.UnixMicro(r.Started).Format("15:04:05.000000"),
		"duration", math.Round(float64(r.Duration)/1e3)/1e3)
	d.Update(r.Extra)
	return d
}
