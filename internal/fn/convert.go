package fn

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Setter is an argument type that reads itself. Its error completes the sentence `"mode" is 'rw', `, as in
// "want an octal mode such as 0644".
type Setter interface {
	SetArg(e value.Entry) error
}

// Text is a string argument that keeps its marks.
type Text struct {
	// V is a string or a *value.Text, or nil if the argument was not given.
	V any
}

// String returns the text without its marks, or "".
func (t Text) String() string {
	s, _ := value.String(t.V)
	return s
}

// SetArg takes text, or a number or bool as it was written.
func (t *Text) SetArg(e value.Entry) error {
	switch e.Value.(type) {
	case string, *value.Text:
		t.V = e.Value
	case int64, float64, bool:
		t.V = e.Raw
		if e.Raw == "" {
			t.V = value.Repr(e.Value)
		}
	default:
		return errors.New("want text")
	}
	return nil
}

// Command is a command line. It refuses event text that a shell could read as syntax.
type Command struct{ Text }

// ErrUnquoted is wrapped by the error for event text in a command line.
var ErrUnquoted = errors.New("which is not safe")

// SetArg takes a command line, or a list of words, which it quotes.
func (c *Command) SetArg(e value.Entry) error {
	if words, ok := value.Items(e.Value); ok {
		if len(words) > 1 && value.Marks(words[0])&value.Event != 0 {
			return fmt.Errorf("%w: an event would choose both the program and its arguments", ErrUnquoted)
		}
		var line value.Builder
		for i, word := range words {
			if i > 0 {
				line.WriteString(" ")
			}
			line.Write(value.ShellQuote(word))
		}
		e.Value = line.Value()
	}
	if b, ok := e.Value.(bool); ok {
		e.Value = strconv.FormatBool(b) // YAML made a bool of the program true or false
	}
	if err := c.Text.SetArg(e); err != nil {
		return err
	}
	if err := value.CheckCommand(c.V); err != nil {
		return fmt.Errorf("%w: %w", ErrUnquoted, err)
	}
	return nil
}

// Names is a list of words, which may also be written as one text with commas.
type Names []string

// SetArg takes a list, or text with commas.
func (n *Names) SetArg(e value.Entry) error {
	s, ok := value.String(e.Value)
	if !ok {
		return convert(reflect.ValueOf((*[]string)(n)).Elem(), e)
	}
	for name := range strings.SplitSeq(s, ",") {
		name = strings.TrimSpace(name)
		if name != "" {
			*n = append(*n, name)
		}
	}
	return nil
}

// Convert reads one value as an argument of type T.
func Convert[T any](v any) (T, error) {
	var converted T
	if v == nil {
		return converted, nil
	}
	err := convert(reflect.ValueOf(&converted).Elem(), value.Entry{Value: v})
	return converted, err
}

func convert(into reflect.Value, e value.Entry) (err error) {
	switch field := into.Addr().Interface().(type) {
	case Setter:
		return field.SetArg(e)
	case *any:
		*field = e.Value
	case *string:
		var text Text
		err = text.SetArg(e)
		*field = text.String()
	case *bool:
		*field, err = toBool(e.Value)
	case *int, *int64:
		var n int64
		n, err = toInt(e.Value)
		into.SetInt(n)
	case *float64:
		*field, err = toFloat(e.Value)
	case *time.Duration:
		*field, err = toDuration(e.Value)
	case **value.Dict:
		var ok bool
		if *field, ok = value.Repack(e.Value); !ok {
			err = errors.New("want a map")
		}
	default:
		return convertComposite(into, e)
	}
	return err
}

func convertComposite(into reflect.Value, e value.Entry) error {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return convert(into.Elem(), e)
	case reflect.Slice:
		entries := []value.Entry{e}
		if items, ok := value.Items(e.Value); ok {
			entries = make([]value.Entry, len(items))
			for i, item := range items {
				entries[i].Value = item
			}
		}
		into.Set(reflect.MakeSlice(into.Type(), len(entries), len(entries)))
		for i, e := range entries {
			if err := convert(into.Index(i), e); err != nil {
				return fmt.Errorf("in item %d %w", i+1, err)
			}
		}
		return nil
	}
	panic("fn: an argument cannot be a " + into.Type().String())
}

func toBool(v any) (bool, error) {
	switch strings.ToLower(value.Str(v)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0", "":
		return false, nil
	}
	return false, errors.New("want True or False")
}

func toFloat(v any) (float64, error) {
	f, err := strconv.ParseFloat(strings.TrimSpace(value.Str(v)), 64)
	if err != nil || math.IsNaN(f) {
		return 0, errors.New("want a number")
	}
	return f, nil
}

func toInt(v any) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(value.Str(v)), ".0"), 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return n, nil
}

// toDuration reads seconds, or a number with a unit from ms to d.
func toDuration(v any) (time.Duration, error) {
	const century = 100 * 365 * 24 * time.Hour
	text, unit := value.Str(v), time.Second
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days, 24*time.Hour
	}
	d, err := time.ParseDuration(value.Str(v))
	if f, notNumber := toFloat(text); notNumber == nil {
		d, err = time.Duration(max(-1, min(f*float64(unit), float64(century)))), nil
	}
	if err != nil || d < 0 {
		return 0, errors.New("want seconds, or a time such as 90s, 5m, 2h or 7d")
	}
	return min(d, century), nil
}
