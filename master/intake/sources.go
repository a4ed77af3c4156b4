package intake

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// maxPartitionName bounds the name of a partition, in bytes, well below what a row's key may have.
const maxPartitionName = 1024

// SourceBatch is what a source commits at once: events that have passed their check, and where it reads on after them.
type SourceBatch struct {
	caller  wire.Caller
	events  []wire.Event
	offsets map[string]int64
}

// NewSourceBatch returns an empty batch of a source.
func NewSourceBatch(caller wire.Caller) *SourceBatch {
	return &SourceBatch{caller: caller, offsets: map[string]int64{}}
}

// Add appends an event, or returns why the source may not send it.
func (b *SourceBatch) Add(event wire.Event) error {
	if err := checkEvent(b.caller, &event); err != nil {
		return err
	}
	b.events = append(b.events, event)
	return nil
}

// Len returns the number of events.
func (b *SourceBatch) Len() int { return len(b.events) }

// SetOffset notes where the source reads on in a partition.
func (b *SourceBatch) SetOffset(partition string, offset int64) error {
	if partition == "" || len(partition) > maxPartitionName {
		return fmt.Errorf("the name of the partition %.80q has %d bytes, want 1 to %d", partition, len(partition), maxPartitionName)
	}
	b.offsets[partition] = offset
	return nil
}

// offsetPrefix begins the ids under which the store's deliveries hold the offsets of a source, each as its row's digest.
func offsetPrefix(caller wire.Caller) string { return "offset\x00" + caller.Name() + "\x00" }

// SendFromSource commits the events and the offsets of a batch in one frame. While the store is full it commits nothing, and
// returns a *FullError.
func (s *Service) SendFromSource(ctx context.Context, batch *SourceBatch) error {
	if !batch.caller.IsSource() {
		return wire.ErrNotAllowed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if full := s.store.Full(); full != nil && batch.Len() > 0 {
		return &FullError{full}
	}
	return s.store.Do(func(tx *store.Tx) error {
		for i := range batch.events {
			appendEvent(tx, batch.caller, &batch.events[i], record.Cause{}, wire.Number{})
		}
		for partition, offset := range batch.offsets {
			tx.Append(record.Cause{}, &record.Delivery{ID: offsetPrefix(batch.caller) + partition, Digest: strconv.FormatInt(offset, 10), Until: forever})
		}
		return nil
	})
}

// FullError says why the master takes no events for now.
type FullError struct{ error }

// SourceOffsets returns where a source reads on in each partition. It asks the writer, and so sees every batch proposed before.
func (s *Service) SourceOffsets(caller wire.Caller) (map[string]int64, error) {
	if !caller.IsSource() {
		return nil, wire.ErrNotAllowed
	}
	return store.Decide(s.store, func(tx *store.Tx) (map[string]int64, error) {
		offsets, prefix := map[string]int64{}, offsetPrefix(caller)
		for _, row := range tx.Deliveries.Scan(prefix, false) {
			offset, err := strconv.ParseInt(row.Digest, 10, 64)
			if err != nil {
				return nil, fmt.Errorf("a stored offset cannot be read: %w", err)
			}
			offsets[strings.TrimPrefix(row.ID, prefix)] = offset
		}
		return offsets, nil
	})
}
