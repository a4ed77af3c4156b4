package connect

import "context"

// Source is a driver that reads messages from another system. It knows nothing of tags, JSON or the log.
type Source interface {
	// Receive connects, and hands what it reads to the inbox until the context ends or it cannot go on. It returns the cause,
	// with its connections closed and its goroutines ended. It is then called again after a pause, with a new inbox, and never
	// twice at once. It must return when the inbox returns an error.
	Receive(ctx context.Context, inbox Inbox) error
}

// Inbox takes the messages of one call of Receive. Its methods may be called from any goroutine.
type Inbox interface {
	// Positions returns the offset of each partition, as it was last committed before this call of Receive. The map is the
	// caller's to change.
	Positions() map[string]int64
	// Store commits an event for each message, in order, and each position together with its message. It returns once all are
	// committed, and only then may they be acknowledged. It waits for as long as the master takes no events. No content of a
	// message makes it fail. After an error some first messages may have been committed, with their positions.
	//
	// A call costs a sync of the disk, so a driver passes all the messages that it has at hand.
	Store(ctx context.Context, messages []Message) error
	// Seek commits positions that no message comes with, such as where a partition began when it was first seen.
	Seek(ctx context.Context, positions []Position) error
	// Connected reports that the server has been reached, and that messages published from now on will be received.
	Connected()
	// Failing reports a failure that the driver retries by itself. Messages may still be stored meanwhile, and only Connected
	// ends that state.
	Failing(cause error)
	// SetLag reports how many messages wait at the server. A driver that cannot tell never calls it.
	SetLag(messages int64)
}

// Message is what a source has read.
type Message struct {
	// Topic becomes the end of the event's tag. It may hold any bytes.
	Topic string
	// Payload should be a JSON map. It is not used after Store has returned.
	Payload []byte
	// Key and Headers are optional, and are put into the event beside the payload.
	Key     []byte
	Headers []Header
	// Position is where reading goes on after this message. It is zero if the server keeps the position.
	Position Position
	// Gap, if set, makes this a report in place of a message: it says which messages of the topic can no longer be read.
	Gap string
}

// Header is a name and a value that come with a message.
type Header struct{ Name, Value string }

// Position is where a source goes on reading one partition.
type Position struct {
	// Partition is the driver's name for one ordered sequence of messages, such as "orders/3".
	Partition string
	// Offset is that of the next message to read. The last one committed counts, even if it is lower than an earlier one.
	Offset int64
}
