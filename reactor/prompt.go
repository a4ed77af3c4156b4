package reactor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
)

const (
	// promptTime is the longest that a frame waits for one reaction to be rendered.
	promptTime = 2 * time.Millisecond
	// maxPassed is the most reactions of a rule that are left to its worker before one is tried promptly again.
	maxPassed = 1023
)

// prompt tries to end a reaction in the frame that decided on it, which saves its jobs the time of one commit. It does
// so once in a frame, for a rule with nothing else to render. The event is not committed yet, so the rendering can
// have no effect: a reaction that needs more than files, or fails, or is slow, is left to the rule's worker.
// So is one with a regular expression in a target.
func (r *Reactor) prompt(tx *store.Tx, match *record.Match) (ended bool) {
	id, q := record.RuleKey(match.Rule, match.Key), r.queueOf(match.Rule)
	if lane := tx.Lanes.Get(id); r.prompted == tx || q.count > 0 || lane.Waiting > 1 || lane.Limit > 0 && lane.Busy >= lane.Limit {
		return false
	}
	if q.toPass > 0 {
		q.toPass--
		return false
	}
	r.prompted = tx
	reaction, rendered := tx.WaitingReaction(id, 0), make(chan []Action, 1)
	ctx, cancel := context.WithTimeout(r.Context, promptTime)
	defer cancel()
	go func() {
		defer close(rendered)
		if actions, ok := r.renderSealed(ctx, reaction); ok {
			rendered <- actions
		}
	}()
	select {
	case actions, ok := <-rendered:
		if ok {
			q.passed = 0
			r.commit(tx, reaction, actions)
			return true
		}
	case <-ctx.Done():
	}
	q.toPass, q.passed = q.passed, min(2*q.passed+1, maxPassed)
	return false
}

// renderSealed renders a reaction with no function, no pillar and no renderer that runs a program. It reports whether
// none was asked for and all went well.
func (r *Reactor) renderSealed(ctx context.Context, reaction *store.Reaction) (actions []Action, ok bool) {
	ctx, breach := context.WithCancel(ctx)
	defer breach()
	site := *r.Site
	site.Renderer = func(ctx context.Context, files fileserver.Source) *render.Renderer {
		renderer := r.Site.Renderer(ctx, files)
		custom := renderer.Custom
		renderer.Functions, renderer.Stages = sealed(breach), nil
		renderer.Vars["pillar"] = jinja.Lazy(func() any {
			breach()
			return nil
		})
		renderer.Custom = func(ctx context.Context, name, argline string, builtin bool) (render.Stage, error) {
			stage, err := custom(ctx, name, argline, builtin)
			if stage != nil {
				err = errSealed
			}
			return nil, err
		}
		return renderer
	}
	actions = site.Open().Render(ctx, &reaction.Match, &reaction.Event)
	if ctx.Err() != nil || slices.ContainsFunc(actions, func(a Action) bool { return a.Err != nil }) || r.withRegexp(actions) != nil {
		return nil, false
	}
	for i := range actions {
		r.warn(actions[i].Warnings)
	}
	return actions, true
}

var errSealed = errors.New("that must wait for the event's commit")

// sealed stands in for a template's functions, and is called if any is looked for.
type sealed func()

func (s sealed) Has(string) bool {
	s()
	return false
}

func (s sealed) Call(context.Context, string, fn.Args) (any, error) {
	s()
	return nil, errSealed
}
