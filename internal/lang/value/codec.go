package value

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"
)

// The binary form of a value is one of these bytes and then its content. It is stored: never renumber.
const (
	codeNil      = iota
	codeFalse    //
	codeTrue     //
	codeInt      // varint
	codeFloat    // 8 bytes, big-endian
	codeString   // length, bytes
	codeText     // a string, a count, and for each span its start, length and mark
	codeList     // count, values
	codeDict     // count, keys and values
	codeSpelling // a string, which is the Raw of the dict value that follows
)

var (
	errTooDeep = formatLimits.tooDeep()
	errDamaged = errors.New("an encoded value is damaged")
)

// Limits bound a value that is encoded.
type Limits struct {
	// Depth is the deepest nesting of lists and dicts, and Bytes the greatest encoded size.
	Depth, Bytes int
}

var (
	// formatLimits are those of the binary form itself.
	formatLimits = Limits{Depth: MaxDepth, Bytes: math.MaxInt32}
	// resultLimits leave room for a result to be nested in a record or an event.
	resultLimits = Limits{Depth: MaxDepth * 3 / 4, Bytes: 256 << 20}
)

// Check refuses a value that is beyond the limits or is not data. It stops at the first fault, so its cost is bounded
// even for a list that holds itself, or holds another list a billion times over.
func (l Limits) Check(v any) error {
	scratch := scratches.Get().(*[scratchSize]byte)
	defer scratches.Put(scratch)
	var dropped int
	_, err := encoder{l, &dropped}.encode(scratch[:0], v, 0)
	return err
}

// encoder appends the binary form of values. If dropped is set it keeps none of that, and only counts the bytes there.
type encoder struct {
	Limits
	dropped *int
}

func (l Limits) tooDeep() error {
	return fmt.Errorf("lists and dicts are nested more than %d deep", l.Depth)
}

// scratchSize is the room in which most values are encoded.
const scratchSize = 512

var scratches = sync.Pool{New: func() any { return new([scratchSize]byte) }}

// MarshalBinary encodes the value with its order and marks.
func (b Box) MarshalBinary() ([]byte, error) {
	scratch := scratches.Get().(*[scratchSize]byte)
	defer scratches.Put(scratch)
	encoded, err := encoder{Limits: formatLimits}.encode(scratch[:0], b.V, 0)
	if cap(encoded) > scratchSize {
		return encoded, err // it has left the scratch
	}
	return bytes.Clone(encoded), err
}

// UnmarshalBinary decodes what MarshalBinary wrote.
func (b *Box) UnmarshalBinary(data []byte) error {
	r := reader{rest: string(data), room: len(data)}
	b.V = r.value(0)
	return r.err
}

// MarshalBinary encodes the dict with its order and marks.
func (d *Dict) MarshalBinary() ([]byte, error) { return Box{d}.MarshalBinary() }

// UnmarshalBinary decodes what MarshalBinary wrote.
func (d *Dict) UnmarshalBinary(data []byte) error { return unmarshalInto(d, data) }

// MarshalBinary encodes the list with its marks.
func (l *List) MarshalBinary() ([]byte, error) { return Box{l}.MarshalBinary() }

// UnmarshalBinary decodes what MarshalBinary wrote.
func (l *List) UnmarshalBinary(data []byte) error { return unmarshalInto(l, data) }

func unmarshalInto[T any](into *T, data []byte) error {
	var box Box
	if err := box.UnmarshalBinary(data); err != nil {
		return err
	}
	v, ok := box.V.(*T)
	if !ok {
		return errDamaged
	}
	*into = *v
	return nil
}

// Depth returns how deep lists and dicts are nested in v, counting no further than MaxDepth+1.
func Depth(v any) int { return depthBelow(v, 0) }

func depthBelow(v any, depth int) int {
	items, ok := Items(v)
	d, isDict := v.(*Dict)
	if !ok && !isDict || depth > MaxDepth {
		return depth
	}
	deepest := depth + 1
	for i := 0; i < len(items)+d.Len() && deepest <= MaxDepth; i++ {
		if isDict {
			deepest = max(deepest, depthBelow(d.entries[i].Value, depth+1))
		} else {
			deepest = max(deepest, depthBelow(items[i], depth+1))
		}
	}
	return deepest
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func (l encoder) encode(b []byte, v any, depth int) ([]byte, error) {
	if depth > l.Depth {
		return nil, l.tooDeep()
	}
	b, err := l.appendValue(b, v, depth)
	size := len(b)
	if l.dropped != nil {
		*l.dropped += size
		size, b = *l.dropped, b[:0]
	}
	if size > l.Bytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", l.Bytes>>20)
	}
	return b, err
}

