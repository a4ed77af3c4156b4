package runtime

import (
	"context"
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/wire"
)

// TopsOptions say what is added to the top file.
type TopsOptions struct {
	Modules *value.Dict `arg:"master_tops" doc:"On a master or a masterless minion: modules that add to the top file, each with its options."`
	First   bool        `arg:"master_tops_first" default:"False" doc:"On a minion: put what master_tops gives before what the top file does."`
}

// hasTopsOption is set among the tree's options if the master has master_tops, whose own value may hold passwords.
const hasTopsOption = "has_master_tops"

// TopsOrder asks a master what its master_tops give the sender. It has no id: that comes from the connection.
type TopsOrder struct {
	Opts, Grains *value.Dict
}

// TopsMethod runs master_tops for the sender.
const TopsMethod wire.Method[TopsOrder, []top.Selection] = "tree.tops"

// checkTops refuses a master_tops that names a module which there cannot be.
func (h *Host) checkTops() error {
	options, err := config.Section[TopsOptions](h.Config.Files)
	if err != nil {
		return err
	}
	for name := range options.Modules.All() {
		if err := CheckModule(&h.Config.Common, h.Python, "tops", value.Str(name)); err != nil {
			return h.Config.Errorf("master_tops", "master_tops %s: %w", value.Str(name), err)
		}
	}
	return nil
}

// AddMasterTops adds what master_tops give this minion to what the top file has selected. The options are those that
// TreeOptions returned.
func (e *Env) AddMasterTops(ctx context.Context, treeOptions *value.Dict, selected []top.Selection) ([]top.Selection, error) {
	if !value.Truth(treeOptions.Get(hasTopsOption)) && (e.Own == nil || !value.Truth(treeOptions.Get("master_tops"))) {
		return selected, nil
	}
	options, err := config.Section[TopsOptions](e.Config.Files)
	if err != nil {
		return nil, err
	}
	added, err := e.askForTops(ctx, TopsOrder{Opts: e.Config.Opts, Grains: e.Grains.Get()})
	if err != nil {
		return nil, err
	}
	if options.First {
		return top.Join(added, selected), nil
	}
	return top.Join(selected, added), nil
}

func (e *Env) askForTops(ctx context.Context, order TopsOrder) ([]top.Selection, error) {
	switch {
	case e.Own != nil:
		return e.runTops(ctx, e.Config.ID, order)
	case e.RemoteTops != nil:
		return e.RemoteTops(ctx, order)
	}
	return AskMaster(ctx, e.Master, TopsMethod, order)
}

// ServeTops answers a minion that asks for its master_tops.
func (h *Host) ServeTops(ctx context.Context, caller wire.Caller, order TopsOrder) ([]top.Selection, error) {
	if !caller.IsMinion() {
		return nil, wire.ErrNotAllowed
	}
	return h.TopsFor(ctx, caller.Minion(), order)
}

// TopsFor returns what the master's master_tops give a minion. The cause of a failure may quote the master's
// configuration, and so goes only to the log.
func (h *Host) TopsFor(ctx context.Context, id string, order TopsOrder) ([]top.Selection, error) {
	if err := wire.CheckValue("the options and grains", value.Tuple{order.Opts.Clone(), order.Grains.Clone()}, wire.MaxReturn); err != nil {
		return nil, err
	}
	selected, err := h.runTops(ctx, id, order)
	if err == nil || ctx.Err() != nil {
		return selected, err
	}
	h.Log.Error("master_tops fails", "minion", id, "cause", err)
	return nil, errors.New("master_tops fails; the master's log has the cause")
}

// runTops calls each module in the order of the configuration. If one fails there is no result.
func (h *Host) runTops(ctx context.Context, id string, order TopsOrder) (all []top.Selection, err error) {
	grains, opts := pillar.Shielded(order.Grains), pillar.Shielded(order.Opts)
	grains.Set("id", id)
	opts.Set("id", id)
	opts.Set("grains", grains)
	for _, name := range []string{"saltenv", "pillarenv"} {
		opts.Set(name, opts.Get(name))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, h.Python.LoadTimeout, errors.New("it took longer than python_load_timeout"))
	defer cancel()
	env := h.Env("", "")
	defer env.End()
	for key := range h.Config.Opts.Dict("master_tops").All() {
		name := value.Str(key)
		var added []top.Selection
		result, err := env.CallCustom(ctx, "tops", name+".top", fn.Args{}.With("opts", opts, "grains", grains))
		if err == nil {
			added, err = selectionsOf(result)
		}
		if err != nil {
			return nil, fmt.Errorf("master_tops %s: %w", name, err)
		}
		all = top.Join(all, added)
	}
	return all, nil
}

// selectionsOf reads the result of a module's top.
func selectionsOf(result any) (selected []top.Selection, _ error) {
	byEnv, isMap := result.(*value.Dict)
	if !isMap && result != nil {
		return nil, fmt.Errorf("it returned a %s, want a map from each environment to a list of SLS names", value.TypeName(result))
	}
	for env, written := range byEnv.All() {
		items, isList := value.Items(written)
		selection := top.Selection{Env: value.Str(env)}
		for _, item := range items {
			if name, _ := value.String(item); name != "" {
				selection.SLS = append(selection.SLS, name)
			}
		}
		if !isList && written != nil || len(selection.SLS) < len(items) {
			return nil, fmt.Errorf("it returned %.200s for the environment %s, want a list of SLS names", value.Show(written), value.Show(env))
		}
		selected = append(selected, selection)
	}
	return selected, nil
}
