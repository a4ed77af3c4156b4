package runtime

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// maxSecrets is the number of lines at which those of earlier pillars are forgotten.
	maxSecrets = 1 << 16
	// learnTime is how long a return waits for a first pillar.
	learnTime = 30 * time.Second
)

// Secrets are those of every pillar that a host has had, line by line: a file may still hold one that has been replaced.
// The zero value is ready for use, and nil knows none.
type Secrets struct {
	mu     sync.Mutex
	lines  map[string]bool
	finder *value.Finder
}

// Learn adds the secrets of a pillar.
func (s *Secrets) Learn(pillar *value.Dict) { s.add(value.SecretsIn(pillar)) }

func (s *Secrets) add(found []*value.Text) {
	if s == nil || found == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lines == nil || len(s.lines) > maxSecrets {
		s.lines = map[string]bool{}
	}
	known := len(s.lines)
	for _, secret := range found {
		for line := range strings.Lines(secret.S) {
			line = strings.TrimSpace(line)
			if len(line) >= value.MinSecret {
				s.lines[line] = true
			}
		}
	}
	if len(s.lines) > known {
		s.finder = value.NewFinder(slices.Collect(maps.Keys(s.lines)))
	}
}

// Mark returns a value in which the secrets are marked wherever they are repeated.
func (s *Secrets) Mark(v any) any {
	if s == nil {
		return v
	}
	s.mu.Lock()
	finder := s.finder
	s.mu.Unlock()
	return finder.Mark(v)
}

// MarkItem marks the secrets in an event or a return that is about to be sent.
func (s *Secrets) MarkItem(item wire.Item) {
	if item.Event != nil {
		item.Event.Data.V = s.Mark(item.Event.Data.V)
	}
	if item.Return != nil {
		item.Return.Value.V = s.Mark(item.Return.Value.V)
	}
}

// LearnSecrets compiles a minion's pillar if it holds none yet. If that fails, the secrets that are known have to do.
func (e *Env) LearnSecrets(ctx context.Context) {
	if e.Secrets == nil || e.Held == nil || e.Held.value.Load() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, learnTime)
	defer cancel()
	if _, err := e.Held.get(ctx, e, false); err != nil {
		e.Log.Debug("there is no pillar whose secrets could be masked", "cause", err)
	}
}

// markReturn marks the secrets in what a job returns. It asks for no pillar under salt-call, which need not have a
// master: there that is left to whatever passes the return on.
func (e *Env) markReturn(ctx context.Context, result any) any {
	if e.Held != nil && e.Held.value.Load() == nil && e.reachesPillar() && value.HasText(result) {
		e.LearnSecrets(ctx)
	}
	return e.Secrets.Mark(result)
}

// reachesPillar reports whether this is a daemon or a host under SSH that need not wait for a master to get its pillar.
func (e *Env) reachesPillar() bool {
	if e.Jobs == nil {
		return e.Held.source != nil
	}
	if e.Own != nil || e.Master == nil {
		return true
	}
	client, err := e.Master()
	return err == nil && client.Address() != ""
}

// WithSecretsOf returns a value in which the secrets of another are marked wherever they are repeated, however short.
func WithSecretsOf(v, other any) any {
	var secrets []string
	for _, secret := range value.SecretsIn(other) {
		text := secret.S
		if words, _ := shellquote.Split(text); value.Marks(secret)&value.Quoted != 0 && len(words) == 1 {
			text = words[0]
		}
		text = strings.TrimSpace(text)
		if text != "" {
			secrets = append(secrets, text)
		}
	}
	return value.NewFinder(secrets).Mark(v)
}
