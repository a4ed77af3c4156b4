package otlp

import "github.com/natronhq/natron/internal/version"

// maxText is the most bytes of a name, an attribute or a message.
const maxText = 512

type spanID [8]byte

// span is what is exported. Times are Unix microseconds by the wall clock.
type span struct {
	trace [16]byte
	// parent is zero for the root of a trace.
	id, parent spanID
	name       string
	start, end int64
	attributes attributes
	// failure is empty unless the status is an error.
	failure string
}

// attribute has a number if its text is empty.
type attribute struct {
	key, text string
	number    int64
}

type attributes []attribute

// text leaves out an empty value.
func (a attributes) text(key, v string) attributes {
	if v == "" {
		return a
	}
	return append(a, attribute{key: key, text: shorten(v)})
}

func (a attributes) number(key string, v int64) attributes {
	return append(a, attribute{key: key, number: v})
}

func shorten(text string) string {
	if len(text) <= maxText {
		return text
	}
	return text[:maxText] + "..."
}

// appendTo adds a KeyValue for each attribute. The numbers of fields in this file are those of opentelemetry-proto.
func (a attributes) appendTo(m message, field uint64) message {
	for _, attribute := range a {
		anyValue := message{}.varint(3, uint64(attribute.number))
		if attribute.text != "" {
			anyValue = message{}.text(1, attribute.text)
		}
		m = m.bytes(field, message{}.text(1, attribute.key).bytes(2, anyValue))
	}
	return m
}

// appendTo adds the span to a ScopeSpans.
func (s *span) appendTo(scopeSpans message) message {
	const internalKind, errorCode = 1, 2
	m := make(message, 0, 512).bytes(1, s.trace[:]).bytes(2, s.id[:])
	if s.parent != (spanID{}) {
		m = m.bytes(4, s.parent[:])
	}
	m = m.text(5, shorten(s.name)).varint(6, internalKind).fixed64(7, uint64(s.start)*1000).fixed64(8, uint64(s.end)*1000)
	m = s.attributes.appendTo(m, 9)
	if s.failure != "" {
		m = m.bytes(15, message{}.text(2, shorten(s.failure)).varint(3, errorCode))
	}
	return scopeSpans.bytes(2, m)
}

// exportRequest returns an ExportTraceServiceRequest around spans that appendTo has encoded.
func exportRequest(resource attributes, spans message) message {
	scope := message{}.text(1, "natron").text(2, version.Natron())
	scopeSpans := append(message{}.bytes(1, scope), spans...)
	return message{}.bytes(1, message{}.bytes(1, resource.appendTo(nil, 1)).bytes(2, scopeSpans))
}

// partialSuccess reads an ExportTraceServiceResponse.
func partialSuccess(response message) (rejected uint64, why string) {
	_, partial := response.field(1)
	rejected, _ = partial.field(1)
	_, text := partial.field(2)
	return rejected, shorten(string(text))
}