func (l encoder) appendValue(b []byte, v any, depth int) (_ []byte, err error) {
	switch v := v.(type) {
	case nil:
		return append(b, codeNil), nil
	case bool:
		if v {
			return append(b, codeTrue), nil
		}
		return append(b, codeFalse), nil
	case int64:
		return binary.AppendVarint(append(b, codeInt), v), nil
	case float64:
		return binary.BigEndian.AppendUint64(append(b, codeFloat), math.Float64bits(v)), nil
	case string:
		return appendString(append(b, codeString), v), nil
	case *Text:
		b = binary.AppendUvarint(appendString(append(b, codeText), v.S), uint64(len(v.Spans)))
		for _, span := range v.Spans {
			b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(span.Start)), uint64(span.End-span.Start))
			b = append(b, byte(span.Mark))
		}
		return b, nil
	case *List, Tuple:
		items, _ := Items(v)
		b = binary.AppendUvarint(append(b, codeList), uint64(len(items)))
		for i := 0; i < len(items) && err == nil; i++ {
			b, err = l.encode(b, items[i], depth+1)
		}
		return b, err
	case *Dict:
		b = binary.AppendUvarint(append(b, codeDict), uint64(v.Len()))
		for _, e := range v.Entries() {
			if b, err = l.encode(b, e.Key, depth+1); err != nil {
				return nil, err
			}
			if e.Raw != "" {
				b = appendString(append(b, codeSpelling), e.Raw)
			}
			if b, err = l.encode(b, e.Value, depth+1); err != nil {
				return nil, err
			}
		}
		return b, nil
	case interface{ NotData() error }:
		return nil, v.NotData()
	}
	return nil, fmt.Errorf("a %s cannot be stored or sent", TypeName(v))
}

// reader decodes untrusted bytes. After the first fault every read gives zero.
type reader struct {
	rest string
	err  error
	// room is the number of values that may still be announced, since each takes a byte at least.
	room int
}

// count reads the length of a list or dict. All of them together cannot make it allocate more than the data could fill.
func (r *reader) count(valuesEach int) int {
	n := r.size(r.room / valuesEach)
	r.room -= n * valuesEach
	return n
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.rest, r.err = "", err
	}
}

func (r *reader) byte() byte {
	if r.rest == "" {
		r.fail(errDamaged)
		return 0
	}
	c := r.rest[0]
	r.rest = r.rest[1:]
	return c
}

func (r *reader) uvarint() (n uint64) {
	for shift := 0; shift < 70; shift += 7 {
		c := r.byte()
		n |= uint64(c&0x7f) << shift
		if c < 0x80 {
			return n
		}
	}
	r.fail(errDamaged)
	return 0
}

// size reads a number that is at most limit.
func (r *reader) size(limit int) int {
	n := r.uvarint()
	if n > uint64(limit) {
		r.fail(errDamaged)
		return 0
	}
	return int(n)
}

func (r *reader) string() string {
	n := r.size(len(r.rest))
	if n > len(r.rest) {
		r.fail(errDamaged)
		return ""
	}
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

func (r *reader) value(depth int) any {
	if depth > MaxDepth {
		r.fail(errTooDeep)
		return nil
	}
	switch code := r.byte(); code {
	case codeNil:
	case codeFalse, codeTrue:
		return code == codeTrue
	case codeInt:
		n := r.uvarint()
		return int64(n>>1) ^ -int64(n&1)
	case codeFloat:
		var bits uint64
		for range 8 {
			bits = bits<<8 | uint64(r.byte())
		}
		return math.Float64frombits(bits)
	case codeString:
		return r.string()
	case codeText:
		return r.text()
	case codeList:
		count := r.count(1)
		list := &List{Items: make([]any, 0, count)}
		for ; count > 0 && r.err == nil; count-- {
			list.Items = append(list.Items, r.value(depth+1))
		}
		return list
	case codeDict:
		return r.dict(depth)
	default:
		r.fail(errDamaged)
	}
	return nil
}

func (r *reader) text() *Text {
	t := &Text{S: r.string()}
	at := 0
	for count := r.size(len(r.rest)); count > 0 && r.err == nil; count-- {
		start := r.size(len(t.S))
		if start < at {
			r.fail(errDamaged)
		}
		at = start + r.size(len(t.S)-start)
		t.Spans = append(t.Spans, Span{Start: start, End: at, Mark: Mark(r.byte())})
	}
	return t
}

func (r *reader) dict(depth int) *Dict {
	count := r.count(2)
	d := DictFor(count)
	for ; count > 0 && r.err == nil; count-- {
		e := Entry{Key: r.value(depth + 1)}
		if r.rest != "" && r.rest[0] == codeSpelling {
			r.byte()
			e.Raw = r.string()
		}
		e.Value = r.value(depth + 1)
		d.Put(e)
	}
	return d
}

// Storable refuses a result that is not data, or that leaves no room to be nested in a record.
func Storable(v any) error { return resultLimits.Check(v) }
