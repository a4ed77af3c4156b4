package bus

import (
	"context"
	"errors"
	"slices"

	"github.com/natronhq/natron/internal/wire"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"
)

// Hole is the error for messages of the log that damage has taken.
type Hole = wire.LogHole

// LostMessage returns the stream message that keeps a damaged one's position in a backup.
func LostMessage() []byte { return []byte{lostPart} }

// IsLost reports whether a stream message is a LostMessage.
func IsLost(message []byte) bool { return message[0]&lostPart != 0 }

// holeAt returns the hole that a failed read has met, or nil if it failed for another reason.
func (l *Log) holeAt(ctx context.Context, position uint64, failure error) *Hole {
	var refusal *server.ApiError
	if !errors.As(failure, &refusal) || refusal.ErrCode != uint16(server.JSNoMessageFoundErr) {
		return nil
	}
	replica, err := l.server.replica()
	if err != nil || position > replica.State.LastSeq {
		return nil
	}
	if first, _, err := l.Bounds(ctx); err != nil || position < first {
		return nil
	}
	hole := &Hole{From: position, Next: position + 1}
	if replica.State.NumDeleted == 0 {
		return hole
	}
	// JetStream may have dropped the rest of a block. Without its list, the reader meets those positions one by one.
	stream, err := l.js.Stream(ctx, streamName)
	if err != nil {
		return hole
	}
	info, err := stream.Info(ctx, jetstream.WithDeletedDetails(true))
	if err != nil {
		return hole
	}
	for _, dropped := range slices.Sorted(slices.Values(info.State.Deleted)) {
		if dropped == hole.Next {
			hole.Next++
		}
	}
	return hole
}
