package wire

import (
	"encoding/hex"
	"strings"
)

// TraceParent is the span of another system that an event belongs to, as W3C Trace Context gives it.
type TraceParent struct {
	Trace [16]byte
	Span  [8]byte
}

// ParseTraceParent reads the value of a traceparent header. The standard has a receiver ignore one that is not valid.
func ParseTraceParent(text string) (parent TraceParent, valid bool) {
	const length = 55
	if len(text) > length && text[length] == '-' && !strings.HasPrefix(text, "00") {
		text = text[:length] // later versions may add fields
	}
	if len(text) != length || text[2] != '-' || text[35] != '-' || text[52] != '-' || text != strings.ToLower(text) {
		return TraceParent{}, false
	}
	fields, err := hex.DecodeString(text[:2] + text[3:35] + text[36:52] + text[53:])
	if err != nil || fields[0] == 0xff {
		return TraceParent{}, false
	}
	parent = TraceParent{Trace: [16]byte(fields[1:17]), Span: [8]byte(fields[17:25])}
	return parent, parent.Trace != [16]byte{} && parent.Span != [8]byte{}
}
