package wire

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
)

// Limits on what is sent to a master.
const (
	MaxID     = 255      // bytes of a minion's id
	MaxTag    = 1024     // bytes of an event's tag
	MaxEvent  = 1 << 20  // encoded bytes of an event's data
	MaxReturn = 48 << 20 // encoded bytes of a return, or of a job's arguments
	MaxDepth  = 64       // nesting of an event's data, a job's arguments or a minion's return
)

// JIDVariable is the environment variable that tells a command its job, so that the events it sends name their cause.
const JIDVariable = "NATRON_JID"

// CheckID refuses an id that could be taken for a pattern, a path or several words.
func CheckID(id string) error {
	forbidden := func(r rune) bool {
		return !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune(`*?[]/\,`, r)
	}
	if id == "" || id == "." || id == ".." || len(id) > MaxID || !utf8.ValidString(id) || strings.ContainsFunc(id, forbidden) {
		return fmt.Errorf(`the id %.80q is not allowed: an id has 1 to %d bytes, and no white space, control character or any of *?[]/\,`, id, MaxID)
	}
	return nil
}

// CheckTag refuses a tag that nobody may send. Caller.CheckEvent says who may send the others.
func CheckTag(tag string) error {
	if tag == "" || len(tag) > MaxTag || !utf8.ValidString(tag) || strings.ContainsFunc(tag, unicode.IsControl) {
		return fmt.Errorf("the tag %.80q is not allowed: a tag has 1 to %d bytes of UTF-8, and no control character", tag, MaxTag)
	}
	return nil
}

// CheckLocalEvent checks an event that stays on its minion, where no tag is reserved.
func CheckLocalEvent(tag string, data any) error {
	return cmp.Or(CheckTag(tag), CheckValue("the event's data", data, MaxEvent))
}

// CheckValue refuses a value that is too deep, too large or not data.
func CheckValue(what string, v any, limit int) error {
	if err := (value.Limits{Depth: MaxDepth, Bytes: limit}).Check(v); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

// Check refuses a job with a value that cannot be stored and sent.
func (s *Spec) Check() error {
	if err := CheckValue("the job's arguments", value.Tuple{s.Call.Args, s.Call.Kwargs}, MaxReturn); err != nil {
		return err
	}
	if err := CheckValue("the job's target", s.Target.V, MaxReturn); err != nil {
		return err
	}
	for name, option := range s.Options.All() {
		if err := CheckValue("the job's "+value.Str(name), option, MaxEvent); err != nil {
			return err
		}
	}
	return nil
}

// Distrust removes from an item that was just decoded what would let its sender's text pass for the author's: the
// claim that it is quoted for a shell, and a spelling that is not a number's.
func (item Item) Distrust() {
	switch {
	case item.Event != nil:
		distrust(item.Event.Data.V)
	case item.Return != nil:
		distrust(item.Return.Value.V)
	default:
		distrust(item.Grains)
	}
}

func distrust(v any) {
	switch v := v.(type) {
	case *value.Text:
		for i := range v.Spans {
			v.Spans[i].Mark &^= value.Quoted
		}
	case *value.List:
		for _, item := range v.Items {
			distrust(item)
		}
	case *value.Dict:
		for _, e := range v.Entries() {
			distrust(e.Key)
			distrust(e.Value)
			if strings.Trim(e.Raw, "0123456789abcdefABCDEFxXoO_.:+-") != "" {
				v.Put(value.Entry{Key: e.Key, Value: e.Value})
			}
		}
	}
}
