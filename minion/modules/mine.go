package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/minion/runtime"
)

func mineFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("mine.get", "Return what the minions of a target have put in the mine.", mineGet, fn.ReadOnly),
		fn.New("mine.update", "Run the mine_functions, and put their results in the mine.", mineUpdate, fn.Repeatable),
		fn.New("mine.send", "Run one function, and put its result in the mine.", mineSend),
		fn.New("mine.delete", "Take one of this minion's entries out of the mine.", mineDelete, fn.Repeatable),
		fn.New("mine.flush", "Take all of this minion's entries out of the mine.", mineFlush, fn.Repeatable),
		fn.New("mine.valid", "Return the mine_functions that this minion can run.", mineValid, fn.ReadOnly),
	}
}

// MineOptions are a minion's.
type MineOptions struct {
	Enabled   bool    `arg:"mine_enabled" default:"True" doc:"Run the mine_functions at each connection and interval."`
	Interval  float64 `arg:"mine_interval" default:"60" doc:"Minutes between updates of the mine."`
	Functions any     `arg:"mine_functions" doc:"Functions and their arguments, beside those in the pillar."`
}

// KeepMine updates the mine each time that it is woken, and at mine_interval after that, until the context ends.
func KeepMine(ctx context.Context, h *runtime.Host, wake <-chan struct{}) {
	options, err := config.Section[MineOptions](h.Config.Files)
	if err != nil {
		h.Log.Error("the mine is not kept up", "cause", err)
	}
	for due := (<-chan time.Time)(nil); err == nil && options.Enabled; {
		select {
		case <-wake:
		case <-due:
		case <-ctx.Done():
			return
		}
		env := h.Env("", "")
		if err := env.CheckBlackout(ctx, "mine.update", false); err != nil {
			h.Log.Info("the mine is not updated", "cause", err)
		} else if _, err := mineUpdate(ctx, env, mineUpdateArgs{}); err != nil && ctx.Err() == nil {
			h.Log.Error("cannot update all of the mine", "cause", err)
		}
		if options.Interval > 0 {
			due = time.After(max(time.Second, time.Duration(min(options.Interval, 1e6)*float64(time.Minute))))
		}
	}
}

// MineGetArgs are those of the function and the runner mine.get.
type MineGetArgs struct {
	Target     any    `arg:"tgt,required" doc:"Whose entries to return."`
	Names      any    `arg:"fun,required" doc:"Name of the entry, or several. With several, the result is by name and then by minion."`
	TargetType string `arg:"tgt_type" default:"glob" doc:"The type of the target. Pillar is matched exactly."`
	OldType    string `arg:"expr_form,keyword" doc:"The older name of tgt_type."`
}

// Query returns the question that the arguments ask.
func (a MineGetArgs) Query() (runtime.MineQuery, error) {
	names, err := fn.Convert[fn.Names](a.Names)
	if err != nil {
		return runtime.MineQuery{}, fmt.Errorf(`"fun" is %s, %w`, value.Show(a.Names), err)
	}
	_, isList := value.Items(a.Names)
	return runtime.MineQuery{Target: value.Box{V: a.Target}, TargetType: cmp.Or(a.OldType, a.TargetType), Names: names, ByName: isList || len(names) > 1}, nil
}

type mineGetArgs struct {
	MineGetArgs
	ExcludeSelf bool `arg:"exclude_minion" doc:"Leave this minion's own entries out."`
}

func mineGet(ctx context.Context, env *runtime.Env, a mineGetArgs) (*value.Dict, error) {
	query, err := a.Query()
	if err != nil {
		return nil, err
	}
	query.ExcludeReader = a.ExcludeSelf
	return env.Mine.Get(ctx, env, query)
}

// mineDefinitions returns the given functions, or else the configured ones, by the names of their entries.
func mineDefinitions(ctx context.Context, env *runtime.Env, given any) (_ *value.Dict, err error) {
	if !value.Truth(given) {
		if given, err = configMerge(ctx, env, configMergeArgs{Key: "mine_functions"}); err != nil {
			return nil, err
		}
	}
	if definitions, ok := value.Repack(given); ok || !value.Truth(given) {
		return definitions, nil
	}
	names, err := fn.Convert[fn.Names](given)
	if err != nil {
		return nil, errors.New("mine_functions: want a map from functions to their arguments, or a list of functions")
	}
	definitions := value.NewDict()
	for _, name := range names {
		definitions.Set(name, nil)
	}
	return definitions, nil
}

// mineCall is how an entry is made.
type mineCall struct {
	Name        string      `arg:"name,required" doc:"Name of the entry, and of the function unless mine_function is given."`
	Args        []any       `arg:"*" doc:"The function's arguments."`
	Function    string      `arg:"mine_function" doc:"The function."`
	Readers     any         `arg:"allow_tgt" doc:"Target of the minions that may read the entry."`
	ReadersType string      `arg:"allow_tgt_type" default:"glob" doc:"The type of that target."`
	Keywords    *value.Dict `arg:"**" doc:"The function's keywords."`
}

