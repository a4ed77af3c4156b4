package wire

import (
	"bytes"

	"github.com/natronhq/natron/internal/lang/value"
)

// SameStored reports whether two values would be stored alike, marks and order included.
func SameStored(a, b any) bool {
	first, firstErr := value.Box{V: a}.MarshalBinary()
	second, secondErr := value.Box{V: b}.MarshalBinary()
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}
