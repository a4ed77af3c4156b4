package states

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

const slotPrefix = "__slot__:salt:"

// FillSlots returns the arguments with each `__slot__:salt:function(arguments).path ~ text` replaced by its result. It
// returns args itself if there is none. Marked text is never a slot, nor syntax within one.
func FillSlots(ctx context.Context, env *runtime.Env, args *value.Dict) (*value.Dict, error) {
	filled, _, err := fill(ctx, env, args)
	if err != nil {
		return nil, err
	}
	return filled.(*value.Dict), nil
}

// fill copies only the lists and maps that hold a slot.
func fill(ctx context.Context, env *runtime.Env, v any) (filled any, changed bool, err error) {
	switch v := v.(type) {
	case *value.Dict:
		result := v
		for _, e := range v.Entries() {
			if filled, changed, err = fill(ctx, env, e.Value); err != nil {
				return nil, false, err
			} else if changed {
				if result == v {
					result = v.Clone()
				}
				result.Put(value.Entry{Key: e.Key, Value: filled, Line: e.Line})
			}
		}
		return result, result != v, nil
	case *value.List:
		result := v
		for i, item := range v.Items {
			if filled, changed, err = fill(ctx, env, item); err != nil {
				return nil, false, err
			} else if changed {
				if result == v {
					result = &value.List{Items: slices.Clone(v.Items)}
				}
				result.Items[i] = filled
			}
		}
		return result, result != v, nil
	}
	if text, _ := value.String(v); !strings.HasPrefix(text, slotPrefix) || value.Marks(value.Substring(v, 0, len(slotPrefix))) != 0 {
		return v, false, nil
	}
	s, err := parseSlot(v)
	if err == nil {
		filled, err = s.evaluate(ctx, env)
	}
	if err != nil {
		return nil, false, fmt.Errorf("the slot %s: %w", value.Show(v), err)
	}
	return filled, true, nil
}

type slot struct {
	function, path string
	args           fn.Args
	suffix         any
}

func (s slot) evaluate(ctx context.Context, env *runtime.Env) (any, error) {
	result, err := fn.Tolerate(env.Call(ctx, s.function, s.args))
	if err != nil {
		return nil, err
	}
	// A function that was given marked text may have made its result from it.
	if given := value.Marks(value.Tuple{value.Tuple(s.args.Positional), s.args.Keywords}) &^ value.Quoted; given != 0 {
		result = value.MarkAll(result, given)
	}
	if s.path != "" {
		result, _ = value.Traverse(result, s.path, ".")
	}
	if s.suffix == nil {
		return result, nil
	}
	if _, ok := value.String(result); !ok {
		return nil, fmt.Errorf("text cannot be added to its result, which is a %s", value.TypeName(result))
	}
	return value.Concat(result, s.suffix), nil
}

// opaque stands for a byte that is never syntax.
const opaque = 0

// slotText is a slot as written, beside a copy in which what is marked or quoted is opaque.
type slotText struct {
	written any
	syntax  string
}

func newSlotText(written any) slotText {
	syntax := []byte(value.Str(written))
	if t, ok := written.(*value.Text); ok {
		for _, span := range t.Spans {
			clear(syntax[span.Start:span.End])
		}
	}
	var quote byte
	for i, c := range syntax {
		switch {
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			syntax[i] = opaque
		}
	}
	return slotText{written, string(syntax)}
}

// word returns a stretch without the spaces around it, and without its quotation marks.
func (t slotText) word(start, end int) any {
	start = end - len(strings.TrimLeft(t.syntax[start:end], " "))
	end = start + len(strings.TrimRight(t.syntax[start:end], " "))
	var b value.Builder
	for {
		quote := strings.IndexAny(t.syntax[start:end], `"'`)
		if quote < 0 {
			b.Write(value.Substring(t.written, start, end))
			return b.Value()
		}
		b.Write(value.Substring(t.written, start, start+quote))
		start += quote + 1
	}
}

func parseSlot(written any) (slot, error) {
	malformed := errors.New("want the form " + slotPrefix + "module.function(argument, name=value).key ~ text")
	t := newSlotText(written)
	open := strings.IndexByte(t.syntax, '(')
	if open < 0 || strings.IndexByte(t.syntax[:open], opaque) >= 0 {
		return slot{}, malformed
	}
	s := slot{function: strings.TrimSpace(t.syntax[len(slotPrefix):open]), args: fn.Args{Keywords: value.NewDict()}}
	at := open + 1
	for start, depth := at, 1; depth > 0; at++ {
		if at == len(t.syntax) {
			return slot{}, malformed
		}
		c := t.syntax[at]
		if strings.IndexByte("([{", c) >= 0 {
			depth++
		} else if strings.IndexByte(")]}", c) >= 0 {
			depth--
		}
		if depth == 0 || depth == 1 && c == ',' {
			s.addArgument(t, start, at)
			start = at + 1
		}
	}
	path, _, appends := strings.Cut(t.syntax[at:], "~")
	if appends {
		s.suffix = t.word(at+len(path)+1, len(t.syntax))
	}
	s.path = value.Str(t.word(at, at+len(path)))
	if s.path != "" && s.path[0] != '.' {
		return slot{}, malformed
	}
	s.path = strings.TrimPrefix(s.path, ".")
	return s, nil
}

func (s *slot) addArgument(t slotText, start, end int) {
	name, _, named := strings.Cut(t.syntax[start:end], "=")
	switch trimmed := strings.TrimSpace(name); {
	case named && trimmed != "" && strings.Trim(strings.ToLower(trimmed), "abcdefghijklmnopqrstuvwxyz0123456789_") == "":
		s.args.Keywords.Set(trimmed, t.word(start+len(name)+1, end))
	case named || trimmed != "":
		s.args.Positional = append(s.args.Positional, t.word(start, end))
	}
}
