package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/pack"
)

// A frame is the MessagePack map {head: {}, body: BYTES}, and its body is a tag, tagEnd, and the data in MessagePack.
// Salt 3008 puts four bytes of length before the frames that it sends, but expects none before those that it reads.
const (
	tagEnd = "\n\n"
	// maxBody leaves room for MessagePack being longer than the log's encoding, by which an event's size is limited.
	maxBody = 2 * wire.MaxEvent
	// frameStart begins every frame that Salt sends: a map of two, an empty head, and the key of the body.
	frameStart = "\x82\xa4head\x80\xa4body"
)

// appendFrame appends an event for a reader. It changes the data.
func appendFrame(b []byte, tag string, data *value.Dict) ([]byte, error) {
	body, err := pack.Append([]byte(tag+tagEnd), withBinary(data))
	if err != nil {
		return b, err
	}
	return msgp.AppendBytes(append(b, frameStart...), body), nil
}

// withBinary turns each string that is not UTF-8 into bytes, in place. One such string would make Salt read all
// others as bytes too, the keys among them.
func withBinary(v any) any {
	if text, ok := value.String(v); ok && !utf8.ValidString(text) {
		return pack.Binary(text)
	}
	if dict, ok := v.(*value.Dict); ok {
		for _, key := range dict.Keys() {
			item := withBinary(dict.Get(key))
			if text, ok := value.String(key); ok && !utf8.ValidString(text) {
				dict.Delete(key)
				key = strings.ToValidUTF8(text, "\uFFFD")
			}
			dict.Set(key, item)
		}
	}
	items, _ := value.Items(v)
	for i, item := range items {
		items[i] = withBinary(item)
	}
	return v
}

// readFrame returns the body of the next frame. After an error the stream is of no further use.
func readFrame(r *msgp.Reader) ([]byte, error) {
	first, err := r.R.Peek(1)
	if err != nil {
		return nil, err
	}
	if first[0] != frameStart[0] {
		if _, err := r.R.Skip(4); err != nil { // the body has a length of its own
			return nil, err
		}
	}
	start, err := r.R.Next(len(frameStart))
	if err != nil {
		return nil, err
	}
	if string(start) != frameStart {
		return nil, errors.New("it is not a frame of Salt's event bus")
	}
	size, err := r.ReadBytesHeader()
	if err != nil {
		return nil, err
	}
	if size > maxBody {
		return nil, fmt.Errorf("an event has %d bytes, and the limit is %d", size, wire.MaxEvent)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	return body, nil
}

// eventOf reads a frame's body, and refuses what the log would.
func eventOf(body []byte) (wire.Event, error) {
	tag, packed, _ := bytes.Cut(body, []byte(tagEnd))
	data, err := pack.DecodeMap(packed, wire.MaxEvent)
	if err == nil {
		data.Delete("_stamp") // the log has a time of its own
		err = wire.Operator().CheckEvent(string(tag), data)
	}
	if err != nil {
		return wire.Event{}, fmt.Errorf("%.100q: %w", tag, err)
	}
	return wire.Event{Tag: string(tag), Data: value.Box{V: data}}, nil
}
