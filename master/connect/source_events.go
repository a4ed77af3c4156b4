package connect

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
)

const (
	// maxQuotedPayload is how many bytes of an invalid message its event holds.
	maxQuotedPayload = 4 << 10
	// maxTopic is the longest topic that MQTT allows, and Kafka's are shorter.
	maxTopic = 64 << 10
)

// addMessage adds the event of a source's message to a batch, or else one that says what is wrong with the message.
func addMessage(batch *intake.SourceBatch, source string, m *Message) (valid bool, err error) {
	if m.Gap != "" {
		data := value.NewDict("source", source, "topic", validText(m.Topic, maxTopic), "error", validText(m.Gap, maxQuotedPayload))
		return false, batch.Add(sourceEvent(source, "gap", m.Topic, data))
	}
	payload, fault := parsePayload(m.Payload)
	if fault == nil {
		data := describeMessage(source, m)
		addKeyAndHeaders(data, m)
		data.Set("payload", payload)
		if fault = batch.Add(sourceEvent(source, "message", m.Topic, data)); fault == nil {
			return true, nil
		}
	}
	data := describeMessage(source, m)
	data.Set("error", validText(fault.Error(), maxQuotedPayload))
	data.Set("size", int64(len(m.Payload)))
	data.Set("text", validText(string(m.Payload[:min(len(m.Payload), maxQuotedPayload+utf8.UTFMax)]), maxQuotedPayload))
	whole := data.Clone()
	addKeyAndHeaders(whole, m)
	if batch.Add(sourceEvent(source, "invalid", m.Topic, whole)) == nil {
		return false, nil
	}
	return false, batch.Add(sourceEvent(source, "invalid", m.Topic, data)) // the key and the headers are what is too large
}

func parsePayload(text []byte) (*value.Dict, error) {
	if len(text) > wire.MaxEvent {
		return nil, fmt.Errorf("the message is too large: it has %d bytes, and the limit is %d", len(text), wire.MaxEvent)
	}
	parsed, err := value.ParseJSON(text)
	if err != nil {
		return nil, fmt.Errorf("the message is not JSON: %w", err)
	}
	payload, isMap := parsed.(*value.Dict)
	if !isMap {
		return nil, errors.New("the message is JSON, but not a map")
	}
	return payload, nil
}

// describeMessage returns the fields that say where a message came from.
func describeMessage(source string, m *Message) *value.Dict {
	data := value.NewDict("source", source, "topic", validText(m.Topic, maxTopic))
	if m.Position.Partition != "" {
		data.Set("partition", m.Position.Partition)
		data.Set("offset", m.Position.Offset-1)
	}
	return data
}

func addKeyAndHeaders(data *value.Dict, m *Message) {
	switch {
	case len(m.Key) == 0:
	case utf8.Valid(m.Key):
		data.Set("key", string(m.Key))
	default:
		data.Set("key_base64", base64.StdEncoding.EncodeToString(m.Key))
	}
	if len(m.Headers) == 0 {
		return
	}
	headers := value.NewDict()
	for _, header := range m.Headers {
		headers.Set(strings.ToValidUTF8(header.Name, replacement), strings.ToValidUTF8(header.Value, replacement))
	}
	data.Set("headers", headers)
}

// sourceEvent returns an event whose tag ends with as much of the topic as a tag can hold.
func sourceEvent(source, kind, topic string, data *value.Dict) wire.Event {
	prefix := wire.SourceTagPrefix(source) + kind + "/"
	topic = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, topic)
	return wire.Event{Tag: prefix + validText(topic, wire.MaxTag-len(prefix)), Data: value.Box{V: data}}
}

// replacement stands for bytes that are not UTF-8.
const replacement = string(unicode.ReplacementChar)

// validText returns a text as UTF-8, cut between characters to at most limit bytes.
func validText(text string, limit int) string {
	text = strings.ToValidUTF8(text, replacement)
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
