package otlp

import (
	"encoding/binary"
	"strings"
)

// message is encoded protobuf. The few fields that OTLP needs are written here, since every command would pay for the
// initialisation of the protobuf runtime, and even of its package protowire.
type message []byte

// Protobuf's wire types.
const (
	varintType  = 0
	fixed64Type = 1
	bytesType   = 2
	fixed32Type = 5
)

func (m message) key(field, wireType uint64) message {
	return binary.AppendUvarint(m, field<<3|wireType)
}

func (m message) varint(field, v uint64) message {
	return binary.AppendUvarint(m.key(field, varintType), v)
}

func (m message) fixed64(field, v uint64) message {
	return binary.LittleEndian.AppendUint64(m.key(field, fixed64Type), v)
}

func (m message) bytes(field uint64, v []byte) message {
	return append(binary.AppendUvarint(m.key(field, bytesType), uint64(len(v))), v...)
}

// text replaces what is no UTF-8, for which a receiver would refuse the whole request.
func (m message) text(field uint64, v string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(v, "\uFFFD")))
}

// field returns the number or the bytes of a field. Both are zero if the message lacks it or is malformed.
func (m message) field(wanted uint64) (number uint64, content message) {
	for len(m) > 0 {
		key, size := binary.Uvarint(m)
		if size <= 0 {
			break
		}
		m = m[size:]
		var length uint64
		switch wireType := key & 7; wireType {
		case varintType, bytesType:
			if number, size = binary.Uvarint(m); size <= 0 {
				return 0, nil
			}
			m = m[size:]
			if wireType == bytesType {
				length = number
			}
		case fixed64Type:
			length = 8
		case fixed32Type:
			length = 4
		default:
			return 0, nil
		}
		if length > uint64(len(m)) {
			break
		}
		if key>>3 == wanted {
			return number, m[:length]
		}
		m = m[length:]
	}
	return 0, nil
}
