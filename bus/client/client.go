// Package client is how commands talk to a master: over the bus on its machine, and through its HTTP API from anywhere.
package client

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Client is a command's connection. Its requests outlast a restart of the master.
type Client struct {
	*bus.Client
	// Config has only the timeout if Session is set, as it is for a connection through the HTTP API.
	Config  *config.Master
	Session *Session
}

// Dial signs in with the credential in the master's data folder. OnState may be nil; see bus.ClientOptions.
func Dial(cfg *config.Master, onState func(error)) (*Client, error) {
	options, err := bus.CommandOptions(cfg.LocalAddress(), cfg.DataDir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("no master is running: none has ever started with the configuration in %s", cfg.Dir)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("%w; run this command as the master's user, or sign in with natron login or --eauth", err)
	case err != nil:
		return nil, err
	}
	options.OnState = onState
	conn, err := bus.Dial(options)
	if err != nil {
		return nil, err
	}
	return &Client{Client: conn, Config: cfg}, nil
}

// User returns who runs this command, as Salt names them.
func User() string { return bus.CommandUser() }

// Submit starts a job, once however often the request is repeated.
func (c *Client) Submit(ctx context.Context, spec wire.Spec) (wire.Started, error) {
	if spec.User == "" {
		spec.User = User()
		if spec.AnswersApproval() {
			spec.Groups = bus.CommandGroups()
		}
	}
	order := wire.Order{Number: wire.Number{Epoch: rand.Uint64(), Counter: 1}, Spec: spec, Parent: os.Getenv(wire.JIDVariable)}
	return bus.Call(ctx, c.Client, wire.Submit, order)
}

// Await calls f with each verdict of a job, until all of its targets have one.
func (c *Client) Await(ctx context.Context, jid string, f func(wire.Return) error) error {
	for progress := (wire.Progress{JID: jid}); ; {
		next, err := bus.Call(ctx, c.Client, wire.Await, progress)
		for i := 0; i < len(next.Returns) && err == nil; i++ {
			err = f(next.Returns[i])
		}
		progress.Have += len(next.Returns)
		if err != nil || next.Ended {
			return err
		}
	}
}

// Run runs a job and returns its verdicts.
func (c *Client) Run(ctx context.Context, spec wire.Spec) (returns []wire.Return, err error) {
	started, err := c.Submit(ctx, spec)
	if err != nil || started.JID == "" {
		return nil, err
	}
	err = c.Await(ctx, started.JID, func(ret wire.Return) error {
		returns = append(returns, ret)
		return nil
	})
	return returns, err
}

// Call runs a function on the master, and returns its result if it has one.
func (c *Client) Call(ctx context.Context, kind wire.Kind, call wire.Call) (any, error) {
	returns, err := c.Run(ctx, wire.Spec{Kind: kind, Call: call})
	if err != nil {
		return nil, err
	}
	if returns[0].Raised {
		return nil, errors.New(value.Str(returns[0].Value.V))
	}
	return returns[0].Value.V, nil
}

// Follow calls f with each page of the events from now on whose tag matches a glob, until f or the context fails.
func (c *Client) Follow(ctx context.Context, tag string, f func([]wire.Logged) error) error {
	return bus.Follow(ctx, c.Client, bus.Subscription{Tag: tag}, func(events []wire.Logged) (int, error) { return 0, f(events) })
}

// Sender sends events in order, each of which is stored once. One goroutine uses it.
type Sender struct {
	client *Client
	next   wire.Number
}

// Sender returns a new sender.
func (c *Client) Sender() *Sender { return &Sender{c, wire.Number{Epoch: rand.Uint64(), Counter: 1}} }

// Send returns once the events are committed.
func (s *Sender) Send(ctx context.Context, events ...wire.Event) error {
	batch := wire.Batch{First: s.next, User: User()}
	for _, event := range events {
		event.JID = os.Getenv(wire.JIDVariable)
		batch.Items = append(batch.Items, wire.Item{Event: &event})
	}
	s.next.Counter += uint64(len(events))
	receipt, err := bus.Call(ctx, s.client.Client, wire.Send, batch)
	if half := len(events) / 2; half > 0 && errors.Is(err, errTooLarge) {
		if err := s.Send(ctx, events[:half]...); err != nil {
			return err
		}
		return s.Send(ctx, events[half:]...)
	}
	for _, why := range receipt.Refused {
		err = errors.Join(err, errors.New(why))
	}
	return err
}
