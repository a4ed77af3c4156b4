package connect

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// SourcesOption declares the master's option.
type SourcesOption struct {
	Sources []any `arg:"sources" doc:"Systems whose messages become events. Each has a name and a driver, and may have max_rate."`
}

// sourceOptions are the keys that every source has.
type sourceOptions struct {
	MaxRate int `arg:"max_rate" default:"0" doc:"Messages a second beyond which the rest wait at the server; 0 for no limit."`
}

func (o sourceOptions) Check() error {
	if o.MaxRate < 0 {
		return fmt.Errorf("max_rate is %d, want 0 or more", o.MaxRate)
	}
	return nil
}

// SourceConfig is the option "sources", checked.
type SourceConfig struct {
	entries []entry[Source, sourceOptions]
}

// ReadSources reads the option "sources". It reaches no server.
func ReadSources(files *config.Files, drivers []Driver[Source]) (SourceConfig, error) {
	entries, err := readEntries[Source, sourceOptions](files, "sources", drivers)
	return SourceConfig{entries}, err
}

// sourceRunner keeps one source receiving.
type sourceRunner struct {
	entry[Source, sourceOptions]
	master Master
	caller wire.Caller
	health *health
	log    *slog.Logger
	// limiter is nil without max_rate.
	limiter *rate.Limiter
}

func newSourceRunner(master Master, e entry[Source, sourceOptions], h *health) *sourceRunner {
	r := &sourceRunner{entry: e, master: master, caller: wire.SourceCaller(e.name), health: h, log: master.Log.With(SourceKind, e.name)}
	if limit := e.options.MaxRate; limit > 0 {
		r.limiter = rate.NewLimiter(rate.Limit(limit), limit)
	}
	return r
}

// run opens the source again after each failure, until the term ends.
func (r *sourceRunner) run() {
	ctx := r.master.Tasks.Context()
	var pauses backoff
	for {
		began, before := time.Now(), r.health.get().Events
		err := panics.Catch(func() error { return r.receive(ctx) })
		if ctx.Err() != nil || errors.Is(err, store.ErrStopped) {
			return
		}
		if err == nil {
			err = errors.New("the driver stopped, and gave no cause")
		}
		r.fail(err)
		// A connection alone is no progress: a server may take each one and drop it at once.
		if r.health.get().Events > before || time.Since(began) > maxPause {
			pauses.reset()
		}
		if clock.Sleep(ctx, pauses.next()) != nil {
			return
		}
	}
}

// receive opens the source, and lets it read from the stored positions until it fails.
func (r *sourceRunner) receive(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	positions, err := r.master.Intake.SourceOffsets(r.caller)
	if err != nil {
		return err
	}
	source, err := r.endpoint.Open(ctx, r.master.setup(SourceKind, r.name), r.master.Resolve)
	if err != nil {
		return err
	}
	in := &inbox{sourceRunner: r, open: ctx, positions: positions}
	defer in.close()
	defer cancel() // first, so that close need not wait for a call of Store that is held back
	return source.Receive(ctx, in)
}

func (r *sourceRunner) works() {
	if r.health.up() {
		r.log.Warn("a source is up again")
	}
}

func (r *sourceRunner) fail(cause error) {
	r.health.update(func(s *Status) { s.Lag = UnknownLag })
	if cause = r.endpoint.Scrub(cause); r.health.fail(Down, cause) {
		r.log.Error("a source is down, and is tried again", "cause", errorText(cause))
	}
}
