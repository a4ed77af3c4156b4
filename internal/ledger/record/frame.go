package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// A frame is a version byte, the seq of its first record and its time as 8 bytes each, and then for each record an
// envelope and a body in CBOR.
const (
	frameVersion  = 1
	recordVersion = 1
	// referringVersion is that of a record with references, in which an earlier release would take None for a return.
	referringVersion = 2
	headerSize       = 17
)

// MaxBytes is the greatest encoded size of a record.
const MaxBytes = 384 << 20

// ErrNewer is wrapped by the error for stored data that only a later release can read.
var ErrNewer = errors.New("it was written by a newer version of Natron; run that version, or restore a backup")

type envelope struct {
	Kind    string      `cbor:"1,keyasint"`
	Version int         `cbor:"2,keyasint"`
	Sender  string      `cbor:"3,keyasint,omitempty"`
	Number  wire.Number `cbor:"4,keyasint,omitzero"`
	Cause   Cause       `cbor:"5,keyasint,omitzero"`
	User    string      `cbor:"6,keyasint,omitempty"`
}

// Frame is the records of one commit.
type Frame struct {
	First   uint64
	Time    int64
	Records []*Record
	encoded bytes.Buffer
}

// Add numbers a record, stamps it and encodes it. If it fails, the frame is as it was.
func (f *Frame) Add(r *Record) error {
	before := f.encoded.Len()
	if before == 0 {
		header := binary.BigEndian.AppendUint64([]byte{frameVersion}, f.First)
		f.encoded.Write(binary.BigEndian.AppendUint64(header, uint64(f.Time)))
	}
	if err := f.encode(r); err != nil {
		f.encoded.Truncate(before)
		return fmt.Errorf("the %s cannot be stored: %w", r.Body.Kind(), err)
	}
	r.Seq, r.Time = f.Next(), f.Time
	f.Records = append(f.Records, r)
	return nil
}

func (f *Frame) encode(r *Record) (err error) {
	defer panics.Recover(&err)
	before := f.encoded.Len()
	version := recordVersion
	body, refers := Resolved(r.Body, Omit)
	if refers {
		version = referringVersion
	}
	if err := wire.Encoding.MarshalToBuffer(&envelope{body.Kind(), version, r.Sender, r.Number, r.Cause, r.User}, &f.encoded); err != nil {
		return err
	}
	if err := wire.Encoding.MarshalToBuffer(body, &f.encoded); err != nil {
		return err
	}
	if size := f.encoded.Len() - before; size > MaxBytes {
		return fmt.Errorf("it has %d MiB, and the limit is %d", size>>20, MaxBytes>>20)
	}
	return nil
}

// Reserve makes room for so many bytes.
func (f *Frame) Reserve(size int) { f.encoded.Grow(size) }

// Next returns the seq after the frame's last.
func (f *Frame) Next() uint64 { return f.First + uint64(len(f.Records)) }

// Bytes returns the encoding of a frame that was filled by Add.
func (f *Frame) Bytes() []byte { return f.encoded.Bytes() }

// DecodeHeader returns a frame without its records.
func DecodeHeader(data []byte) (*Frame, error) {
	if len(data) < headerSize {
		return nil, errors.New("the frame is cut short")
	}
	if data[0] != frameVersion {
		return nil, fmt.Errorf("the frame has version %d: %w", data[0], ErrNewer)
	}
	return &Frame{First: binary.BigEndian.Uint64(data[1:]), Time: int64(binary.BigEndian.Uint64(data[9:]))}, nil
}

// Decode returns a frame with its records, whose references are not resolved.
func Decode(data []byte) (*Frame, error) {
	f, _, err := Skim(data, nil)
	return f, err
}

// decodeRecord returns the first record, without its seq and time, and what follows it.
func decodeRecord(data []byte) (r *Record, rest []byte, err error) {
	var e envelope
	if data, err = wire.Decoding.UnmarshalFirst(data, &e); err != nil {
		return nil, nil, err
	}
	empty := kinds[e.Kind]
	if empty == nil || e.Version > referringVersion {
		return nil, nil, fmt.Errorf("a record has the kind %q and version %d: %w", e.Kind, e.Version, ErrNewer)
	}
	r = &Record{Sender: e.Sender, User: e.User, Number: e.Number, Cause: e.Cause, Body: empty()}
	rest, err = wire.Decoding.UnmarshalFirst(data, r.Body)
	return r, rest, err
}
