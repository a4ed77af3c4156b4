package reactor

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/stack"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/render"
)

const (
	// inlineTimeout is the longest that a frame waits for one reaction to be rendered.
	inlineTimeout = 2 * time.Millisecond
	// maxSkip is the most reactions of a rule that are left to its worker before one is tried inline again.
	maxSkip = 1023
)

// renderInline tries to end a reaction in the frame that decided on it, which saves its jobs the time of one commit. It
// does so once in a frame, for a rule with nothing else to render. The event is not committed yet, so the rendering can
// have no effect: a reaction that needs more than files, or fails, or is slow, is left to the rule's worker. So is one
// with a regular expression in a target.
func (r *Reactor) renderInline(tx *store.Tx, match *record.Match) (ended bool) {
	id, q := record.RuleKey(match.Rule, match.Key), r.queueOf(match.Rule)
	if lane := tx.Lanes.Get(id); r.inlineFrame == tx || q.count > 0 || lane.Waiting > 1 || lane.Limit > 0 && lane.Busy >= lane.Limit {
		return false
	}
	if q.skip > 0 {
		q.skip--
		return false
	}
	r.inlineFrame = tx
	reaction, rendered := tx.WaitingReaction(id, 0), make(chan []Action, 1)
	ctx, cancel := context.WithTimeout(r.Tasks.Context(), inlineTimeout)
	defer cancel()
	r.Tasks.Go("reaction", func() {
		defer close(rendered)
		stack.Grow()
		if actions, ok := r.renderWithoutEffects(ctx, reaction); ok {
			rendered <- actions
		}
	})
	select {
	case actions, ok := <-rendered:
		if ok {
			q.nextSkip = 0
			r.commit(tx, reaction, actions)
			return true
		}
	case <-ctx.Done():
	}
	q.skip, q.nextSkip = q.nextSkip, min(2*q.nextSkip+1, maxSkip)
	return false
}

// renderWithoutEffects renders a reaction with no function, no pillar and no renderer that runs a program. It reports
// whether none was asked for and all went well.
func (r *Reactor) renderWithoutEffects(ctx context.Context, reaction *store.Reaction) (actions []Action, ok bool) {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	site := *r.Site
	site.Shadow = nil
	site.Renderer = func(ctx context.Context, files *reactions.Files) *render.Renderer {
		renderer := r.Site.Renderer(ctx, files)
		custom := renderer.Custom
		renderer.Functions, renderer.Stages = noFunctions(abort), nil
		renderer.Vars["pillar"] = jinja.Lazy(func() any {
			abort()
			return nil
		})
		renderer.Custom = func(ctx context.Context, name, argline string, builtin bool) (render.Stage, error) {
			stage, err := custom(ctx, name, argline, builtin)
			if stage != nil {
				err = errNeedsCommit
			}
			return nil, err
		}
		return renderer
	}
	actions = site.Open().Render(ctx, &reaction.Match, &reaction.Event)
	if ctx.Err() != nil || slices.ContainsFunc(actions, func(a Action) bool { return a.Err != nil }) || r.toResolve(actions) != nil {
		return nil, false
	}
	for i := range actions {
		r.warn(actions[i].Warnings)
	}
	return actions, true
}

var errNeedsCommit = errors.New("that must wait for the event's commit")

// noFunctions stands in for a template's functions, and is called if any is looked for.
type noFunctions func()

func (abort noFunctions) Has(string) bool {
	abort()
	return false
}

func (abort noFunctions) Call(context.Context, string, fn.Args) (any, error) {
	abort()
	return nil, errNeedsCommit
}
