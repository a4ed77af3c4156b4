// Package states holds the state functions, and the engine that applies them.
//
// A state function only inspects the machine and returns a Plan. The engine alone applies a plan, so a dry run cannot
// change anything.
package states

import (
	"context"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/minion/runtime"
)

// Func is a state function. Its result is a Plan.
type Func = fn.Func[*Env]

// New declares a state function. The first field of A is "name".
func New[A any](name, doc string, f func(context.Context, *Env, A) (Plan, error), traits ...fn.Trait) *Func {
	return fn.New(name, doc, f, traits...)
}

// Env is what a state function is given beside its arguments.
type Env struct {
	*runtime.Env
	// Chunk is the call as it was written.
	Chunk *sls.Chunk
	// Watched is true if something that the state watches, or listens to, has changed.
	Watched bool
	// Required are the chunks that this one names in its requisites, and Run is every step of the run.
	Required []*sls.Chunk
	Run      requisite.Plan
	// Changed are those of Required that the state watches, or listens to, and that have changed.
	Changed []*sls.Chunk
	// Succeeded are those of Required that ran and succeeded.
	Succeeded []*sls.Chunk

	// resumes is set if steps come after this one, which the minion's next process would take up.
	resumes bool
	// initialized is that of the run, or nil.
	initialized *sync.Map
	// applying, if set, stands between a plan and its Apply.
	applying func(ctx context.Context, f *Func, plan Plan) (Report, error)
}

// Report is what a state did, or would do.
type Report struct {
	Changes *value.Dict
	// Comment is a string, or marked text.
	Comment any
	// Failed is for a failure that has changes or output to show. Any other is an error.
	Failed bool
	// Warnings are shown with the result.
	Warnings []string
}

// Plan is what a state function found.
type Plan struct {
	// Report is the result of a dry run, and of any run if Apply is nil.
	Report
	// Apply makes the changes. It is nil if there is nothing to do.
	Apply func(context.Context) (Report, error)
	// EndsMinion is set if Apply restarts this minion or its machine. Report is then stored as the result beforehand.
	EndsMinion bool
}

// Unchanged returns the plan of a state that is as it should be.
func Unchanged(comment any) Plan { return Plan{Report: Report{Comment: comment}} }

// Change returns a plan whose changes are known beforehand. What completes "The file is to be ..." and "The file was
// ...": the comments are subject+" is to be "+what and subject+" was "+what.
func Change(subject any, what string, changes *value.Dict, apply func(context.Context) error) Plan {
	return Plan{
		Report: Report{Changes: changes, Comment: value.Concat(subject, " is to be ", what, ".")},
		Apply: func(ctx context.Context) (Report, error) {
			if err := apply(ctx); err != nil {
				return Report{}, err
			}
			return Report{Changes: changes, Comment: value.Concat(subject, " was ", what, ".")}, nil
		},
	}
}
