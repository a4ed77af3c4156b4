// Package beacons monitors a machine, and reports what it sees as events.
package beacons

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// Functions are the execution functions and custom modules that a beacon can reach.
type Functions interface {
	Call(ctx context.Context, name string, args fn.Args) (any, error)
	// HasCustom counts Salt's modules too, and HasOverride only the site's.
	HasCustom(ctx context.Context, kind, name string) bool
	HasOverride(ctx context.Context, kind, name string) bool
	// CheckCustom returns why there is no such custom function, or nil.
	CheckCustom(ctx context.Context, kind, name string) error
	CallCustom(ctx context.Context, kind, name string, args fn.Args) (any, error)
}

// Host is the minion as beacons see it.
type Host struct {
	ID  string
	Log *slog.Logger
	// Interval is that of the beacons that state none.
	Interval time.Duration
	// Functions is called once for each beacon.
	Functions func() Functions
	Send      func(tag string, data *value.Dict) error
	// StateLock is the file that a state run writes to when it begins, and closes when it ends.
	StateLock  string
	InStateRun func() bool
}

// Options are what every beacon takes.
type Options struct {
	Module   string        `arg:"beacon_module" doc:"The kind of beacon, if that is not its name."`
	Interval time.Duration `arg:"interval" doc:"Time between looks."`
	Quiet    bool          `arg:"disable_during_state_run" doc:"Report nothing while states are applied."`
	Enabled  bool          `arg:"enabled" default:"True" doc:"False keeps the beacon from running."`
	RunOnce  bool          `arg:"run_once" doc:"Look once, and then stop."`
	Rest     *value.Dict   `arg:"**" doc:"The options of its kind."`
}

// probe is one kind of beacon. It may have events to report beside an error. An event's "tag" ends its tag.
type probe interface {
	poll(ctx context.Context, functions Functions) ([]*value.Dict, error)
}

// follower is a probe that reports what has happened since it was opened.
type follower interface {
	open(b *beacon) error
	close()
}

// waker is a follower that knows when it has something to report, and what of that a state run has done.
type waker interface {
	wait(ctx context.Context, limit time.Duration)
}

// checker is a probe whose options need more checks than their types give.
type checker interface{ check() error }

func kinds() map[string]func(fn.Args) (probe, error) {
	return map[string]func(fn.Args) (probe, error){
		"inotify": newInotify, "service": bound[services], "diskusage": bound[diskUsage], "load": bound[load],
		"memusage": bound[memUsage], "ps": bound[processes], "log": bound[logFile], "cert_info": bound[certInfo], "status": bound[status],
	}
}

// Kinds returns the names of the built-in beacons.
func Kinds() []string { return slices.Sorted(maps.Keys(kinds())) }

// bound returns a probe with its options bound and checked.
func bound[T any, P interface {
	*T
	probe
	bind(fn.Args) error
}](args fn.Args) (probe, error) {
	p := P(new(T))
	err := p.bind(args)
	if c, ok := probe(p).(checker); ok && err == nil {
		err = c.check()
	}
	return p, err
}

// with gives a probe its options.
type with[A any] struct{ options A }

func (w *with[A]) bind(args fn.Args) (err error) {
	w.options, err = fn.Bind[A](args)
	return err
}

type beacon struct {
	Options
	host    *Host
	name    string
	written any
	stop    context.CancelFunc
	// problem is the last one that was logged.
	problem string
}

func parse(name string, written any) (*beacon, error) {
	keys, ok := value.Repack(written)
	if !ok {
		return nil, errors.New("want a list of options, each a map")
	}
	options, err := fn.Bind[Options](fn.Args{Keywords: keys})
	options.Module = cmp.Or(options.Module, name)
	return &beacon{Options: options, name: name, written: written}, err
}

func (b *beacon) builtIn(warn func(string)) (probe, error) {
	create := kinds()[b.Module]
	if create == nil {
		return nil, fn.Unknown(b.Module, Kinds())
	}
	return create(fn.Args{Keywords: b.Rest, Warn: warn})
}

// Check returns what is wrong with a beacon's configuration.
func Check(ctx context.Context, functions Functions, name string, written any) error {
	b, err := parse(name, written)
	if err != nil {
		return err
	}
	own := custom{b}
	_, fault := b.builtIn(func(string) {})
	if replaces, err := own.replaces(ctx, functions, fault); !replaces {
		return err
	}
	return own.validate(ctx, functions)
}

// Set is the beacons that are running. Without any, it has no goroutine and no timer.
type Set struct {
	Host
	running map[string]*beacon
	all     sync.WaitGroup
}

