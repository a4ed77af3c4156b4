// Package connect runs the master's sources and sinks, which carry events from and to other systems. Each driver is a
// package below this one, and has a line in the package drivers.
package connect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
)

// Setup is what a driver is given beside its options.
type Setup struct {
	// Name is the source's or the sink's.
	Name string
	// MasterID is the id of the master that runs it.
	MasterID string
	// Log has the connection's secrets removed from what it writes.
	Log *slog.Logger
	// Store is for reading. It is nil in the contract tests.
	Store *store.Store
	// Selects applies a sink's tag and when to a record, for a driver with Records. It is nil if the sink has neither.
	Selects func(*record.Record) bool
}

// Checker is implemented by a driver's options if they have rules beyond their types. Check is called when the
// configuration is read, and again before each opening. It reaches no server. The first time, any string may still be an
// sdb:// address, which it must let pass: see IsSDB.
type Checker interface {
	Check() error
}

// Driver opens one kind of connection. C is Sink or Source.
type Driver[C any] struct {
	// Name is the key that holds the driver's options in the configuration.
	Name string
	// Params describes the options.
	Params func() []fn.Param
	// Records is set by a sink that needs more than the events which tag and when choose. It is then sent each record for
	// which this is true. One that is no event has an empty tag.
	Records func(*record.Record) bool
	bind    func(options *value.Dict) (opener[C], error)
}

type opener[C any] func(context.Context, Setup) (C, error)

// NewDriver declares a driver. Its options O are an argument struct (see package fn), which may embed Credentials and have
// a field of the type TLS. open is called anew after each failure, with sdb:// addresses freshly resolved. Its context
// lasts until the connection is closed, so open sets its own time limit for reaching the server.
func NewDriver[C, O any](name string, open func(context.Context, Setup, O) (C, error)) Driver[C] {
	bind := func(given *value.Dict) (opener[C], error) {
		options, err := bindChecked[O](given)
		return func(ctx context.Context, setup Setup) (C, error) { return open(ctx, setup, options) }, err
	}
	return Driver[C]{Name: name, Params: fn.Params[O], bind: bind}
}

// Configure checks options as far as that is possible before their sdb:// addresses are resolved.
func (d Driver[C]) Configure(options *value.Dict) (*Endpoint[C], error) {
	options = markCredentials(options)
	_, err := d.bind(options)
	if bad := new(fn.ArgError); errors.As(err, &bad) && IsSDB(value.Str(bad.Value)) {
		err = nil // it is judged when its value is known
	}
	e := &Endpoint[C]{driver: d, options: options}
	e.secrets.add(options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Name, e.Scrub(err))
	}
	return e, nil
}

// Endpoint is a driver with its options: all that is needed to open a connection.
type Endpoint[C any] struct {
	driver  Driver[C]
	options *value.Dict
	secrets secrets
}

// Driver returns the driver's name.
func (e *Endpoint[C]) Driver() string { return e.driver.Name }

// Open resolves the sdb:// addresses and opens a connection. Its error is scrubbed.
func (e *Endpoint[C]) Open(ctx context.Context, setup Setup, resolve Resolver) (none C, err error) {
	options, err := resolve.all(ctx, e.options)
	if err != nil {
		return none, e.Scrub(err)
	}
	e.secrets.add(options)
	open, err := e.driver.bind(options)
	if err != nil {
		return none, e.Scrub(err)
	}
	setup.Log = e.secrets.logger(setup.Log)
	connection, err := open(ctx, setup)
	return connection, e.Scrub(err)
}

// Scrub returns an error whose message has none of the passwords and sdb values of the options, or nil for nil. Every
// error of a connection passes through it before it is shown.
func (e *Endpoint[C]) Scrub(err error) error {
	if err == nil {
		return nil
	}
	return &scrubbedError{message: e.secrets.scrub(err.Error()), cause: err}
}

type scrubbedError struct {
	message string
	cause   error
}

func (e *scrubbedError) Error() string { return e.message }
func (e *scrubbedError) Unwrap() error { return e.cause }
