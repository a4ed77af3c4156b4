package target

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// Limits on a compound target, with its node groups expanded.
const (
	maxNesting = 100
	maxTerms   = 100_000
)

type parser struct {
	nodegroups *value.Dict
	// open are the node groups that are being expanded.
	open                     []string
	nesting, terms           int
	readsPillar, readsGrains bool
	regexps                  *regexps
	// exact turns the patterns on pillar into plain text, except in node groups.
	exact bool
}

// expression reads the words of a compound target. "not" binds more tightly than "and", and that than "or".
func (p *parser) expression(words []any) (Target, error) {
	e := &reader{p, words}
	parsed, err := e.either()
	if err == nil && len(e.words) > 0 {
		err = fmt.Errorf(`want "and" or "or" before %s`, value.Show(e.words[0]))
	}
	return parsed, err
}

type reader struct {
	*parser
	words []any
}

func (r *reader) next(operator string) bool {
	return len(r.words) > 0 && syntax(r.words[0]) == operator
}

func (r *reader) take(operator string) bool {
	found := r.next(operator)
	if found {
		r.words = r.words[1:]
	}
	return found
}

func (r *reader) either() (Target, error) {
	var parts []Target
	for more := true; more; more = r.take("or") {
		part, err := r.both()
		if err != nil {
			return Target{}, err
		}
		parts = append(parts, part)
	}
	return union(parts), nil
}

func union(parts []Target) Target {
	if len(parts) == 1 {
		return parts[0]
	}
	return Target{find: findAll(findersOf(parts)...), match: func(m Minion) bool {
		return slices.ContainsFunc(parts, func(t Target) bool { return t.match(m) })
	}}
}

// both takes "a not b" for "a and not b".
func (r *reader) both() (Target, error) {
	var parts []Target
	for more := true; more; more = r.take("and") || r.next("not") {
		part, err := r.operand()
		if err != nil {
			return Target{}, err
		}
		parts = append(parts, part)
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return Target{find: findAny(findersOf(parts)...), match: func(m Minion) bool {
		return !slices.ContainsFunc(parts, func(t Target) bool { return !t.match(m) })
	}}, nil
}

func (r *reader) operand() (Target, error) {
	r.nesting++
	defer func() { r.nesting-- }()
	switch {
	case r.nesting > maxNesting:
		return Target{}, fmt.Errorf("it is nested more than %d deep", maxNesting)
	case len(r.words) == 0:
		return Target{}, errors.New("it ends where a term is wanted")
	case r.take("not"):
		inner, err := r.operand()
		return Target{match: func(m Minion) bool { return !inner.match(m) }}, err
	case r.take("("):
		inner, err := r.either()
		if err == nil && !r.take(")") {
			err = errors.New(`a "(" has no ")"; each needs a space on both sides`)
		}
		return inner, err
	case isOperator(r.words[0]):
		return Target{}, fmt.Errorf("want a term before %s", value.Show(r.words[0]))
	}
	word := r.words[0]
	r.words = r.words[1:]
	return r.term(word)
}

func isOperator(word any) bool {
	return slices.Contains([]string{"and", "or", "not", "(", ")"}, syntax(word))
}

// term reads "glob", "G@pattern", or "G;@pattern" with a delimiter of its own.
func (p *parser) term(word any) (Target, error) {
	p.terms++
	if p.terms > maxTerms {
		return Target{}, fmt.Errorf("it has more than %d terms", maxTerms)
	}
	text, err := fn.Convert[fn.Text](word)
	if err != nil || text.V == nil {
		return Target{}, fmt.Errorf("%s is not a term", value.Show(word))
	}
	visible := syntax(text.V)
	prefix, pattern, _ := strings.Cut(visible, "@")
	if prefix == "" || pattern == "" {
		return p.parseText(text.V, "glob", "")
	}
	kind, delimiter := kindOf(prefix[0]), text.String()[1:len(prefix)]
	switch {
	case prefix == "R":
		return Target{}, errors.New("Natron lacks range targets (R@)")
	case kind == "" || len(delimiter) > 1 || delimiter != "" && !strings.Contains("GPIJ", prefix[:1]):
		return p.parseText(text.V, "glob", "")
	case delimiter == "":
		delimiter = ":"
	}
	return p.parseText(value.Substring(text.V, len(prefix)+1, len(visible)), kind, delimiter)
}

func kindOf(letter byte) string {
	if i := strings.IndexByte("GPIJLNSE", letter); i >= 0 {
		return [...]string{"grain", "grain_pcre", "pillar", "pillar_pcre", "list", "nodegroup", "ipcidr", "pcre"}[i]
	}
	return ""
}

// nodegroup expands a group. One without operators selects what any of its words does.
func (p *parser) nodegroup(name string) (Target, error) {
	definition, ok := p.nodegroups.Lookup(name)
	if !ok {
		known, _ := fn.Convert[[]string](value.NewList(p.nodegroups.Keys()...)) // odd keys are only not suggested
		return Target{}, fmt.Errorf("there is no node group %q%s", name, source.Suggest(name, known))
	}
	if slices.Contains(p.open, name) {
		return Target{}, fmt.Errorf("the node group %q contains itself: %s", name, strings.Join(append(p.open, name), " > "))
	}
	p.open = append(p.open, name)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	members, isList := value.Items(definition)
	if !isList && definition != nil {
		members = words(definition)
	}
	if slices.ContainsFunc(members, isOperator) {
		return p.expression(members)
	}
	var parts []Target
	var names []string
	for _, member := range members {
		var part Target
		var err error
		switch text := value.Str(member); {
		case strings.ContainsAny(text, "*@ "):
			part, err = p.expression(words(member))
		case strings.ContainsAny(text, `([{\?}])`):
			part, err = p.term("E@" + text)
		default:
			names = append(names, strings.Split(text, ",")...)
			continue
		}
		if err != nil {
			return Target{}, err
		}
		parts = append(parts, part)
	}
	return union(append(parts, named(names))), nil
}
