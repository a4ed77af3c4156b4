package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Route says where an event is to go.
type Route int

const (
	// ToMaster is the master's log. A masterless minion refuses it.
	ToMaster Route = iota
	// ToLocalBus is this machine's own bus, which on a master is its log.
	ToLocalBus
	// ToMasterOrLocalBus is the master's log, or the local bus of a masterless minion's daemon.
	ToMasterOrLocalBus
)

// SendEvent sends an event as an effect of the job, with the secrets in its data marked. Every function and state that
// sends one comes through here. The error is ErrNoDaemon for the local bus of a minion that is not running.
func (e *Env) SendEvent(ctx context.Context, route Route, tag string, data any) error {
	services, hasBus := e.Jobs.(Services)
	if route == ToMasterOrLocalBus {
		if err := e.sendThroughDaemon(ctx, tag, data); !errors.Is(err, ErrNoDaemon) {
			return err
		}
		if hasBus && e.Send == nil {
			route = ToLocalBus
		}
	}
	if route == ToLocalBus && e.Config.Opts.Str("__role") != "master" {
		if err := wire.CheckLocalEvent(tag, data); err != nil {
			return err
		}
		if !hasBus {
			return ErrNoDaemon
		}
		return services.FireLocal(e.JID, tag, e.Secrets.Mark(data))
	}
	if e.Send == nil {
		return errors.New("this minion has no master to send events to")
	}
	event := wire.Event{JID: e.JID, Tag: tag, Data: value.Box{V: e.markReturn(ctx, value.Copy(data))}}
	return e.Send(ctx, wire.Item{Event: &event})
}

// sendThroughDaemon hands an event of salt-call to the running minion, which keeps it while no master answers.
func (e *Env) sendThroughDaemon(ctx context.Context, tag string, data any) error {
	if e.Daemon == nil {
		return ErrNoDaemon
	}
	_, err := e.Daemon(ctx, wire.Job{JID: e.JID, User: e.User, Call: wire.CallOf("event.send", fn.Call(tag, data))})
	return err
}

type localEventsArgs struct {
	After int64         `arg:"after" default:"-1"`
	Wait  time.Duration `arg:"wait"`
}

// localEvents returns a new position on the local bus and the events up to it. Without a position it returns the end.
func localEvents(ctx context.Context, env *Env, a localEventsArgs) ([]any, error) {
	services, ok := env.Jobs.(Services)
	if !ok && a.After < 0 { // a module that only sends asks for the position too
		return []any{0, []any{}}, nil
	} else if !ok {
		return nil, ErrNoDaemon
	}
	waiting, cancel := context.WithTimeout(ctx, a.Wait)
	defer cancel()
	events, last := services.ReadLocal(waiting, a.After)
	return []any{last, append([]any{}, events...)}, nil
}
