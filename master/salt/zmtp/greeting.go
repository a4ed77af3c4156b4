package zmtp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
)

// SocketType is the role of one end of a connection.
type SocketType string

// The socket types, named as in the handshake.
const (
	Pub    SocketType = "PUB"
	Sub    SocketType = "SUB"
	Req    SocketType = "REQ"
	Router SocketType = "ROUTER"
)

// peers holds the one socket type that each may talk to.
var peers = map[SocketType]SocketType{Pub: Sub, Sub: Pub, Req: Router, Router: Req}

// FirstByte begins every greeting. A TLS hello begins with another.
const FirstByte = 0xff

const (
	version = 3
	// A greeting is a signature, the version in two bytes, the name of a security mechanism, and zeros.
	signatureBytes = 10
	greetingBytes  = 64
	mechanism      = "NULL\x00"
	// ready begins the command that follows the greeting. Its properties come next.
	ready         = "\x05READY"
	maxReadyBytes = 512
	typeProperty  = "Socket-Type"
)

// Greet exchanges greetings and socket types. The caller sets the connection's deadline, and closes it after an error.
func Greet(conn net.Conn, own SocketType, identity string) (_ *Conn, err error) {
	c := &Conn{Conn: conn, reader: bufio.NewReaderSize(conn, readSize)}
	if _, err := conn.Write(Greeting(own, identity)); err != nil {
		return nil, err
	}
	if c.IdentityLength, err = c.readGreeting(); err != nil {
		return nil, err
	}
	theirs, err := c.readSocketType()
	if err != nil {
		return nil, err
	}
	if theirs != peers[own] {
		return nil, fmt.Errorf("the peer's socket has the type %.20q, want %s", theirs, peers[own])
	}
	return c, nil
}

// Greeting returns all that a socket sends before its first message.
func Greeting(own SocketType, identity string) []byte {
	greeting := make([]byte, greetingBytes)
	start := binary.BigEndian.AppendUint64(append(greeting[:0], FirstByte), uint64(len(identity)+1))
	copy(greeting[len(start):], append([]byte{0x7f, version, 0}, mechanism...))
	properties := append(append([]byte(ready), byte(len(typeProperty))), typeProperty...)
	properties = append(binary.BigEndian.AppendUint32(properties, uint32(len(own))), own...)
	return appendFrame(greeting, command, properties)
}

func (c *Conn) readGreeting() (identityLength int, err error) {
	// A peer of an earlier version has a shorter greeting.
	start, err := c.reader.Peek(signatureBytes + 1)
	if err != nil {
		return 0, err
	}
	if start[0] != FirstByte || start[signatureBytes-1]&1 == 0 || start[signatureBytes] < version {
		return 0, errors.New("the peer does not speak ZeroMQ's protocol in version 3 or later")
	}
	greeting := make([]byte, greetingBytes)
	if _, err := io.ReadFull(c.reader, greeting); err != nil {
		return 0, err
	}
	if !bytes.HasPrefix(greeting[signatureBytes+2:], []byte(mechanism)) {
		return 0, errors.New("the peer asks for a security mechanism of ZeroMQ's, which Salt does not use")
	}
	const maxIdentity = 255
	return int(min(binary.BigEndian.Uint64(greeting[1:])-1, maxIdentity)), nil
}

var errNotReady = errors.New("the peer's greeting is not followed by its socket type")

func (c *Conn) readSocketType() (SocketType, error) {
	flags, size, err := c.readAnyHeader()
	if err != nil {
		return "", err
	}
	if flags&command == 0 || size > maxReadyBytes {
		return "", errNotReady
	}
	frame, err := c.readFrame(int(size))
	if err != nil {
		return "", err
	}
	// Each property is a name and a value, whose lengths take one byte and four.
	rest, isReady := bytes.CutPrefix(frame, []byte(ready))
	for isReady && len(rest) > 0 && len(rest) >= int(rest[0])+5 {
		name, after := rest[1:1+int(rest[0])], rest[1+int(rest[0]):]
		length := uint64(binary.BigEndian.Uint32(after))
		if length > uint64(len(after)-4) {
			break
		}
		if bytes.EqualFold(name, []byte(typeProperty)) {
			return SocketType(after[4 : 4+length]), nil
		}
		rest = after[4+length:]
	}
	return "", errNotReady
}
