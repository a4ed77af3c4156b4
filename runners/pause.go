package runners

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

// maxReason is the most bytes of a pause's reason, which is repeated for each reaction that it holds.
const maxReason = 500

func pauseRunners() []*Func {
	return []*Func{
		fn.New("natron.pause", "Hold every reaction, scheduled job, Thorium action and run.", pauseMaster, fn.Atomic),
		fn.New("natron.resume", "End the pause of the master.", resumeMaster, fn.Atomic),
		fn.New("natron.pauses", "List what is paused or muted.", listPauses, fn.ReadOnly),
		fn.New("reactor.pause", "Hold the reactions of a rule.", pauseRule(false), fn.Atomic),
		fn.New("reactor.mute", "Drop the reactions of a rule, also those that wait.", pauseRule(true), fn.Atomic),
		fn.New("reactor.resume", "End the pauses and mutes of a rule.", resumeRule, fn.Atomic),
		fn.New("reactor.queue", "List the reactions of a rule that wait.", listQueue, fn.ReadOnly),
		fn.New("reactor.drop", "Drop the reactions of a rule that wait.", dropQueue, fn.Atomic),
	}
}

type pauseVersionArgs struct {
	IfVersion string `arg:"if_version,keyword" doc:"Refuse unless the pause in force has this version. With none, there must be no pause."`
}

type reasonArgs struct {
	Reason string `arg:"reason,keyword" doc:"Why, for whoever finds it so."`
	pauseVersionArgs
}

// oneLine returns the reason as it is stored.
func (a reasonArgs) oneLine() (string, error) {
	if len(a.Reason) > maxReason {
		return "", fmt.Errorf("the reason has %d bytes, want at most %d", len(a.Reason), maxReason)
	}
	return strings.Join(strings.Fields(a.Reason), " "), nil
}

type dropArgs struct {
	Drop bool `arg:"drop,keyword" doc:"Drop what was held, instead of starting it."`
	pauseVersionArgs
}

type ruleArgs struct {
	Name string  `arg:"name,required" doc:"The rule's name, or the tag of a short rule."`
	Key  *string `arg:"key,keyword" doc:"Only this value of the rule's key."`
}

// scope refuses what is empty, which would stand for more than was meant.
func (a ruleArgs) scope() (reactor.Scope, error) {
	if a.Key == nil {
		return reactor.Scope{Rule: a.Name}, rules.CheckName(a.Name)
	}
	if *a.Key == "" {
		return reactor.Scope{}, errors.New("the key is empty; leave it out for the whole rule")
	}
	return reactor.Scope{Rule: a.Name, Key: rules.StoredKey(*a.Key)}, rules.CheckName(a.Name)
}

type rulePauseArgs struct {
	ruleArgs
	reasonArgs
	For *time.Duration `arg:"for,keyword" doc:"Time after which it ends by itself."`
}

type ruleResumeArgs struct {
	ruleArgs
	dropArgs
}

type queueArgs struct {
	ruleArgs
	Limit int `arg:"limit,keyword" default:"1000" doc:"List only so many of the earliest."`
}

func changePause(env *Env, scope reactor.Scope, version string, change func(*store.Tx, reactor.Request) (reactor.Outcome, error)) (*value.Dict, error) {
	var outcome reactor.Outcome
	err := env.Commit(func(tx *store.Tx) (err error) {
		if err := reactor.CheckPauseVersion(tx.State, scope, version); err != nil {
			return err
		}
		outcome, err = change(tx, reactor.Request{Scope: scope, User: env.User, Cause: env.Effect})
		return err
	})
	return value.NewDict("changed", outcome.Changed, "dropped", outcome.Dropped, "comment", outcome.Comment), err
}

func beginPause(env *Env, scope reactor.Scope, mute bool, why reasonArgs, length time.Duration) (*value.Dict, error) {
	reason, err := why.oneLine()
	if err != nil {
		return nil, err
	}
	return changePause(env, scope, why.IfVersion, func(tx *store.Tx, asked reactor.Request) (reactor.Outcome, error) {
		return env.Reactor.Pause(tx, asked, mute, reason, length)
	})
}

func endPause(env *Env, scope reactor.Scope, a dropArgs) (*value.Dict, error) {
	return changePause(env, scope, a.IfVersion, func(tx *store.Tx, asked reactor.Request) (reactor.Outcome, error) {
		return env.Reactor.Resume(tx, asked, a.Drop)
	})
}

func pauseMaster(_ context.Context, env *Env, a reasonArgs) (*value.Dict, error) {
	return beginPause(env, reactor.Scope{}, false, a, 0)
}

func resumeMaster(_ context.Context, env *Env, a dropArgs) (*value.Dict, error) {
	return endPause(env, reactor.Scope{}, a)
}

func listPauses(_ context.Context, env *Env, _ none) (list *value.List, err error) {
	err = env.View(func(state *store.State) { list = wire.PauseDocuments(reactor.Pauses(state, reactor.Scope{})) })
	return list, err
}

func pauseRule(mute bool) func(context.Context, *Env, rulePauseArgs) (*value.Dict, error) {
	return func(_ context.Context, env *Env, a rulePauseArgs) (*value.Dict, error) {
		scope, err := a.scope()
		if err != nil {
			return nil, err
		}
		var length time.Duration
		if a.For != nil {
			if length = *a.For; length < time.Millisecond {
				return nil, fmt.Errorf("for is %v, want a time such as 30m; leave it out for no end", length)
			}
		}
		return beginPause(env, scope, mute, a.reasonArgs, length)
	}
}

func resumeRule(_ context.Context, env *Env, a ruleResumeArgs) (*value.Dict, error) {
	scope, err := a.scope()
	if err != nil {
		return nil, err
	}
	return endPause(env, scope, a.dropArgs)
}

func dropQueue(_ context.Context, env *Env, a ruleArgs) (*value.Dict, error) {
	scope, err := a.scope()
	if err != nil {
		return nil, err
	}
	return changePause(env, scope, "", env.Reactor.Drop)
}

func listQueue(_ context.Context, env *Env, a queueArgs) (rows *value.List, err error) {
	scope, err := a.scope()
	if err != nil {
		return nil, err
	}
	if a.Limit < 1 {
		return nil, fmt.Errorf("the limit is %d, want 1 or more", a.Limit)
	}
	var unknown error
	err = env.View(func(state *store.State) {
		unknown, rows = reactor.CheckScope(state, env.Rules(), scope), reactor.Queue(state, scope, a.Limit)
	})
	return rows, errors.Join(err, unknown)
}
