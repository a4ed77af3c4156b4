package minion

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/rules"
)

// maxWaiting is how many local events may wait for their reactions.
const maxWaiting = 10_000

// localReactor is the engine "reactor" of a minion. It runs one reaction at a time, in the order of the events.
type localReactor struct {
	// clock times the windows of rules.
	clock   clock.Steady
	jobs    *runner
	set     *rules.Set
	waiting chan localEvent

	mu sync.Mutex
	// current is the job of the reaction that is running, and its chain the cause of the events that it fires.
	current string
	chain   chain
}

type localEvent struct {
	wire.Logged
	chain chain
}

// chain is the reactions that led to an event.
type chain struct {
	origins []string
	// repeats counts the reactions that have caused themselves since the first event.
	repeats *int
}

// newLocalReactor returns nil unless the engine is configured.
func newLocalReactor(jobs *runner, engines []Engine) (*localReactor, error) {
	cfg := jobs.host.Config
	written := cfg.Opts.Get("reactor")
	if !slices.ContainsFunc(engines, func(e Engine) bool { return e.Module == "reactor" }) {
		if value.Truth(written) {
			jobs.host.Log.Warn(cfg.Errorf("reactor", "the rules have no effect on a minion unless engines lists reactor").Error())
		}
		return nil, nil
	}
	entries, isList := value.Items(written)
	if !isList && written != nil {
		return nil, cfg.Errorf("reactor", "reactor is a %s, want a list of rules", value.TypeName(written))
	}
	parsed, err := rules.Parse(entries, func(any) string { return cfg.Origins["reactor"] })
	return &localReactor{clock: clock.StartAt(clock.Now().UnixMicro()), jobs: jobs, set: rules.NewSet(parsed), waiting: make(chan localEvent, maxWaiting)}, err
}

func (l *localReactor) fire(jid, tag string, data any) error {
	if len(l.set.Match(tag)) == 0 {
		return nil
	}
	fields, isMap := data.(*value.Dict)
	if !isMap && data != nil {
		return errors.New("the event's data is not a map")
	}
	event := localEvent{Logged: wire.Logged{Time: l.clock.Now(), Tag: tag, Data: fields.DeepCopy(), Sender: l.jobs.host.Config.ID}}
	event.Data.Set("_stamp", clock.Now().UTC().Format("2006-01-02T15:04:05.000000"))
	wire.Item{Grains: event.Data}.Distrust()
	l.mu.Lock()
	if jid != "" && jid == l.current {
		event.chain = l.chain
	}
	l.mu.Unlock()
	select {
	case l.waiting <- event:
		return nil
	default:
		return fmt.Errorf("%d local events are waiting for their reactions, and no more are taken", maxWaiting)
	}
}

func (l *localReactor) run(ctx context.Context) {
	windows := rules.NewSimulation(l.set)
	for {
		var due <-chan time.Time
		if next := windows.Next(); next != 0 {
			due = time.After(time.Duration(next-l.clock.Now()) * time.Microsecond)
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
			_ = panics.Contain(func() { l.react(ctx, windows.Advance(l.clock.Now()), chain{}) })
		case event := <-l.waiting:
			_ = panics.Contain(func() { l.react(ctx, windows.Advance(event.Time), chain{}) })
			_ = panics.Contain(func() { l.react(ctx, windows.Send(&event.Logged, l.jobs.host.Grains.Get()), event.chain) })
		}
	}
}

func (l *localReactor) react(ctx context.Context, outcomes []rules.Outcome, cause chain) {
	if cause.repeats == nil {
		cause.repeats = new(int)
	}
	for _, outcome := range outcomes {
		l.logFailure(outcome.Rule, outcome.Err)
		if outcome.Match == nil {
			continue
		}
		files := openReactions(l.jobs.home().Env("", reactions.User))
		for _, file := range files.find(ctx, outcome.Match.Files, outcome.Match.Except) {
			if file.Err != nil {
				l.logFailure(outcome.Rule, file.Err)
				continue
			}
			jobs, err := files.jobs(ctx, file.Name, outcome.Rule, outcome.Event)
			l.logFailure(outcome.Rule, err)
			for _, job := range jobs {
				l.logFailure(outcome.Rule, l.call(job, cause))
			}
		}
	}
}

func (l *localReactor) logFailure(rule string, err error) {
	if err != nil && l.jobs.stopping.Err() == nil {
		l.jobs.host.Log.Error("a reaction failed", "rule", rule, "cause", err)
	}
}

func (l *localReactor) call(r reactions.Job, cause chain) error {
	origin, earlier := fmt.Sprint(r.Origin.File, ":", r.Origin.Line), 0
	for _, other := range cause.origins {
		if other == origin {
			earlier++
		}
	}
	if earlier > 0 {
		*cause.repeats++
		if earlier > reactions.MaxInChain || *cause.repeats > reactions.MaxFromRoot {
			return r.Origin.Errorf("the reaction keeps triggering itself, and is cut off")
		}
	}
	job := wire.Job{JID: ownJID(), Call: r.Spec.Call, User: reactions.User, Own: &wire.Own{Unreported: true}}
	l.mu.Lock()
	l.current, l.chain = job.JID, chain{append(slices.Clip(cause.origins), origin), cause.repeats}
	l.mu.Unlock()
	l.jobs.runOwn(job)
	return nil
}
