package target

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
)

// maxSteps bounds the delimiters in a grain or pillar target, since each is a place where its pattern may begin.
const maxSteps = 64

// query is "key:key:pattern". A pattern may hold the delimiter too, so every cut is tried.
type query struct {
	delimiter string
	steps     []step
}

type step struct {
	key string
	// rest is the text from this step on, and matches tests a value against it.
	rest    string
	matches func(string) bool
}

func (p *parser) newQuery(text any, delimiter, style string) (*query, error) {
	patternOf := func(text any) string { return escaped(text, escapeGlob) }
	switch style {
	case "pcre":
		patternOf = regexpOf
	case "exact":
		patternOf = value.Str
	}
	keys := strings.SplitN(value.Str(text), delimiter, maxSteps+1)
	if len(keys) < 2 || len(keys) > maxSteps {
		return nil, fmt.Errorf("want the form key%svalue, with fewer than %d keys", delimiter, maxSteps)
	}
	q, at, usable := &query{delimiter: delimiter}, 0, false
	var problem error
	for i, key := range keys {
		pattern := patternOf(value.Substring(text, at, len(value.Str(text))))
		matches, err := p.valueTest(pattern, style)
		if i > 0 {
			usable, problem = usable || err == nil, err
		}
		q.steps = append(q.steps, step{key, pattern, matches})
		at += len(key) + len(delimiter)
	}
	if !usable {
		return nil, problem
	}
	return q, nil
}

// valueTest returns a test that pays no heed to case.
func (p *parser) valueTest(pattern, style string) (func(string) bool, error) {
	lower := strings.ToLower(pattern)
	switch style {
	case "pcre":
		return p.fromStart(pattern, pyre.IgnoreCase)
	case "exact":
		return func(s string) bool { return strings.ToLower(s) == lower }, nil
	}
	return func(s string) bool { return glob.Match(lower, strings.ToLower(s)) }, nil
}

func (q *query) match(data *value.Dict, steps []step) bool {
	var found any = data
	for i := 1; i < len(steps); i++ {
		if i == 1 && steps[0].key == "*" && steps[0].rest[0] == '*' {
			return q.matchDict(data, steps)
		}
		var ok bool
		if found, ok = value.Traverse(found, steps[i-1].key, q.delimiter); !ok {
			return false
		}
		// What lies below a dict is reached by the next turn of this loop.
		if d, isDict := found.(*value.Dict); isDict && steps[i].key != "*" {
			if d.Has(steps[i].rest) {
				return true
			}
		} else if q.matchValue(found, steps[i:]) {
			return true
		}
	}
	return false
}

func (q *query) matchValue(v any, steps []step) bool {
	if d, ok := v.(*value.Dict); ok {
		return q.matchDict(d, steps)
	}
	if items, ok := value.Items(v); ok {
		return slices.ContainsFunc(items, func(item any) bool {
			d, isDict := item.(*value.Dict)
			return isDict && q.matchDict(d, steps) || steps[0].matches(value.Str(item))
		})
	}
	return steps[0].matches(value.Str(v))
}

// matchDict takes "*" for any key. Otherwise the pattern is one of the dict's keys, or a query of its own.
func (q *query) matchDict(d *value.Dict, steps []step) bool {
	anyKey := len(steps) > 1 && steps[0].key == "*" && steps[0].rest[0] == '*'
	if anyKey {
		steps = steps[1:]
	}
	if d.Len() > 0 && steps[0].rest == "*" || d.Has(steps[0].rest) || q.match(d, steps) {
		return true
	}
	return anyKey && slices.ContainsFunc(d.Entries(), func(e value.Entry) bool { return q.matchValue(e.Value, steps) })
}
