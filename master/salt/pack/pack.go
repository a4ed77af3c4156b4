// Package pack converts between values and MessagePack as Salt writes it.
//
// Salt sends text and bytes alike as strings, which need not be UTF-8, and so does this package. Marks are not sent.
package pack

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/natronhq/natron/internal/lang/value"
)

// Encode returns the bytes of a value.
func Encode(v any) ([]byte, error) { return Append(nil, v) }

// Append appends the bytes of a value.
func Append(b []byte, v any) ([]byte, error) { return appendValue(b, v, 0) }

// Binary is bytes that are sent as MessagePack's bin type, which Salt's local sockets use.
type Binary []byte

func appendValue(b []byte, v any, depth int) (_ []byte, err error) {
	if depth > value.MaxDepth {
		return nil, errTooDeep
	}
	switch v := v.(type) {
	case nil:
		return msgp.AppendNil(b), nil
	case bool:
		return msgp.AppendBool(b, v), nil
	case int64:
		return msgp.AppendInt64(b, v), nil
	case float64:
		return msgp.AppendFloat64(b, v), nil
	case string:
		return msgp.AppendString(b, v), nil
	case *value.Text:
		return msgp.AppendString(b, v.S), nil
	case Binary:
		return msgp.AppendBytes(b, v), nil
	case *value.List, value.Tuple:
		items, _ := value.Items(v)
		b = msgp.AppendArrayHeader(b, uint32(len(items)))
		for i := 0; i < len(items) && err == nil; i++ {
			b, err = appendValue(b, items[i], depth+1)
		}
		return b, err
	case *value.Dict:
		b = msgp.AppendMapHeader(b, uint32(v.Len()))
		for key, item := range v.All() {
			if b, err = appendValue(b, key, depth+1); err != nil {
				return nil, err
			}
			if b, err = appendValue(b, item, depth+1); err != nil {
				return nil, err
			}
		}
		return b, nil
	}
	return nil, fmt.Errorf("a %s cannot be sent", value.TypeName(v))
}

var (
	errTooDeep = fmt.Errorf("lists and maps are nested more than %d deep", value.MaxDepth)
	errTooMany = errors.New("the message holds too many values")
)

// Decode returns the one value that data holds. MaxValues bounds how many scalars, lists and maps it is made of, since
// each takes far more memory than the byte that can stand for it.
func Decode(data []byte, maxValues int) (any, error) {
	d := decoder{rest: data, left: maxValues}
	v, err := d.value(0)
	if err == nil && len(d.rest) > 0 {
		err = errors.New("bytes follow the value")
	}
	if err != nil {
		return nil, fmt.Errorf("the MessagePack is malformed: %w", err)
	}
	return v, nil
}

// DecodeMap is Decode for data that must hold a map.
func DecodeMap(data []byte, maxValues int) (*value.Dict, error) {
	v, err := Decode(data, maxValues)
	d, isMap := v.(*value.Dict)
	if err == nil && !isMap {
		err = fmt.Errorf("the message is a %s, want a map", value.TypeName(v))
	}
	return d, err
}

type decoder struct {
	rest []byte
	// left is how many further values may be announced.
	left int
}

func (d *decoder) value(depth int) (v any, err error) {
	if depth > value.MaxDepth {
		return nil, errTooDeep
	}
	var text []byte
	switch msgp.NextType(d.rest) {
	case msgp.NilType:
		d.rest, err = msgp.ReadNilBytes(d.rest)
	case msgp.BoolType:
		v, d.rest, err = msgp.ReadBoolBytes(d.rest)
	case msgp.IntType:
		v, d.rest, err = msgp.ReadInt64Bytes(d.rest)
	case msgp.UintType:
		return d.unsigned()
	case msgp.Float32Type, msgp.Float64Type:
		v, d.rest, err = msgp.ReadFloat64Bytes(d.rest)
	case msgp.StrType:
		text, d.rest, err = msgp.ReadStringZC(d.rest)
		v = string(text)
	case msgp.BinType:
		text, d.rest, err = msgp.ReadBytesZC(d.rest)
		v = string(text)
	case msgp.ArrayType:
		return d.list(depth)
	case msgp.MapType:
		return d.dict(depth)
	case msgp.ExtensionType:
		return d.extension()
	default:
		err = errors.New("it is cut short, or has a type that Salt does not send")
	}
	return v, err
}

// unsigned returns a number beyond 63 bits as text, as Salt does with one beyond 64.
func (d *decoder) unsigned() (any, error) {
	n, rest, err := msgp.ReadUint64Bytes(d.rest)
	d.rest = rest
	if n > math.MaxInt64 {
		return strconv.FormatUint(n, 10), err
	}
	return int64(n), err
}

// announce accounts for the values that a list or a map says that it has.
func (d *decoder) announce(count uint64) error {
	if count > uint64(len(d.rest)) {
		return msgp.ErrShortBytes
	}
	d.left -= int(count)
	if d.left < 0 {
		return errTooMany
	}
	return nil
}

func (d *decoder) list(depth int) (_ any, err error) {
	var count uint32
	if count, d.rest, err = msgp.ReadArrayHeaderBytes(d.rest); err != nil {
		return nil, err
	}
	if err := d.announce(uint64(count)); err != nil {
		return nil, err
	}
	items := make([]any, count)
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = d.value(depth + 1)
	}
	return value.NewList(items...), err
}

func (d *decoder) dict(depth int) (_ any, err error) {
	var count uint32
	if count, d.rest, err = msgp.ReadMapHeaderBytes(d.rest); err != nil {
		return nil, err
	}
	if err := d.announce(2 * uint64(count)); err != nil {
		return nil, err
	}
	dict := value.DictFor(int(count))
	for range count {
		var e value.Entry
		if e.Key, err = d.value(depth + 1); err != nil {
			return nil, err
		}
		if e.Value, err = d.value(depth + 1); err != nil {
			return nil, err
		}
		dict.Put(e)
	}
	return dict, nil
}

// Salt's extension types.
const (
	dateTimeType = 78
	constantType = 79
)

// extension returns a date in ISO 8601, and a constant such as Salt's NOT_SET as None.
func (d *decoder) extension() (any, error) {
	for _, kind := range []int8{dateTimeType, constantType} {
		raw := msgp.RawExtension{Type: kind}
		rest, err := msgp.ReadExtensionBytes(d.rest, &raw)
		if err != nil {
			continue
		}
		d.rest = rest
		if kind == constantType {
			return nil, nil
		}
		date, err := time.Parse("20060102T15:04:05.000000", string(raw.Data))
		return date.Format("2006-01-02T15:04:05.000000"), err
	}
	return nil, errors.New("it has an extension type that Salt does not send")
}
