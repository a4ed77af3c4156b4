package runtime

import (
	"context"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/wire"
)

// TreeOptionsMethod returns the master's options that say how its state tree is read.
const TreeOptionsMethod wire.Method[wire.Nothing, *value.Dict] = "tree.options"

// TreeOptions returns the options that say how the state tree is read, such as state_top, nodegroups, renderer,
// failhard and state_auto_order: the minion's own, below those that the master which serves the tree has set.
func (e *Env) TreeOptions(ctx context.Context) (*value.Dict, error) {
	options := e.Config.Opts.Clone()
	if e.Master == nil || e.Config.FileClient == "local" {
		return options, nil
	}
	masters, err := AskMaster(ctx, e.Master, TreeOptionsMethod, wire.Nothing{})
	options.Update(masters)
	return options, err
}

// SharedTreeOptions returns what a master tells its minions about its state tree.
func SharedTreeOptions(master *config.Files) *value.Dict {
	names := []any{"renderer", "failhard", "state_auto_order", "jinja_env", "jinja_sls_env", "jinja_trim_blocks", "jinja_lstrip_blocks"}
	for _, p := range fn.Params[top.Options]() {
		names = append(names, p.Name)
	}
	shared := value.NewDict()
	for _, e := range Pick(master.Opts, value.Tuple(names)).Entries() {
		if master.Origins[value.Str(e.Key)] != "" {
			shared.Put(e)
		}
	}
	if value.Truth(master.Opts.Get("master_tops")) {
		shared.Set(hasTopsOption, true)
	}
	return shared
}
