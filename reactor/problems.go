package reactor

import (
	"context"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// mostProblems bounds each list of Problems.
const mostProblems = 100

// Problems returns why the latest edit of the rules is refused, and the errors in the files of the rules in force as
// those files are now. It is for use once the leader has begun.
func (r *Reactor) Problems(ctx context.Context) (*value.Dict, error) {
	var refused, broken []error
	if refusal := r.refusal.Load(); refusal != nil {
		refused = []error{*refusal}
		if joined, ok := (*refusal).(interface{ Unwrap() []error }); ok {
			refused = joined.Unwrap()
		}
	}
	for _, finding := range r.Site.Open().Inspect(ctx, r.Rules().All()) {
		if !finding.Warning {
			broken = append(broken, finding.Err)
		}
	}
	return value.NewDict("refused", problemList(refused), "broken", problemList(broken)), ctx.Err()
}

// problemList gives each error once, though several rules may name one file.
func problemList(faults []error) *value.Dict {
	var rows []any
	seen := map[string]bool{}
	for _, err := range faults {
		cause := clip(err.Error())
		if !seen[cause] && len(rows) < mostProblems {
			file, line := source.Place(err)
			rows = append(rows, value.NewDict("file", file, "line", line, "cause", cause))
		}
		seen[cause] = true
	}
	return value.NewDict("count", len(seen), "causes", rows)
}
