package guards

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

func hasEvent(v any) bool { return value.Marks(v)&value.Event != 0 }

// eachText calls check for every key and string of a value that has event text, up to the first error.
func eachText(v any, check func(*value.Text) error) error {
	if d, ok := v.(*value.Dict); ok {
		for _, e := range d.Entries() {
			if err := eachText(value.Tuple{e.Key, e.Value}, check); err != nil {
				return err
			}
		}
	}
	items, _ := value.Items(v)
	for _, item := range items {
		if err := eachText(item, check); err != nil {
			return err
		}
	}
	if text, ok := v.(*value.Text); ok && hasEvent(text) {
		return check(text)
	}
	return nil
}

// eventParts returns the stretches of event text. Those that touch are joined.
func eventParts(text *value.Text) (parts []value.Span) {
	for _, span := range text.Spans {
		if span.Mark&value.Event == 0 {
			continue
		}
		if last := len(parts) - 1; last >= 0 && parts[last].End == span.Start {
			parts[last].End = span.End
		} else {
			parts = append(parts, span)
		}
	}
	return parts
}

// shown returns the beginning of a stretch as a message may quote it.
func shown(text *value.Text, part value.Span) string {
	return value.Show(value.Substring(text, part.Start, min(part.End, part.Start+60)))
}

// isPlain reports whether text is one word that means nothing to YAML, Jinja or a shell, wherever it is printed.
func isPlain(text string) bool {
	for i, r := range text {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_./+", r) && (i == 0 || !strings.ContainsRune("-:@=~", r)) {
			return false
		}
	}
	return !strings.HasSuffix(text, ":") && text != "..."
}

// plainWords refuses event text that is not a plain word. The danger completes "the event text ...".
func plainWords(v any, danger string) error {
	return eachText(v, func(text *value.Text) error {
		for _, part := range eventParts(text) {
			if !isPlain(text.S[part.Start:part.End]) {
				return fmt.Errorf("the event text %s %s; pass only plain words such as ids and versions, encode it with | base64_encode, "+
					"or vouch for it with | safe", shown(text, part), danger)
			}
		}
		return nil
	})
}

// commandLines refuses event text that a shell could read as syntax.
func (s shells) commandLines(v any) error {
	return eachText(v, func(text *value.Text) error {
		if s.posix {
			if err := value.CheckCommand(text); err != nil {
				return err
			}
		}
		if s.windows {
			return value.CheckWindowsCommand(text)
		}
		return nil
	})
}

// keywordForm is the beginning of a positional argument that Salt's minion reads as a keyword. It takes in more
// characters than Salt's pattern, since Python's and Go's tables of letters may differ.
var keywordForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[A-Za-z_[:^ascii:]][\w.[:^ascii:]-]*=([^=\n].*|)\n?$`)
})

// staysPositional refuses a positional argument with event text that the minion would take for keywords.
func staysPositional(arg any) error {
	switch arg := arg.(type) {
	case *value.Text:
		if hasEvent(arg) && strings.Contains(arg.S, "=") && keywordForm().MatchString(arg.S) {
			return fmt.Errorf("the argument %s has event text, and would be read as a keyword; pass it under its parameter's name, in kwarg or args",
				shown(arg, value.Span{End: len(arg.S)}))
		}
	case *value.Dict:
		if arg.Has("__kwarg__") && hasEvent(value.Tuple(arg.Keys())) {
			return errors.New("a map from the event has the key __kwarg__, and would be read as keywords; pass it under its parameter's name, in kwarg or args")
		}
	}
	return nil
}

const slotPrefix = "__slot__:"

// staysText refuses an argument with event text that salt-call would read as YAML, and so perhaps as keywords.
func staysText(arg any) error {
	if text, ok := arg.(*value.Text); ok && yaml.Argument(text.S) == any(text.S) && !strings.ContainsAny(text.S, "{[") {
		return nil
	}
	return plainWords(arg, "would be read as YAML by salt-call")
}

// noSlots refuses event text that makes a slot, which is a call that a state's argument asks for, or adds to one.
func noSlots(v any) error {
	return eachText(v, func(text *value.Text) error {
		if !strings.HasPrefix(text.S, slotPrefix) {
			return nil
		}
		for _, part := range eventParts(text) {
			word := text.S[part.Start:part.End]
			if !strings.Contains(text.S[:part.Start], "(") || !isPlain(word) || strings.Contains(word, "=") {
				return fmt.Errorf("the event text %s would be read as a slot, which calls a function; write the slot out, with only plain words "+
					"of the event as its arguments", shown(text, part))
			}
		}
		return nil
	})
}
