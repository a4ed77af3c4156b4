package mqtt

import (
	"math"
	"strings"
	"unicode"
)

// Limits of a topic that the sink publishes to. A broker drops the connection for a topic past its own limits, as
// Mosquitto does at 200 levels, and that event would then hold up all others.
const (
	maxTopicBytes  = 1024
	maxTopicLevels = 100
)

// topicOf returns the topic for a tag. Whatever the tag holds, a broker takes the topic, and it lies below the prefix.
func topicOf(prefix, tag string) string {
	var topic strings.Builder
	if prefix != "" {
		topic.WriteString(strings.TrimSuffix(prefix, "/") + "/")
	}
	levels := strings.Count(topic.String(), "/") + 1
	for _, r := range tag {
		if r == '/' {
			levels++
		}
		reserved := r == '$' && topic.Len() == 0
		if reserved || isWildcard(r) || isForbidden(r) || r == '/' && levels > maxTopicLevels {
			r = '_'
		}
		if topic.Len()+len(string(r)) > maxTopicBytes {
			break
		}
		topic.WriteRune(r)
	}
	if topic.Len() == 0 {
		return "_"
	}
	return topic.String()
}

func isWildcard(r rune) bool { return r == '+' || r == '#' }

// isForbidden reports whether MQTT lets a broker drop the connection for a character in a text.
func isForbidden(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r)
}

func validText(text string) bool {
	return text == strings.ToValidUTF8(text, "") && !strings.ContainsFunc(text, isForbidden)
}

func validPrefix(prefix string) bool {
	short := len(prefix) <= maxTopicBytes/2 && strings.Count(prefix, "/") <= maxTopicLevels/2
	return short && validText(prefix) && !strings.ContainsFunc(prefix, isWildcard)
}

func validFilter(filter string) bool {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		isLast := i == len(levels)-1
		if strings.ContainsFunc(level, isWildcard) && level != "+" && (level != "#" || !isLast) {
			return false
		}
	}
	return filter != "" && len(filter) <= math.MaxUint16 && validText(filter)
}
