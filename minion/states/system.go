package states

import (
	"context"
	"errors"
	"os/exec"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/system"
)

// systemState declares a state that compares the machine with what is wanted, and so may be repeated after a crash.
func systemState[A any](name, doc string, f func(context.Context, *Env, A) (Plan, error)) *Func {
	return New(name, doc, func(ctx context.Context, env *Env, a A) (Plan, error) {
		plan, err := f(ctx, env, a)
		if err != nil && env.Test && lacksPrerequisite(ctx, env, err) {
			plan = systemPending(err)
			err = nil
		}
		return plan, err
	}, fn.Repeatable)
}

// lacksPrerequisite reports whether an inspection failed for want of a program or a user, which earlier states may provide.
func lacksPrerequisite(ctx context.Context, env *Env, failure error) bool {
	if errors.Is(failure, exec.ErrNotFound) {
		return true
	}
	name, err := fn.Convert[system.Account](env.Chunk.Args.Get("user"))
	if err != nil || name == "" {
		return false
	}
	_, err = env.Machine().KnownUser(ctx, name)
	return errors.Is(err, system.ErrNoUser)
}

// systemPending returns the plan of a state that cannot succeed as the machine is. In a dry run that is no failure.
func systemPending(reason error) Plan {
	return Plan{
		Report: Report{Comment: "This state depends on an earlier one's changes: " + reason.Error() + "."},
		Apply:  func(context.Context) (Report, error) { return Report{}, reason },
	}
}

// systemSubject returns the beginning of a comment about the state's name.
func systemSubject(env *Env, noun string) any {
	return value.Concat("The ", noun, " ", env.Chunk.Name())
}

// systemUnchanged returns the plan of a state that has nothing to do.
func systemUnchanged(subject any, how string) Plan {
	return Unchanged(value.Concat(subject, " is ", how, "."))
}

// systemSteps are changes that are made one after another. If one fails, those before it are still reported.
type systemSteps []systemStep

type systemStep struct {
	changes *value.Dict
	do      func(context.Context) error
}

// add appends a step, and its changes as alternating keys and values.
func (s *systemSteps) add(do func(context.Context) error, changes ...any) {
	*s = append(*s, systemStep{value.NewDict(changes...), do})
}

// save appends a step that writes a file.
func (s *systemSteps) save(t *system.Table, changes ...any) {
	s.add(func(context.Context) error { return t.Save() }, changes...)
}

// plan completes "... was " with what, or for no steps "... is " with settled.
func (s systemSteps) plan(subject any, what, settled string) Plan {
	if len(s) == 0 {
		return systemUnchanged(subject, settled)
	}
	all := value.NewDict()
	for _, step := range s {
		all.Update(step.changes)
	}
	return systemChange(subject, what, all, func(ctx context.Context) (*value.Dict, error) {
		done := value.NewDict()
		for _, step := range s {
			if err := step.do(ctx); err != nil {
				return done, err
			}
			done.Update(step.changes)
		}
		return done, nil
	})
}

// systemChange is Change for changes that are known only once they are made.
func systemChange(subject any, what string, expected *value.Dict, apply func(context.Context) (*value.Dict, error)) Plan {
	plan := Change(subject, what, expected, nil)
	plan.Apply = func(ctx context.Context) (Report, error) {
		changes, err := apply(ctx)
		return Report{Changes: changes, Comment: value.Concat(subject, " was ", what, ".")}, err
	}
	return plan
}

func systemOldNew(old, now any) *value.Dict { return value.NewDict("old", old, "new", now) }
