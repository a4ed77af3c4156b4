package record

import (
	"slices"

	"github.com/natronhq/natron/internal/wire"
)

// What the encoding of every envelope, and of an Event, has after the byte that begins its map: the key 1.
const firstKey = 1

// CBOR's major types, as far as they are told apart here.
const (
	cborBytes = 2 + iota
	cborText
	cborArray
	cborMap
	cborTag
)

// Encoded is a record that has not been decoded. Its methods read only what they need.
type Encoded struct {
	Seq            uint64
	envelope, body []byte
}

// Is reports whether the record is of the same kind as a body, which may be a nil pointer.
func (e Encoded) Is(body Body) bool { return string(firstText(e.envelope)) == body.Kind() }

// Cause returns the Seq of the record's Cause.
func (e Encoded) Cause() uint64 {
	const causeKey = 5
	_, seq, _ := readHead(field(field(e.envelope, causeKey), firstKey))
	return seq
}

// MayMatch is false if the record is certain to have no tag that is wanted. Of plain events and returns it reads the tag,
// and of records that are never events the kind.
func (e Encoded) MayMatch(wanted func(tag string) bool) bool {
	return !unwanted(firstText(e.envelope), e.body, wanted)
}

// Skim returns a frame without the records that keep refuses, and the seq after its last record. Keep is asked in the
// order of the records, and nil keeps all.
func Skim(data []byte, keep func(Encoded) bool) (f *Frame, next uint64, err error) {
	if f, err = DecodeHeader(data); err != nil {
		return nil, 0, err
	}
	next = f.First
	for data = data[headerSize:]; len(data) > 0; next++ {
		if keep != nil {
			body := skipItem(data)
			if rest := skipItem(body); rest != nil && !keep(Encoded{next, data, body}) {
				data = rest
				continue
			}
		}
		var r *Record
		if r, data, err = decodeRecord(data); err != nil {
			return nil, 0, err
		}
		r.Seq, r.Time = next, f.Time
		f.Records = append(f.Records, r)
	}
	return f, next, nil
}

// DecodeEvents is Skim for exactly the events whose tag is wanted.
func DecodeEvents(data []byte, wanted func(tag string) bool) (f *Frame, next uint64, err error) {
	if f, next, err = Skim(data, func(e Encoded) bool { return e.MayMatch(wanted) }); err == nil {
		f.Records = slices.DeleteFunc(f.Records, func(r *Record) bool {
			tag := r.Tag()
			return tag == "" || !wanted(tag)
		})
	}
	return f, next, err
}

// unwanted reports whether it is certain, without decoding all of a body, that its record is not wanted.
func unwanted(kind, body []byte, wanted func(tag string) bool) bool {
	switch string(kind) {
	case (*Event)(nil).Kind():
		tag := firstText(body)
		return tag != nil && !wanted(string(tag))
	case (*Return)(nil).Kind():
		tag, err := returnTag(body)
		return err == nil && (tag == "" || !wanted(tag))
	}
	empty := kinds[string(kind)]
	if empty == nil {
		return false
	}
	_, announced := empty().(Announced)
	return !announced
}

// returnTag decodes only the fields of a Return that its tag is made of.
func returnTag(body []byte) (string, error) {
	var brief struct {
		Return struct {
			JID     string       `cbor:"1,keyasint"`
			Minion  string       `cbor:"2,keyasint"`
			Verdict wire.Verdict `cbor:"3,keyasint"`
		} `cbor:"1,keyasint"`
		Where wire.Kind `cbor:"2,keyasint"`
	}
	_, err := wire.Decoding.UnmarshalFirst(body, &brief)
	r := Return{Return: wire.Return{JID: brief.Return.JID, Minion: brief.Return.Minion, Verdict: brief.Return.Verdict}, Where: brief.Where}
	return r.Tag(), err
}

// firstText returns the text under the key 1 of a map that begins with that key, or else nil.
func firstText(data []byte) []byte {
	major, _, data := readHead(data)
	if major != cborMap || len(data) == 0 || data[0] != firstKey {
		return nil
	}
	major, length, data := readHead(data[1:])
	if major != cborText || length > uint64(len(data)) {
		return nil
	}
	return data[:length]
}

// field returns the bytes that begin with the value under a key of a map, or nil. The key is below 24, and so one byte.
func field(data []byte, key byte) []byte {
	major, count, data := readHead(data)
	for ; major == cborMap && count > 0 && len(data) > 0; count-- {
		if data[0] == key {
			return data[1:]
		}
		data = skipItem(skipItem(data))
	}
	return nil
}

// skipItem returns what follows one item of CBOR, or nil if that is cut short or has a length that is not stated.
// The library can pass over an item only as a part of decoding it, which is too slow for a search of the whole log.
func skipItem(data []byte) []byte {
	for left := uint64(1); left > 0 && data != nil; left-- {
		var major byte
		var count uint64
		major, count, data = readHead(data)
		if major >= cborBytes && major <= cborMap && count > uint64(len(data)) {
			return nil
		}
		switch major {
		case cborBytes, cborText:
			data = data[count:]
		case cborArray:
			left += count
		case cborMap:
			left += 2 * count
		case cborTag:
			left++
		}
	}
	return data
}

// readHead returns an item's major type and argument, and what follows them, or nil for that if they cannot be read.
func readHead(data []byte) (major byte, argument uint64, rest []byte) {
	const oneByte, eightBytes = 24, 27
	if len(data) == 0 {
		return 0, 0, nil
	}
	major, info := data[0]>>5, data[0]&0x1f
	if info < oneByte {
		return major, uint64(info), data[1:]
	}
	size := 1 << (info - oneByte)
	if info > eightBytes || size >= len(data) {
		return 0, 0, nil
	}
	for _, b := range data[1 : 1+size] {
		argument = argument<<8 | uint64(b)
	}
	return major, argument, data[1+size:]
}
