package master

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fileserver"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/render"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/reactor"
	"github.com/natronhq/natron/rules"
)

// trials tries events, one at a time, on a dry site that the first of them makes.
type trials struct {
	*master
	mu      sync.Mutex
	site    *reactor.Site
	effects reactor.Effects
}

func (t *trials) try(ctx context.Context, _ bus.Peer, event wire.TrialEvent) (rows value.Box, err error) {
	var grains *value.Dict
	// The rules are in force only once the writer's loop has begun.
	inForce, err := store.Decide(t.Store, func(tx *store.Tx) (*rules.Set, error) {
		if known := tx.Minions.Get(event.Minion); known != nil {
			grains = known.Grains
		} else if event.Minion != "" && tx.Accepted(event.Minion) == "" {
			return nil, fmt.Errorf("%q is not an accepted minion", event.Minion)
		}
		return t.Rules(), nil
	})
	if err != nil {
		return rows, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.site == nil {
		if t.site, err = t.drySite(); err != nil {
			return rows, err
		}
	}
	trial := reactor.NewTrial(t.site, inForce.All(), &t.effects)
	return value.Box{V: trial.Alone(ctx, reactor.NewEvent(event.Tag, event.Data, event.Minion, time.Now()), grains)}, nil
}

// drySite returns a site that reads the master's own tree, and runs no Python: nothing tells what that would change.
func (t *trials) drySite() (*reactor.Site, error) {
	site, err := DrySite(t.Config, t.options.Log, t.effects.Add)
	if err != nil {
		return nil, err
	}
	rendererOf := site.Renderer
	site.Files = t.Host.Files
	site.Renderer = func(ctx context.Context, files fileserver.Source) *render.Renderer {
		r := rendererOf(ctx, files)
		r.Functions, r.Stages["py"] = builtinOnly{r.Functions, t}, refusePython
		custom := r.Custom
		r.Custom = func(ctx context.Context, name, argline string, builtin bool) (render.Stage, error) {
			if stage, err := custom(ctx, name, argline, builtin); stage == nil {
				return nil, err
			}
			return refusePython, nil
		}
		return r
	}
	return site, nil
}

func refusePython(_ context.Context, _ *render.Renderer, file render.File, _ any) (any, error) {
	return nil, source.Errorf(file.Name, 1, "the console does not try a file that Python renders, since that may have effects; natron rules test does")
}

// builtinOnly notes a template's call of a custom function as an effect, and does not make it.
type builtinOnly struct {
	render.Functions
	trials *trials
}

func (b builtinOnly) Has(name string) bool { return b.trials.Host.Env("", "Reactor").Has(name) }

func (b builtinOnly) Call(ctx context.Context, name string, args fn.Args) (any, error) {
	if host := b.trials.Host; host.Functions[name] == nil || host.Python.Claims("modules", name) {
		b.trials.effects.Add(wire.CallOf(name, args))
		return "", nil
	}
	return b.Functions.Call(ctx, name, args)
}
