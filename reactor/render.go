package reactor

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

// Action is one job that a reaction asks for, or why a file or an id gives none.
type Action struct {
	record.ReactionPart
	reactions.Job
	Err error
}

// fail gives the action an error at its place, unless err is nil.
func (a *Action) fail(err error) {
	if err != nil {
		a.Err = a.Origin.Errorf("%w", err)
	}
}

// Render returns what a rule's match asks for. One bad file or id does not cancel the others.
func (t *Tree) Render(ctx context.Context, match *record.Match, event *wire.Logged) []Action {
	var actions []Action
	for _, file := range t.files.Find(ctx, match.Files, match.Except) {
		if file.Err != nil {
			actions = append(actions, Action{ReactionPart: record.ReactionPart{Source: file.Name}, Err: file.Err})
		} else {
			actions = append(actions, only(match.Only, file.Name, t.renderFile(ctx, file.Name, match, event))...)
		}
	}
	return actions
}

// only returns those of a file's actions that a retry is for. A part that the file no longer has fails again.
func only(parts []record.ReactionPart, file string, actions []Action) []Action {
	var kept []Action
	for _, part := range parts {
		if part.Source != file || part.ID == "" {
			continue
		}
		before := len(kept)
		for _, a := range actions {
			if a.ID == "" || a.ID == part.ID && (part.Call == 0 || a.Call == 0 || a.Call == part.Call) {
				if a.Err != nil && (a.ID == "" || a.Call == 0) {
					a.ReactionPart = part // the next retry must not repeat the rest of the file
				}
				kept = append(kept, a)
			}
		}
		if len(kept) == before {
			kept = append(kept, Action{ReactionPart: part, Err: source.Errorf(file, 0, "the file no longer has the id %q, which failed", part.ID)})
		}
	}
	if kept == nil {
		return actions
	}
	return kept
}

// renderFile turns a panic into the file's error. A reaction waits in the store until it ends, so the panic would come
// again at every start of the master.
func (t *Tree) renderFile(ctx context.Context, name string, match *record.Match, event *wire.Logged) (actions []Action) {
	if err := panics.Contain(func() { actions = t.fileActions(ctx, name, match, event) }); err != nil {
		return []Action{{ReactionPart: record.ReactionPart{Source: name}, Err: source.Errorf(name, 0, "rendering crashed: %w", err)}}
	}
	return actions
}

func (t *Tree) fileActions(ctx context.Context, name string, match *record.Match, event *wire.Logged) (actions []Action) {
	data, origin, err := t.renderData(ctx, name, match, event)
	if err != nil {
		return []Action{{ReactionPart: record.ReactionPart{Source: name}, Err: err}}
	}
	actions = t.actions(data, origin)
	for i := range actions {
		a := &actions[i]
		a.Source = name
		if a.Spec.TTL == 0 && a.Spec.Kind == wire.Local {
			a.Spec.TTL = match.TTL
		}
		if a.Err == nil {
			a.fail(cmp.Or(a.CheckPositions(t.Functions, withItem(event, match.Item)), t.Functions.Check(a.Spec)))
		}
	}
	t.refuseEventLimits(ctx, name, actions)
	return actions
}

func (t *Tree) renderData(ctx context.Context, name string, match *record.Match, event *wire.Logged) (any, sls.Origin, error) {
	ctx, cancel := context.WithTimeout(ctx, t.RenderTimeout)
	defer cancel()
	renderer, err := t.rendererFor(ctx, match)
	if err != nil {
		return nil, sls.Origin{}, err
	}
	data, origin, err := t.files.Render(ctx, renderer, name, match.Rule, event)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("%w (rendering took longer than reactor_render_timeout, %v)", err, t.RenderTimeout)
	}
	return data, origin, err
}

func (t *Tree) rendererFor(ctx context.Context, match *record.Match) (renderer *render.Renderer, err error) {
	site := t.Site
	if match.Shadow && site.Shadow != nil {
		if site, err = site.Shadow(); err != nil {
			return nil, err
		}
	}
	renderer = site.Renderer(ctx, t.files)
	if item := match.Item; item != nil {
		renderer.Vars["item"] = jinja.Lazy(func() any { return value.MarkAll(item.Value.V, value.Event) })
	}
	return renderer, nil
}

// withItem returns an event whose data is all the event text that a template sees.
func withItem(event *wire.Logged, item *record.Item) *wire.Logged {
	if item == nil {
		return event
	}
	return &wire.Logged{Data: value.NewDict("item", item.Value.V, "data", event.Data)}
}

// actions reads a rendered file.
func (t *Tree) actions(data any, origin sls.Origin) []Action {
	chunks, bad, err := reactions.Compile(data, origin)
	if err != nil {
		return []Action{{Err: err}}
	}
	var actions []Action
	for _, id := range bad {
		actions = append(actions, Action{ReactionPart: record.ReactionPart{ID: label(id.ID)}, Err: id.Err})
	}
	calls := map[string]int{}
	for _, chunk := range chunks {
		a := Action{ReactionPart: record.ReactionPart{ID: label(chunk.ID.V)}, Job: reactions.Job{Origin: chunk.Origin}}
		calls[a.ID]++
		a.Call = calls[a.ID]
		a.fail(a.read(chunk, t.Functions))
		actions = append(actions, a)
	}
	return actions
}

// label names an id in records. It is never empty.
func label(id any) string {
	if text := clip(value.Str(value.Mask(id))); text != "" {
		return text
	}
	return `""`
}
