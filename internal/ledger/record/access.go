package record

import "github.com/natronhq/natron/internal/wire"

var accessKinds = []func() Body{kind[Denied], kind[NextKey], kind[Listener], kind[Bookmark]}

// Denied is the latest key that was offered for an id which has another. An empty Public forgets it.
type Denied struct {
	ID     string `cbor:"1,keyasint"`
	Public string `cbor:"2,keyasint,omitempty"`
}

// NextKey is a key that a minion has vouched for. If it signs in before Until, it takes the place of that minion's.
type NextKey struct {
	ID     string `cbor:"1,keyasint"`
	Public string `cbor:"2,keyasint"`
	Until  int64  `cbor:"3,keyasint"`
}

// Listener lets a key follow live events with any NATS client. An empty Public revokes it.
type Listener struct {
	Name   string `cbor:"1,keyasint"`
	Public string `cbor:"2,keyasint,omitempty"`
	// Suspended is set by the fold for one from a restored backup, which may have been revoked since.
	Suspended bool `cbor:"3,keyasint,omitempty"`
}

// Bookmark moves or drops a subscriber's named position.
type Bookmark struct {
	wire.Bookmark
	Dropped bool `cbor:"3,keyasint,omitempty"`
}

func (*Denied) Kind() string   { return "key.denied" }
func (*NextKey) Kind() string  { return "key.next" }
func (*Listener) Kind() string { return "listener" }
func (*Bookmark) Kind() string { return "bookmark" }