// parseMineCall reads a map of keywords, or a list of arguments in which maps are keywords.
func parseMineCall(name, definition any) mineCall {
	call := mineCall{Name: value.Str(name), Keywords: value.NewDict()}
	items, _ := fn.Convert[[]any](definition) // anything converts
	for _, item := range items {
		if keywords, ok := item.(*value.Dict); ok {
			call.Keywords.Update(keywords)
		} else {
			call.Args = append(call.Args, item)
		}
	}
	call.Function = call.Keywords.Str("mine_function")
	call.ReadersType = call.Keywords.Str("allow_tgt_type")
	call.Readers, _ = call.Keywords.Delete("allow_tgt")
	call.Keywords.Delete("mine_function")
	call.Keywords.Delete("allow_tgt_type")
	return call
}

func (c mineCall) run(ctx context.Context, env *runtime.Env) (record.MineEntry, error) {
	if c.Readers != nil && c.ReadersType != "nodegroup" && c.ReadersType != "compound" { // node groups are the master's
		if _, err := target.Parse(c.Readers, c.ReadersType, nil); err != nil {
			return record.MineEntry{}, fmt.Errorf("allow_tgt: %w", err)
		}
	}
	result, err := fn.Tolerate(env.Call(ctx, cmp.Or(c.Function, c.Name), fn.Args{Positional: c.Args, Keywords: c.Keywords}))
	if err == nil {
		err = value.Storable(result)
	}
	return record.MineEntry{Value: value.Box{V: result}, Readers: value.Box{V: c.Readers}, ReadersType: c.ReadersType}, err
}

type mineUpdateArgs struct {
	Clear     bool `arg:"clear" doc:"Remove the other entries."`
	Functions any  `arg:"mine_functions" doc:"Functions to run in place of the configured ones."`
}

// mineUpdate stores the results that it has, also if some function fails.
func mineUpdate(ctx context.Context, env *runtime.Env, a mineUpdateArgs) (_ any, err error) {
	defer panics.Recover(&err) // KeepMine calls it too
	definitions, err := mineDefinitions(ctx, env, a.Functions)
	if err != nil || definitions.Len() == 0 && !a.Clear {
		return nil, err
	}
	change := record.Mine{Clear: a.Clear, Set: map[string]record.MineEntry{}}
	var failures []error
	for name, definition := range definitions.All() {
		if entry, err := parseMineCall(name, definition).run(ctx, env); err != nil {
			failures = append(failures, fmt.Errorf("the entry %s: %w", value.Show(name), err))
		} else {
			change.Set[value.Str(name)] = entry
		}
	}
	return true, errors.Join(append(failures, putMine(ctx, env, change))...)
}

func putMine(ctx context.Context, env *runtime.Env, change record.Mine) error {
	for name, entry := range change.Set {
		if value.HasText(entry.Value.V) {
			env.LearnSecrets(ctx)
		}
		entry.Value.V = env.Secrets.Mark(entry.Value.V)
		change.Set[name] = entry
	}
	return env.Mine.Put(ctx, change)
}

func mineSend(ctx context.Context, env *runtime.Env, a mineCall) (bool, error) {
	entry, err := a.run(ctx, env)
	if err != nil {
		return false, err
	}
	return true, putMine(ctx, env, record.Mine{Set: map[string]record.MineEntry{a.Name: entry}})
}

type mineDeleteArgs struct {
	Name string `arg:"fun,required" doc:"Name of the entry."`
}

func mineDelete(ctx context.Context, env *runtime.Env, a mineDeleteArgs) (bool, error) {
	return true, env.Mine.Put(ctx, record.Mine{Delete: a.Name})
}

func mineFlush(ctx context.Context, env *runtime.Env, _ none) (bool, error) {
	return true, env.Mine.Put(ctx, record.Mine{Clear: true})
}

func mineValid(ctx context.Context, env *runtime.Env, _ none) (any, error) {
	definitions, err := mineDefinitions(ctx, env, nil)
	if definitions.Len() == 0 {
		return nil, err
	}
	valid := value.NewDict()
	for name, definition := range definitions.All() {
		call := parseMineCall(name, definition)
		if call.Function != "" {
			for key, v := range call.Keywords.All() {
				call.Args = append(call.Args, value.NewDict(key, v))
			}
			definition = value.NewDict(call.Function, call.Args)
		}
		if env.Has(cmp.Or(call.Function, call.Name)) {
			valid.Set(name, definition)
		}
	}
	return valid, nil
}
