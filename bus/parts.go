package bus

import (
	"bytes"
	"encoding/binary"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
)

// A message of any size travels as parts. Each has the message's id, its own number and the number of parts.
const (
	partSize   = 1 << 20
	partHeader = 12
)

func publish(conn *nats.Conn, subject string, id uint64, message []byte) error {
	for part := range partsOf(id, message) {
		if err := conn.Publish(subject, part); err != nil {
			return err
		}
	}
	return nil
}

func partsOf(id uint64, message []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		count := max(1, (len(message)+partSize-1)/partSize)
		for i := range count {
			content := message[i*partSize : min((i+1)*partSize, len(message))]
			part := make([]byte, partHeader, partHeader+len(content))
			binary.BigEndian.PutUint64(part, id)
			binary.BigEndian.PutUint16(part[8:], uint16(i))
			binary.BigEndian.PutUint16(part[10:], uint16(count))
			if !yield(append(part, content...)) {
				return
			}
		}
	}
}

// assembler joins parts. It is used by one subscription's goroutine.
type assembler struct {
	// limit bounds the parts that one sender may have unfinished. 0 means no bound.
	limit    int
	unjoined map[unjoinedKey]*unjoined
}

type unjoinedKey struct {
	sender Peer
	id     uint64
}

type unjoined struct {
	parts [][]byte
	heard time.Time
}

// add returns the message that a part completes, or nil. A message with a gap is dropped; its sender tries again.
func (a *assembler) add(sender Peer, part []byte) (id uint64, message []byte) {
	if len(part) <= partHeader {
		return 0, nil
	}
	id = binary.BigEndian.Uint64(part)
	number, count := int(binary.BigEndian.Uint16(part[8:])), int(binary.BigEndian.Uint16(part[10:]))
	if count == 1 {
		return id, part[partHeader:]
	}
	key, held := unjoinedKey{sender, id}, 0
	for other, u := range a.unjoined {
		if time.Since(u.heard) > time.Minute {
			delete(a.unjoined, other)
		} else if other.sender == sender {
			held += len(u.parts)
		}
	}
	u := a.unjoined[key]
	delete(a.unjoined, key)
	if number == 0 {
		u = &unjoined{}
	}
	if u == nil || len(u.parts) != number || a.limit > 0 && held >= a.limit {
		return id, nil
	}
	u.parts, u.heard = append(u.parts, part[partHeader:]), time.Now()
	if len(u.parts) == count {
		return id, bytes.Join(u.parts, nil)
	}
	if a.unjoined == nil {
		a.unjoined = map[unjoinedKey]*unjoined{}
	}
	a.unjoined[key] = u
	return id, nil
}
