package runners

import (
	"context"
	"errors"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

// Reactions is the master's reactor.
type Reactions struct {
	// Rules returns the rules in force.
	Rules func() *rules.Set
	// Reactor is for use in the writer's loop.
	Reactor *reactor.Reactor
}

func reactorRunners() []*Func {
	return []*Func{
		fn.New("reactor.list", "List the rules in force.", reactorList, fn.ReadOnly),
		fn.New("reactor.add", "Add a rule, which is kept across restarts.", reactorAdd, fn.Atomic),
		fn.New("reactor.delete", "Delete an added rule, or set a configured one aside until the master restarts.", reactorDelete, fn.Atomic),
		fn.New("reactor.dismiss", "Take failed reactions off the list without a retry. They stay in the log.", reactorDismiss, fn.Atomic),
	}
}

type reactorListArgs struct {
	_ fn.Ignores `arg:"saltenv,test"`
}

func reactorList(_ context.Context, env *Env, _ reactorListArgs) (*value.List, error) {
	list := value.NewList()
	for _, rule := range env.Rules().All() {
		list.Items = append(list.Items, rule.Written)
	}
	return list, nil
}

type reactorDeleteArgs struct {
	Event string     `arg:"event,required" doc:"The rule's tag, or the name of a long-form rule."`
	_     fn.Ignores `arg:"saltenv,test"`
}

type reactorAddArgs struct {
	Event    string     `arg:"event,required" doc:"Glob of the events' tag."`
	Reactors fn.Names   `arg:"reactors,required" doc:"Reaction files."`
	_        fn.Ignores `arg:"saltenv,test"`
}

func reactorAdd(_ context.Context, env *Env, a reactorAddArgs) (any, error) {
	if err := rules.CheckName(a.Event); err != nil {
		return nil, err
	}
	if len(a.Reactors) == 0 {
		return nil, errors.New("reactors lists no file")
	}
	return changeRule(env, &record.RuleChange{Name: a.Event, Files: a.Reactors}, "The rule was added.", "There is a rule for that tag already.")
}

func reactorDelete(_ context.Context, env *Env, a reactorDeleteArgs) (any, error) {
	return changeRule(env, &record.RuleChange{Name: a.Event}, "The rule was deleted.", "There is no such rule.")
}

func changeRule(env *Env, change *record.RuleChange, done, refusal string) (any, error) {
	var changed bool
	err := env.Commit(func(tx *store.Tx) error {
		// The set does not show what earlier records of this frame have changed.
		rule := env.Rules().Named(change.Name)
		exists := tx.AddedRules.Get(change.Name) != nil || rule != nil && rule.File != "" && tx.HiddenRules.Get(change.Name) == nil
		changed = exists == (change.Files == nil)
		if changed {
			tx.Append(env.Effect, change)
			tag, data := "natron/rules/deleted", value.NewDict("rule", change.Name)
			if change.Files != nil {
				tag = "natron/rules/added"
				data.Set("react", value.Strings(change.Files))
			}
			tx.AppendChange(env.User, env.Effect, tag, data)
		}
		return nil
	})
	if err == nil && !changed {
		return fn.WithCode(value.NewDict("status", false, "comment", refusal), 1)
	}
	return value.NewDict("status", true, "comment", done), err
}
