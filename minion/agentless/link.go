// Package agentless runs functions on machines that have no minion. The caller installs Natron's binary over SSH and
// starts it as an agent for one job. The agent asks the caller for files and pillar over the session, and ends by
// sending the job's result.
package agentless

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// Subcommand is the argument that makes the binary an agent.
const Subcommand = "agentless"

// jobMessage is the caller's first message.
type jobMessage struct {
	Version string
	// Dir is the agent's own folder.
	Dir       string
	Opts      *value.Dict
	JID, User string
	Call      wire.Call
}

// request is a message of the agent, with one field set. All but Log and Return get a reply.
type request struct {
	Envs    bool                 `cbor:",omitempty"`
	Entries *fileRef             `cbor:",omitempty"`
	Stat    *fileRef             `cbor:",omitempty"`
	Read    *fileRef             `cbor:",omitempty"`
	Pillar  *runtime.PillarOrder `cbor:",omitempty"`
	Tops    *runtime.TopsOrder   `cbor:",omitempty"`
	Log     string               `cbor:",omitempty"`
	Return  *wire.Return         `cbor:",omitempty"`
}

type fileRef struct {
	Env, Path string
	Offset    int64
}

type reply struct {
	Error   string             `cbor:",omitempty"`
	Missing bool               `cbor:",omitempty"`
	Envs    []string           `cbor:",omitempty"`
	Entries []fileserver.Entry `cbor:",omitempty"`
	// Info also comes with a file's first piece.
	Info   fileserver.Info
	Data   []byte          `cbor:",omitempty"`
	Pillar *value.Dict     `cbor:",omitempty"`
	Tops   []top.Selection `cbor:",omitempty"`
}

const (
	// frameMark comes before the length and the CBOR of each message. Text between messages, such as a login script's
	// background job prints, never has this byte.
	frameMark  = 0xff
	maxMessage = wire.MaxReturn + 1<<20
	pieceSize  = 1 << 20
)

// link carries messages over a session.
type link struct {
	in  *bufio.Reader
	out io.Writer
}

func (l link) send(message any) error {
	body, err := wire.Encoding.Marshal(message)
	if err != nil {
		return err
	} else if len(body) > maxMessage {
		return tooLarge(len(body))
	}
	_, err = l.out.Write(append(binary.BigEndian.AppendUint32([]byte{frameMark}, uint32(len(body))), body...))
	return err
}

func tooLarge(size int) error {
	return fmt.Errorf("a message has %d bytes, and the limit is %d MiB", size, maxMessage>>20)
}

func (l link) receive(message any) error {
	for {
		if b, err := l.in.ReadByte(); err != nil {
			return err
		} else if b == frameMark {
			break
		}
	}
	var size uint32
	if err := binary.Read(l.in, binary.BigEndian, &size); err != nil {
		return err
	} else if size > maxMessage {
		return tooLarge(int(size))
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(l.in, body); err != nil {
		return err
	}
	return wire.Decoding.Unmarshal(body, message)
}
