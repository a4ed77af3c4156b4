package runtime

import (
	"cmp"
	"context"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
	"github.com/natronhq/natron/internal/tree/target"
)

// Matcher says how a target is read, and for whom.
type Matcher struct {
	Kind string `arg:"tgt_type" default:"compound" doc:"The type of the targets."`
	ID   string `arg:"minion_id" doc:"An id to try in place of the minion's own."`
}

// Matches reports whether a target selects this minion.
func (m Matcher) Matches(ctx context.Context, env *Env, tgt any, delimiter string) (matched bool, err error) {
	opts := env.Config.Opts
	if m.Kind == "nodegroup" || m.Kind == "compound" && strings.Contains(value.Str(tgt), "N@") {
		volatile.Note(ctx)
		if opts, err = env.TreeOptions(ctx); err != nil {
			return false, err
		}
	}
	parsed, err := target.ParseDelimited(tgt, m.Kind, delimiter, opts.Dict("nodegroups"))
	if err != nil {
		return false, err
	}
	self := target.Minion{ID: cmp.Or(m.ID, env.Config.ID), Grains: env.Grains.Get()}
	if parsed.ReadsPillar {
		if self.Pillar, err = env.LoadPillar(ctx); err != nil {
			return false, err
		}
	}
	return parsed.Match(self)
}

// Self returns this minion as targets see it.
func (e *Env) Self(ctx context.Context) target.Minion {
	return target.Minion{ID: e.Config.ID, Grains: e.Grains.Get(), Pillar: e.Pillar(ctx)}
}
