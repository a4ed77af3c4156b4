package yaml

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

var keyword = lazyRegexp(`^([\pL_][\pL\pN_.-]*)=([^=\n].*|)\n?$`)

// Argument gives a word of a command line its type, as Salt does: numbers, booleans, None, quoted text, and lists and
// maps in brackets are read as YAML, and anything else is the text itself.
func Argument(word string) any {
	trimmed := strings.TrimSpace(word)
	digitsOnly := strings.Contains(word, "_") && strings.Trim(trimmed, "0123456789_") == ""
	if word == "None" {
		return nil
	}
	if trimmed == "" || digitsOnly || strings.ContainsAny(word, "\t\r\n") {
		return word
	}
	if !strings.Contains(`[{"'`, trimmed[:1]) {
		if _, text := resolve(trimmed).(string); text {
			return word
		}
		return resolve(trimmed)
	}
	v, err := Parse("", word)
	if _, text := v.(string); err != nil || text && strings.Contains(word, "#") {
		return word
	}
	// A quoted word that goes on, such as `"a": b`, is not a map.
	if _, isMap := v.(*value.Dict); isMap && trimmed[0] != '{' {
		return word
	}
	return v
}

// Words splits a command line's words into typed positional and key=value arguments.
func Words(words []string) ([]any, *value.Dict) {
	args, kwargs := Keywords(value.Strings(words).Items)
	for i, arg := range args {
		args[i] = Argument(value.Str(arg))
	}
	return args, kwargs
}

// Keywords takes the key=value strings out of an argument list and types their values. Marked text is never read as
// a key or as YAML: it is a keyword's value, or a part of that, only where the author wrote the key.
func Keywords(list []any) (args []any, kwargs *value.Dict) {
	kwargs = value.NewDict()
	for _, arg := range list {
		if d, ok := arg.(*value.Dict); ok && d.Get("__kwarg__") == true && value.Marks(value.Tuple(d.Keys())) == 0 {
			kwargs.Update(d)
			kwargs.Delete("__kwarg__")
			continue
		}
		s, _ := value.String(arg)
		var parts []string
		if strings.Contains(s, "=") {
			parts = keyword().FindStringSubmatch(unmarkedHead(arg))
		}
		if parts == nil {
			args = append(args, arg)
		} else if value.Marks(arg) != 0 {
			kwargs.Set(parts[1], markedValue(value.Substring(arg, len(parts[1])+1, len(s))))
		} else {
			v := Argument(parts[2])
			kwargs.Put(value.Entry{Key: parts[1], Value: v, Raw: spelling(v, parts[2])})
		}
	}
	return args, kwargs
}

// markedValue reads what follows "key=": a value that a template printed whole, as in pillar={{ data | json }}, or a map
// or list that the author wrote around marked text, which the parser never sees. A bracket and a space are the shell's
// test.
func markedValue(v any) any {
	text, marked := v.(*value.Text)
	if !marked {
		return v
	}
	if first := text.Spans[0]; first.Start == 0 {
		if first.Value != nil && first.End == len(text.S) {
			return value.Copy(first.Value.V)
		}
	} else if strings.HasPrefix(text.S, "{") || strings.HasPrefix(text.S, "[") && !strings.HasPrefix(text.S, "[ ") {
		if parsed, err := Parse("", text); err == nil {
			return parsed
		}
	}
	return text
}

// Settled returns an argument list that Keywords reads alike after it has been stored, which forgets what marked text
// was printed from.
func Settled(list []any) *value.List {
	settled := value.NewList()
	for _, arg := range list {
		if _, marked := arg.(*value.Text); marked {
			if _, keywords := Keywords([]any{arg}); keywords.Len() > 0 {
				keywords.Set("__kwarg__", true)
				arg = keywords
			}
		}
		settled.Items = append(settled.Items, arg)
	}
	return settled
}

func unmarkedHead(v any) string {
	if t, ok := v.(*value.Text); ok && len(t.Spans) > 0 {
		return t.S[:t.Spans[0].Start]
	}
	return value.Str(v)
}
