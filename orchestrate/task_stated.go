package orchestrate

import (
	"context"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/minion/runtime"
)

// What a test says of a task in place of its work. A task of any other kind only calls execution functions.
const (
	// StatedGuards stands for a step's onlyif, unless and creates.
	StatedGuards = "guards"
	// StatedCheck stands for its check_cmd.
	StatedCheck = "check_cmd"
)

// Stated returns what a test has to answer in place of the task: StatedGuards, StatedCheck or the function of an ordinary state,
// which is then returned with its arguments. It returns "" for a task that needs no answer.
func (t *Task) Stated() (name string, state *value.Dict) {
	switch {
	case t.call.Fun == applyFunction:
		return t.step.Chunk.Function(), t.call.Kwargs
	case t.call.Fun == checkFunction:
		return StatedCheck, nil
	case t.call.Fun == prepareFunction && withoutGuards(t.call.Kwargs).Len() < t.call.Kwargs.Len():
		return StatedGuards, nil
	}
	return "", nil
}

// DoAsStated is Do for a test, in an environment whose functions have no effects. It runs no guard and no command, and of the
// states only those of the module test. The stated result may be nil, and then the task goes well.
func (t *Task) DoAsStated(ctx context.Context, env runtime.Env, stated *requisite.Result) (any, error) {
	name, state := t.Stated()
	switch {
	case stated != nil && (name != StatedGuards || stated.Status != requisite.Succeeded):
		if t.dry && stated.Changed() && !stated.Failed() {
			stated.Status = requisite.WouldChange
		}
		return packResult(stated), nil
	case name == StatedCheck, state != nil && !strings.HasPrefix(name, "test."):
		return packResult(requisite.Resultf(requisite.Succeeded, "It was not run, and counts as a success.")), nil
	}
	harmless := *t
	harmless.call.Kwargs = withoutGuards(t.call.Kwargs)
	if state != nil {
		harmless.call.Kwargs.Delete(StatedCheck)
	}
	return harmless.Do(ctx, env)
}

func withoutGuards(args *value.Dict) *value.Dict {
	args = args.Clone()
	for _, name := range guards {
		args.Delete(name)
	}
	return args
}
