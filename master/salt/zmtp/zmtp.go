// Package zmtp speaks ZeroMQ's wire protocol in its version 3.0, without security or heartbeats.
//
// In version 2.0 a SUB socket would give its identity. But libzmq 4.3.4, which Salt's packages have, closes every such connection
// after 30 seconds, since it never stops the timer of the handshake.
package zmtp

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
)

const (
	// The flags of a frame.
	more    = 1
	long    = 2
	command = 4
	// maxFrames bounds the frames of one message. A request has two, and a job one or two.
	maxFrames = 4
	// readSize is small because a master holds a buffer for each of thousands of idle connections.
	readSize = 512
)

// ErrTooLarge is wrapped by the error for a message beyond its reader's limit.
var ErrTooLarge = errors.New("the message is too large")

// Conn is a connection after its greeting. One goroutine may read while another writes.
type Conn struct {
	net.Conn
	// IdentityLength is the length of what the peer calls itself, which libzmq puts in its greeting. It is only a claim.
	IdentityLength int
	reader         *bufio.Reader
}

// ReadMessage returns the frames of the next message, which together have at most limit bytes. It takes memory as bytes
// arrive, and not as they are announced.
func (c *Conn) ReadMessage(limit int) (frames [][]byte, err error) {
	for len(frames) < maxFrames {
		flags, size, err := c.readHeader()
		if err != nil {
			return nil, err
		}
		if size > uint64(limit) {
			return nil, fmt.Errorf("%w: a frame has %d bytes, and %d were left", ErrTooLarge, size, limit)
		}
		limit -= int(size)
		frame, err := c.readFrame(int(size))
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
		if flags&more == 0 {
			return frames, nil
		}
	}
	return nil, fmt.Errorf("%w: it has more than %d frames", ErrTooLarge, maxFrames)
}

func (c *Conn) readFrame(size int) (frame []byte, err error) {
	const leastStep = 64 << 10
	for have := 0; have < size && err == nil; have = len(frame) {
		step := min(size-have, max(have, leastStep))
		frame = slices.Grow(frame, step)[:have+step]
		_, err = io.ReadFull(c.reader, frame[have:])
	}
	return frame, err
}

// Await waits until the next message begins to arrive.
func (c *Conn) Await() error {
	_, err := c.reader.Peek(1)
	return err
}

// BeginRequest reads a request, which is an empty frame and a body, up to that body. It returns the size of the body, which the
// caller then takes with Read.
func (c *Conn) BeginRequest(limit int) (int, error) {
	flags, size, err := c.readHeader()
	if err != nil {
		return 0, err
	}
	if flags&more == 0 || size != 0 {
		return 0, errNoRequest
	}
	flags, size, err = c.readHeader()
	switch {
	case err != nil:
		return 0, err
	case flags&more != 0:
		return 0, errNoRequest
	case size > uint64(limit):
		return 0, fmt.Errorf("%w: it has %d bytes, and the limit is %d", ErrTooLarge, size, limit)
	}
	return int(size), nil
}

var errNoRequest = errors.New("a request is not an empty frame and a body")

// Read returns the next bytes of a frame.
func (c *Conn) Read(b []byte) (int, error) { return c.reader.Read(b) }

// readHeader reads the header of a message's frame.
func (c *Conn) readHeader() (flags byte, size uint64, err error) {
	if flags, size, err = c.readAnyHeader(); err == nil && flags&command != 0 {
		err = errors.New("the peer sends a command, such as a heartbeat, which Salt's minions do not")
	}
	return flags, size, err
}

func (c *Conn) readAnyHeader() (flags byte, size uint64, err error) {
	if flags, err = c.reader.ReadByte(); err != nil {
		return 0, 0, err
	}
	if flags&^(more|long|command) != 0 {
		return 0, 0, fmt.Errorf("a frame has the unknown flags %#x", flags)
	}
	if flags&long == 0 {
		short, err := c.reader.ReadByte()
		return flags, uint64(short), err
	}
	err = binary.Read(c.reader, binary.BigEndian, &size)
	return flags, size, err
}

// WriteMessage sends frames as one message. A request and its reply begin with an empty frame.
func (c *Conn) WriteMessage(frames ...[]byte) error {
	const longestHeader = 9
	var size int
	for _, frame := range frames {
		size += longestHeader + len(frame)
	}
	message := make([]byte, 0, size)
	for i, frame := range frames {
		var flags byte
		if i < len(frames)-1 {
			flags = more
		}
		message = appendFrame(message, flags, frame)
	}
	_, err := c.Write(message)
	return err
}

func appendFrame(b []byte, flags byte, frame []byte) []byte {
	if len(frame) <= 0xff {
		b = append(b, flags, byte(len(frame)))
	} else {
		b = binary.BigEndian.AppendUint64(append(b, flags|long), uint64(len(frame)))
	}
	return append(b, frame...)
}
