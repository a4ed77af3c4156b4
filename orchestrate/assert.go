package orchestrate

import (
	"context"
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
)

const assertFunction = "natron.assert"

// assertionSlot is the body of the slot that takes the place of an assertion's expression. It is no expression itself, so
// no other slot has it.
const assertionSlot = "<assertion>"

type assertArgs struct {
	Name    any `arg:"name" doc:"Any name. Without that, it is the expression."`
	That    any `arg:"that" doc:"The expression that must be true."`
	Message any `arg:"message" doc:"What the step says if it is false."`
}

// assertion returns the argument that holds the expression of a natron.assert step, and the expression as it was written.
func assertion(step *requisite.Step) (argument string, written any) {
	if that, ok := step.Chunk.Args.Lookup("that"); ok {
		return "that", that
	}
	return "name", step.Chunk.Name()
}

// readAssertion turns an assertion into a slot, which is filled with its truth when the step's turn comes.
func (s *parsedPlan) readAssertion(i int, o *options) (argument string, err error) {
	if o.args.Has("check_cmd") {
		return "check_cmd", errors.New("an assertion takes no check_cmd")
	}
	argument, written := assertion(&s.plan[i])
	compiled, err := s.compileWhen(i, o, written)
	if err != nil && argument == "name" {
		return argument, fmt.Errorf("it has no argument \"that\", and its name is no expression: %w", err)
	} else if err != nil {
		return argument, fmt.Errorf("that: %w", err)
	}
	if o.slots == nil {
		o.slots = map[string]*expression{}
	}
	o.slots[assertionSlot] = compiled
	o.args.Set("that", exprPrefix+assertionSlot)
	return "", nil
}

func assertStep(_ context.Context, s *stepContext, a assertArgs) (action, error) {
	_, written := assertion(s.planned)
	result := requisite.Resultf(requisite.Succeeded, "It is true that %s.", shown(written))
	if !value.Truth(a.That) {
		result = requisite.Resultf(requisite.Failed, "It is not true that %s.", shown(written))
		if a.Message != nil {
			result.Comment.V = value.Concat(a.Message)
		}
	}
	return action{phase: record.Working, result: result, supportsDryRun: true}, nil
}
