package guards

import (
	"context"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// Compile compiles a minion's pillar.
type Compile func(context.Context, wire.Caller, runtime.PillarOrder) (*value.Dict, error)

// Secrets marks the secrets in what Salt's minions send, as Natron's do for themselves. Marked text is masked for readers.
type Secrets struct {
	store   *store.Store
	compile Compile
	// minions holds a *known for each id.
	minions sync.Map
}

// known is the secrets of every pillar that one minion is known to have had.
type known struct {
	runtime.Secrets
	mu sync.Mutex
	// loaded is set once the pillar that the minion had before this term is among them.
	loaded bool
}

// NewSecrets returns the secrets of one term.
func NewSecrets(st *store.Store, compile Compile) *Secrets {
	return &Secrets{store: st, compile: compile}
}

func (s *Secrets) of(minion string) *known {
	k, found := s.minions.Load(minion)
	if !found {
		k, _ = s.minions.LoadOrStore(minion, &known{})
	}
	return k.(*known)
}

// Learn notes the secrets of a pillar that a minion is given.
func (s *Secrets) Learn(minion string, pillar *value.Dict) { s.of(minion).Learn(pillar) }

// load returns a minion's secrets. One that was taken over while it ran has a pillar that this master has never seen,
// so that is compiled. If it cannot be, the secrets that are known have to do.
func (s *Secrets) load(ctx context.Context, caller wire.Caller) (*known, error) {
	k := s.of(caller.Minion())
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.loaded {
		return k, nil
	}
	var pillar, grains *value.Dict
	err := s.store.View(func(state *store.State) {
		known := state.Describe(caller.Minion())
		pillar, grains = known.Pillar, known.Grains
	})
	if err != nil {
		return nil, err
	}
	if pillar == nil {
		if pillar, err = s.compile(ctx, caller, runtime.PillarOrder{Grains: grains.DeepCopy()}); wire.CutShort(err) || ctx.Err() != nil {
			return nil, wire.ErrRetry
		}
	}
	k.Learn(pillar)
	k.loaded = true
	return k, nil
}

// Mask marks, in place, the secrets of the caller's pillar in an event or a return, and those of its job's arguments.
// Nothing may be stored if it fails.
func (s *Secrets) Mask(ctx context.Context, caller wire.Caller, item wire.Item) error {
	var box *value.Box
	var jid string
	switch {
	case item.Event != nil:
		box, jid = &item.Event.Data, item.Event.JID
	case item.Return != nil:
		box, jid = &item.Return.Value, item.Return.JID
	default:
		return nil
	}
	if item.Return != nil && item.Report == nil && !value.HasText(box.V) {
		return nil
	}
	k, err := s.load(ctx, caller)
	if err != nil {
		return err
	}
	box.V = k.Mark(box.V)
	if item.Event != nil {
		item.Event.Tag = maskTag(k.Mark(item.Event.Tag))
	}
	if item.Report != nil {
		call := &item.Report.Call
		call.Args, _ = k.Mark(call.Args).(*value.List)
		call.Kwargs, _ = k.Mark(call.Kwargs).(*value.Dict)
	}
	if jid == "" {
		return nil
	}
	var call wire.Call
	err = s.store.View(func(state *store.State) {
		// Another minion's job must not count: what is masked would tell its sender that a guess was right.
		if job := state.Job(jid); job != nil && (job.Turns[caller.Minion()] != nil || state.Return(jid, caller.Minion()) != nil) {
			call = job.Record.Spec.Call
		}
	})
	box.V = runtime.WithSecretsOf(box.V, value.Tuple{call.Args, call.Kwargs})
	return err
}

// minTagSecret is the length below which a secret in a tag is taken for an ordinary word, which rules may be waiting for.
const minTagSecret = 12

// maskTag returns a tag, which can hold no marks, with its secrets replaced.
func maskTag(marked any) string {
	text, ok := marked.(*value.Text)
	if !ok {
		return value.Str(marked)
	}
	var tag strings.Builder
	for part, span := range text.Parts() {
		if span.Mark&value.Secret != 0 && len(part) >= minTagSecret {
			part = value.Masked
		}
		tag.WriteString(part)
	}
	return tag.String()
}

// MaskMine marks, in place, the secrets of the caller's pillar in its change of the mine.
func (s *Secrets) MaskMine(ctx context.Context, caller wire.Caller, change record.Mine) error {
	if len(change.Set) == 0 {
		return nil
	}
	k, err := s.load(ctx, caller)
	if err != nil {
		return err
	}
	for name, entry := range change.Set {
		entry.Value.V = k.Mark(entry.Value.V)
		change.Set[name] = entry
	}
	return nil
}
