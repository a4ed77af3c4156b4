package pillar

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/fileserver"
)

// maxShared bounds the pillars that are kept, of which there is one for each choice of environments.
const maxShared = 16

// Freshness says how old a shared pillar may be.
type Freshness struct {
	// Since is a time after which the pillar was compiled, or its files were found unchanged.
	Since time.Time
	// MaxAge is for how long what it took from programs, external sources and the like counts as unchanged.
	MaxAge time.Duration
}

// Shared keeps a machine's own pillar for all the work that reads it. The zero value is ready for use.
type Shared struct {
	mu     sync.Mutex
	latest map[sharedKey]*check
}

type sharedKey struct {
	Request
	modules any
}

// check is one look at whether a pillar still holds, which compiles it if not.
type check struct {
	began time.Time
	done  chan struct{}
	// found is nil if the check broke off.
	found *Compiled
}

// Compiled is a pillar that is shared. Nobody changes it.
type Compiled struct {
	Pillar *value.Dict
	// Secrets holds the pillar's, and is far smaller.
	Secrets *value.Dict

	began    time.Time
	files    fileserver.Source
	volatile bool
}

// Get returns a pillar that is fresh enough. Modules is any comparable value that changes with the site's own modules.
func (s *Shared) Get(ctx context.Context, c *Compiler, request Request, modules any, want Freshness) (*Compiled, error) {
	for {
		current, last, isOwn := s.join(sharedKey{request, modules}, want.Since)
		if isOwn {
			return current.run(ctx, c, request, last, want)
		}
		select {
		case <-current.done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if found := current.found; found != nil && (!found.volatile || found.began.After(want.Since) || found.mayStay(want)) {
			return found, nil
		}
		s.forget(current)
	}
}

// join returns a check that began after a time. If there is none, it begins one for the caller to run, and also returns what
// the last one has found.
func (s *Shared) join(key sharedKey, since time.Time) (current *check, last *Compiled, isOwn bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if before := s.latest[key]; before != nil && before.began.After(since) {
		return before, nil, false
	} else if before != nil {
		select {
		case <-before.done:
			last = before.found
		default:
		}
	} else if s.latest == nil || len(s.latest) >= maxShared {
		s.latest = map[sharedKey]*check{}
	}
	s.latest[key] = &check{began: time.Now(), done: make(chan struct{})}
	return s.latest[key], last, true
}

func (s *Shared) forget(failed *check) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.latest, func(_ sharedKey, c *check) bool { return c == failed })
}

func (k *check) run(ctx context.Context, c *Compiler, request Request, last *Compiled, want Freshness) (_ *Compiled, err error) {
	defer close(k.done)
	defer panics.Recover(&err)
	if last != nil && (!last.volatile || last.mayStay(want)) && fileserver.Unchanged(ctx, last.files) {
		k.found = last
		return last, nil
	}
	r, compiled := c.begin(request), &Compiled{began: k.began}
	ctx = volatile.Watch(ctx)
	compiled.volatile = volatile.During(ctx, func() { compiled.Pillar, err = r.compile(ctx) })
	if err != nil {
		return nil, err
	}
	compiled.files, compiled.volatile = r.files, compiled.volatile || r.errors != nil
	compiled.Secrets = value.NewDict()
	for _, secret := range value.SecretsIn(compiled.Pillar) {
		compiled.Secrets.Set(int64(compiled.Secrets.Len()), secret)
	}
	k.found = compiled
	return compiled, nil
}

// mayStay reports whether a volatile pillar is young enough. One with errors never is.
func (c *Compiled) mayStay(want Freshness) bool {
	return time.Since(c.began) < want.MaxAge && !c.Pillar.Has(ErrorsKey)
}
