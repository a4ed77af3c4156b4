package acl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/target"
)

// Parse reads a permission list. It refuses whatever it would have to pass over.
func Parse(written any, nodegroups *value.Dict) (List, error) {
	var list List
	for _, item := range oneOrMany(written) {
		e, err := parseEntry(item, nodegroups)
		if err != nil {
			return nil, fmt.Errorf("the permission %s: %w", value.Show(item), err)
		}
		list = append(list, e)
	}
	return list, nil
}

func oneOrMany(v any) []any {
	if items, isList := value.Items(v); isList || v == nil {
		return items
	}
	return []any{v}
}

// split reads text, or a map with one key and what lies below that.
func split(item any) (head string, below any, isMap bool, err error) {
	if d, _ := item.(*value.Dict); d.Len() == 1 {
		only := d.Entries()[0]
		item, below, isMap = only.Key, only.Value, true
	}
	head, _ = value.String(item)
	if head == "" {
		err = errors.New("want text, or a map with one key")
	}
	return head, below, isMap, err
}

func parseEntry(item any, nodegroups *value.Dict) (entry, error) {
	head, below, isMap, err := split(item)
	e := entry{written: item, scope: head}
	switch {
	case err != nil:
	case !isMap && strings.HasPrefix(head, "@"):
		e.whole = true
	case !isMap:
		e.scope, below = "", head
	case head == events, head == metrics:
		err = fmt.Errorf("%s cannot be limited", head)
	case e.onMinions():
		_, err = target.Parse(head, "compound", nodegroups)
	}
	if err != nil {
		return e, err
	}
	for _, item := range oneOrMany(below) {
		f, err := parseFunction(item)
		if err != nil {
			return e, err
		}
		e.functions = append(e.functions, f)
	}
	return e, nil
}

func parseFunction(item any) (f function, err error) {
	name, limits, limited, err := split(item)
	if err != nil {
		return f, err
	}
	if f.name, err = parsePattern(name); err != nil {
		return f, err
	}
	f.limited = limited
	for _, written := range oneOrMany(limits) {
		l, err := parseLimit(written)
		if err != nil {
			return f, err
		}
		f.limits = append(f.limits, l)
	}
	return f, nil
}

func parseLimit(written any) (l limit, err error) {
	wrong := fmt.Errorf("the limit is %s, want a map with a list under args and a map under kwargs", value.Show(written))
	parts, ok := written.(*value.Dict)
	if !ok {
		return l, wrong
	}
	for key, v := range parts.All() {
		args, isList := value.Items(v)
		kwargs, isMap := v.(*value.Dict)
		switch {
		case key == "args" && isList:
			l.args = make([]*pyre.Regexp, len(args))
			for i := 0; i < len(args) && err == nil; i++ {
				l.args[i], err = parsePattern(args[i])
			}
		case key == "kwargs" && isMap:
			l.kwargs = map[string]*pyre.Regexp{}
			for name, pattern := range kwargs.All() {
				if l.kwargs[value.Str(name)], err = parsePattern(pattern); err != nil {
					break
				}
			}
		default:
			err = wrong
		}
		if err != nil {
			break
		}
	}
	return l, err
}

func parsePattern(written any) (*pyre.Regexp, error) {
	if written == nil {
		return nil, nil
	}
	text, ok := value.String(written)
	if !ok {
		return nil, fmt.Errorf("%s is not text; put a pattern in quotes", value.Show(written))
	}
	pattern, err := pyre.Compile(text, 0)
	if err != nil {
		return nil, fmt.Errorf("%q is not a regular expression such as '.*' or 'test\\..*': %w", text, err)
	}
	return pattern, nil
}
