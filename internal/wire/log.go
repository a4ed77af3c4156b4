package wire

import "fmt"

// LogHole is the error for positions within the log's bounds that cannot be read. JetStream keeps a checksum with each message,
// and withholds or drops one that fails it.
type LogHole struct {
	// From is the position that was asked for, and Next the first that may be intact.
	From, Next uint64
}

func (h *LogHole) Error() string { return fmt.Sprintf("position %d of the log is damaged", h.From) }
