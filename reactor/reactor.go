// Package reactor turns events into jobs. A rule's match is committed with its event; the reaction is then rendered
// outside the writer's loop, and its jobs are committed together with its end.
package reactor

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/render"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

// Dispatcher starts the jobs of reactions.
type Dispatcher interface {
	// Check refuses a job that is known to be wrong before it is sent.
	Check(spec wire.Spec) error
	Start(tx *store.Tx, spec wire.Spec, cause record.Cause, owner record.Owner) (*record.Job, error)
}

// Reactor reacts to the events of one leader.
type Reactor struct {
	// Context ends when the leader stops.
	Context context.Context
	Rules   *rules.Set
	Store   *store.Store
	Jobs    Dispatcher
	// Renderer returns a renderer that reads each file once.
	Renderer func() *render.Renderer
	Log      *slog.Logger

	mu sync.Mutex
	// queues holds each rule's waiting reactions. A rule is in it for as long as a goroutine serves it.
	queues map[string][]*store.Reaction
}

// Observe matches events, and queues the reactions.
func (r *Reactor) Observe(tx *store.Tx, rec *record.Record) {
	if _, ok := rec.Body.(*record.Lead); ok {
		for _, key := range tx.Reactions.Keys() {
			r.enqueue(tx, tx.Reactions.Get(key))
		}
	}
	tag := rec.Tag()
	if tag == "" {
		return
	}
	var named []string
	for _, rule := range r.Rules.Match(tag) {
		// As in Salt, a file that several rules name runs once.
		earlier := len(named)
		for _, file := range rule.Files {
			if !slices.Contains(named, file) {
				named = append(named, file)
			}
		}
		if files := named[earlier:len(named):len(named)]; len(files) > 0 {
			match := tx.Append(rec.Effect(), &record.Match{Rule: rule.Name, Files: files})
			r.enqueue(tx, tx.Reactions.Get(store.SeqKey(match.Seq)))
		}
	}
}

func (r *Reactor) enqueue(tx *store.Tx, reaction *store.Reaction) {
	tx.After(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.queues == nil {
			r.queues = map[string][]*store.Reaction{}
		}
		queue, served := r.queues[reaction.Rule]
		if r.queues[reaction.Rule] = append(queue, reaction); !served {
			go r.serve(reaction.Rule)
		}
	})
}

func (r *Reactor) take(rule string) []*store.Reaction {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue := r.queues[rule]
	if r.queues[rule] = nil; len(queue) == 0 {
		delete(r.queues, rule)
	}
	return queue
}

// serve renders one rule's reactions in order. Each batch reads the files anew, after its events were committed.
func (r *Reactor) serve(rule string) {
	for batch := r.take(rule); len(batch) > 0; batch = r.take(rule) {
		renderer := r.Renderer()
		for i, reaction := range batch {
			actions := Render(r.Context, renderer, reaction)
			if batch[i] = nil; r.Context.Err() != nil {
				return // a render that was cut off is no failure: the next leader repeats it
			}
			for i := range actions {
				if a := &actions[i]; a.Err == nil {
					a.fail(r.Jobs.Check(a.Spec))
				}
			}
			r.Store.Go(func(tx *store.Tx) { r.commit(tx, reaction, actions) })
		}
	}
}

func (r *Reactor) commit(tx *store.Tx, reaction *store.Reaction, actions []Action) {
	for _, a := range actions {
		cause := reaction.Effect
		if a.Err == nil {
			var err error
			if cause, err = extend(cause, &a); err == nil {
				_, err = r.Jobs.Start(tx, a.Spec, cause, record.Owner{Reaction: reaction.ID})
			}
			a.fail(err)
		}
		if a.Err != nil {
			failure := &record.ReactionFailed{Reaction: reaction.ID, Rule: reaction.Rule, Source: a.Source, ID: a.ID, Message: a.Err.Error()}
			failure.File, failure.Line = source.Place(a.Err)
			tx.Append(cause, failure)
			tx.After(func() {
				r.Log.Error("a reaction failed", "reaction", reaction.ID, "rule", reaction.Rule, "cause", a.Err)
			})
		}
	}
	tx.Append(reaction.Effect, &record.Reacted{Reaction: reaction.ID})
}
