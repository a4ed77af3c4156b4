package target

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// ErrWidened is wrapped by the error for event text that would select more than the target's author has written.
var ErrWidened = errors.New("an event may give a minion's id, a list of ids or a value to compare; write the rest out, or vouch for it with | safe")

// CheckEventText returns the error of Parse if event text is its cause. It needs no node groups.
func CheckEventText(tgt any, kind string) error {
	if value.Marks(tgt)&value.Event == 0 {
		return nil
	}
	if _, err := Parse(tgt, kind, nil); errors.Is(err, ErrWidened) {
		return err
	}
	return nil
}

// checkTerm refuses the event text in a target that is not compound, or in one term of one that is.
func checkTerm(text any, kind, delimiter string) error {
	marked, ok := text.(*value.Text)
	if !ok {
		return nil
	}
	at := 0
	for part, span := range marked.Parts() {
		if span.Mark&value.Event != 0 {
			if why := widens(part, marked.S[:at], marked.S[at+len(part):], kind, delimiter); why != "" {
				return fmt.Errorf("the event text %.80s %s: %w", value.Show(value.Marked(part, span.Mark)), why, ErrWidened)
			}
		}
		at += len(part)
	}
	if kind == "nodegroup" && !authored(text) {
		return fmt.Errorf("event text would choose among all node groups: %w", ErrWidened)
	}
	return nil
}

// widens says what is wrong with event text that stands between two texts, or "".
func widens(part, before, after, kind, delimiter string) string {
	isID := kind == "glob" || kind == "list" || kind == "pcre"
	isQuery := strings.HasPrefix(kind, "grain") || strings.HasPrefix(kind, "pillar")
	switch {
	case strings.ContainsAny(part, "*?,"), strings.Contains(part, " or "):
		return "has a wildcard, a comma or an operator"
	case isID && (strings.ContainsAny(part, "[|") || strings.HasPrefix(part, "not ") || strings.Contains(part, " and ")),
		isID && before == "" && len(part) > 2 && part[1] == '@' && kindOf(part[0]) != "":
		return "is a pattern, and no id"
	case part == "" && kind != "list" && (kind != "glob" || strings.ContainsAny(before+after, "*?[")):
		return "is empty"
	case kind == "glob" && strings.LastIndexByte(before, '[') > strings.LastIndexByte(before, ']') && len(part) > 1:
		return "would be a set of characters"
	case kind == "ipcidr" && strings.Contains(before+part, "/"):
		return "would choose the size of a subnet"
	case isQuery && !strings.Contains(before, delimiter):
		return "would choose the key to compare"
	}
	return ""
}
