package otlp

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// maxRemembered is the size of each of the two generations of remembered records. Others are read from the log again.
const maxRemembered = 4096

// spanKey names a span within its trace: by the record that begins it, and for a step by its index too, plus one.
type spanKey struct {
	seq  uint64
	step int
}

// cause is what later spans need of a record. It holds none of the record's data.
type cause struct {
	// time is the log's.
	time int64
	// root is the first record of its chain.
	root uint64
	// span is the one that the record's effects lie below. It is zero if that is the one of the record's own cause.
	span   spanKey
	parent parent
	// name and attributes are those of the span that the record begins, if it begins one.
	name       string
	attributes attributes
	// trace is set for the first record of a chain.
	trace *trace
}

// parent is a span, or else the record whose span it is.
type parent struct {
	span spanKey
	seq  uint64
}

// trace is what the spans of one chain of causes share.
type trace struct {
	// seed is that of the spans' ids. It has the time in it, since other logs have the same seqs.
	seed [16]byte
	// remote is the span of a webhook's sender. Without one it has only the trace's id.
	remote   wire.TraceParent
	selected bool
}

func newTrace(seq uint64, time int64, selected bool) *trace {
	sum := sha256.Sum256(message{}.fixed64(1, seq).fixed64(2, uint64(time)))
	return &trace{seed: [16]byte(sum[:]), remote: wire.TraceParent{Trace: [16]byte(sum[:])}, selected: selected}
}

func (t *trace) spanID(key spanKey) spanID {
	if key == (spanKey{}) {
		return t.remote.Span
	}
	sum := sha256.Sum256(binary.AppendVarint(binary.AppendUvarint(t.seed[:], key.seq), int64(key.step)))
	return spanID(sum[:])
}

// causes finds earlier records.
type causes struct {
	// store and selects may be nil.
	store         *store.Store
	selects       func(*record.Record) bool
	recent, older map[uint64]*cause
}

func (c *causes) remember(seq uint64, found *cause) {
	if c.recent == nil || len(c.recent) >= maxRemembered {
		c.recent, c.older = map[uint64]*cause{}, c.recent
	}
	c.recent[seq] = found
}

// find returns nil for a record that the log no longer has.
func (c *causes) find(ctx context.Context, seq uint64) (*cause, error) {
	if found, ok := c.recent[seq]; ok || seq == 0 || c.store == nil {
		return found, nil
	}
	if found, ok := c.older[seq]; ok {
		c.remember(seq, found)
		return found, nil
	}
	records, err := c.store.Read(ctx, seq-1)
	if gap := new(store.Gap); errors.As(err, &gap) {
		c.remember(seq, nil)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Its neighbours tend to be asked for next, and each would have the whole frame read again.
	for _, r := range records[1:min(len(records), 64)] {
		c.note(r)
	}
	return c.note(records[0]), nil
}

// note remembers a record.
func (c *causes) note(r *record.Record) *cause {
	if known := c.recent[r.Seq]; known != nil {
		return known
	}
	noted := describe(r)
	if r.Cause.Root == 0 {
		noted.trace = newTrace(r.Seq, r.Time, c.selects == nil || c.selects(r))
		if remote, ok := traceParentOf(r); ok {
			noted.trace.remote = remote
		}
	}
	c.remember(r.Seq, noted)
	return noted
}

// traceParentOf looks only at webhooks, so that no minion can add spans to another system's trace.
func traceParentOf(r *record.Record) (wire.TraceParent, bool) {
	event, ok := r.Body.(*record.Event)
	if !ok || !strings.HasPrefix(event.Name+"/", "salt/netapi/hook/") {
		return wire.TraceParent{}, false
	}
	return wire.ParseTraceParent(value.Str(value.Mask(event.Fields.Get("traceparent"))))
}

// traceOf returns the trace of a chain. One whose first record is gone goes on as another trace.
func (c *causes) traceOf(ctx context.Context, root uint64) (*trace, error) {
	first, err := c.find(ctx, root)
	if first == nil || first.trace == nil {
		return newTrace(root, 0, c.selects == nil), err
	}
	return first.trace, nil
}

// resolve returns the span that a parent stands for, or zero at the top of the chain.
func (c *causes) resolve(ctx context.Context, p parent) (spanKey, error) {
	for p.span == (spanKey{}) && p.seq != 0 {
		found, err := c.find(ctx, p.seq)
		if found == nil {
			return spanKey{seq: p.seq}, err
		}
		if found.span != (spanKey{}) {
			return found.span, nil
		}
		p = found.parent
	}
	return p.span, nil
}