// Apply starts and stops beacons to match a configuration, and leaves alone those that it does not change. They run
// until the context ends. One goroutine calls it at a time.
func (s *Set) Apply(ctx context.Context, config *value.Dict) {
	if enabled, ok := config.Lookup("enabled"); ok && !value.Truth(enabled) {
		config = nil
	}
	before := s.running
	s.running = map[string]*beacon{}
	for key, written := range config.All() {
		name := value.Str(key)
		if old := before[name]; old != nil && value.Equal(old.written, written) {
			s.running[name] = old
			delete(before, name)
		} else if name != "enabled" {
			s.running[name] = s.start(ctx, name, written)
		}
	}
	for _, old := range before {
		old.stop()
	}
}

// Wait returns once the beacons have stopped.
func (s *Set) Wait() { s.all.Wait() }

// crashPause is the time after which a beacon that panicked is started again.
const crashPause = time.Minute

func (s *Set) start(ctx context.Context, name string, written any) *beacon {
	b, err := parse(name, written)
	if err != nil {
		s.Log.Error("a beacon does not run", "beacon", name, "cause", err)
	}
	if err != nil || !b.Enabled {
		return &beacon{written: written, stop: func() {}}
	}
	b.host = &s.Host
	ctx, b.stop = context.WithCancel(ctx)
	p, err := b.builtIn(func(message string) { s.Log.Warn("a beacon's option has no effect", "beacon", name, "cause", message) })
	release := func() {}
	if f, ok := p.(follower); ok && err == nil { // now, so that nothing after the change of configuration is missed
		if err = f.open(b); err == nil {
			release = f.close
		}
	}
	s.all.Go(func() {
		defer release()
		for ctx.Err() == nil {
			crash := panics.Contain(func() { b.run(ctx, p, err) })
			if crash == nil {
				return
			}
			b.report(crash)
			_ = clock.Sleep(ctx, crashPause) // the caller checks ctx
		}
	})
	return b
}

// run looks until the context ends. A custom module takes the place of the built-in probe, or of its fault, for as
// long as it is there: a sync may bring, fix or remove it at any time.
func (b *beacon) run(ctx context.Context, builtIn probe, fault error) {
	functions, own := b.host.Functions(), custom{b}
	var p probe
	var chosen time.Time
	defer func() {
		if p == own {
			own.finish(ctx, functions)
		}
	}()
	for ctx.Err() == nil {
		if time.Since(chosen) >= customPoll {
			replaces, err := own.replaces(ctx, functions, fault)
			if !replaces {
				p = builtIn
			} else if p != own {
				p = own
				err = own.validate(ctx, functions)
			}
			if err != nil {
				p = nil
				if ctx.Err() == nil {
					b.report(err)
				}
				_ = clock.Sleep(ctx, customPoll) // the caller checks ctx
				continue
			}
			chosen = time.Now()
		}
		w, wakes := p.(waker)
		if wakes || !b.Quiet || !b.host.InStateRun() {
			b.pollOnce(ctx, p, functions)
			if b.RunOnce {
				return
			}
		} else if log, ok := p.(*logFile); ok {
			log.skip()
		}
		if wakes && b.Interval == 0 {
			w.wait(ctx, b.host.Interval)
		} else {
			_ = clock.Sleep(ctx, max(cmp.Or(b.Interval, b.host.Interval), 10*time.Millisecond)) // the caller checks ctx
		}
	}
}

// pollOnce sends what a probe has to report.
func (b *beacon) pollOnce(ctx context.Context, p probe, functions Functions) {
	var events []*value.Dict
	err := panics.Catch(func() (err error) {
		events, err = p.poll(ctx, functions)
		return err
	})
	if ctx.Err() != nil {
		return
	}
	for _, data := range events {
		if refused := b.send(data); refused != nil {
			err = refused
		}
	}
	b.report(err)
}

// report logs a problem, but not again for as long as it lasts.
func (b *beacon) report(err error) {
	if err == nil {
		b.problem = ""
	} else if err.Error() != b.problem {
		b.problem = err.Error()
		b.host.Log.Error("a beacon does not work", "beacon", b.name, "cause", err)
	}
}

func (b *beacon) send(data *value.Dict) error {
	tag := "salt/beacon/" + b.host.ID + "/" + b.name + "/" + data.Str("tag")
	data.Delete("tag")
	data.Set("id", b.host.ID)
	return b.host.Send(fitTag(tag), data)
}

// fitTag makes a tag of text that may hold any file's name. The event's data has the name as it is.
func fitTag(tag string) string {
	tag = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, tag)
	return strings.ToValidUTF8(tag[:min(len(tag), wire.MaxTag)], "")
}
