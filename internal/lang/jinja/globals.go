package jinja

import (
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
)

// standardGlobals are the functions that every template can call.
func standardGlobals() map[string]builtin {
	dict := function("*", func(c *call) any { return c.entries() })
	return map[string]builtin{
		"range":     function("start stop step", rangeFunction),
		"dict":      dict,
		"odict":     dict,
		"namespace": function("*", func(c *call) any { return &namespace{c.entries()} }),
		"cycler": function("items *", func(c *call) any {
			c.arg(0)
			return &cycler{items: c.args}
		}),
		"joiner": function("sep", joiner),
		"ifelse": function("tgt *", ifElse),
		"raise": function("msg", func(c *call) any {
			fail("%s", value.Str(value.Mask(c.run.text(c.arg(0)))))
			return nil
		}),
	}
}

func rangeFunction(c *call) any {
	start, stop, step := 0, asInt(c.arg(0)), c.number(2, 1)
	if len(c.args) > 1 {
		start, stop = stop, asInt(c.args[1])
	}
	if step == 0 {
		fail("the step of a range cannot be 0")
	}
	checkItems(int(min((float64(stop)-float64(start))/float64(step), maxItems+1)))
	numbers := value.NewList()
	for i := start; step > 0 && i < stop && i >= start || step < 0 && i > stop && i <= start; i += step {
		numbers.Items = append(numbers.Items, int64(i))
	}
	return c.run.made(numbers)
}

type namespace struct{ attributes *value.Dict }

func (*namespace) TypeName() string { return "namespace" }

func (n *namespace) Attr(name string) (any, bool) { return n.attributes.Lookup(name) }

type cycler struct {
	items []any
	at    int
}

func (*cycler) TypeName() string { return "cycler" }

func (cy *cycler) Attr(name string) (any, bool) {
	switch name {
	case "current":
		return cy.items[cy.at], true
	case "next":
		return function("", func(*call) any {
			item := cy.items[cy.at]
			cy.at = (cy.at + 1) % len(cy.items)
			return item
		}), true
	case "reset":
		return function("", func(*call) any {
			cy.at = 0
			return nil
		}), true
	}
	return nil, false
}

// joiner returns a function that gives "" when it is first called, and after that a separator.
func joiner(c *call) any {
	next, separator := any(""), c.or(0, ", ")
	return function("", func(*call) (text any) {
		text, next = next, separator
		return text
	})
}

// ifElse takes targets and values in turn, and returns the value of the first target that matches, or else the last.
func ifElse(c *call) any {
	options := (&call{kwargs: c.kwargs}).bind("ifelse", "tgt_type minion_id")
	if len(c.args)%2 == 0 {
		fail("ifelse takes an odd number of arguments")
	}
	for i := 0; i+1 < len(c.args); i += 2 {
		matches := c.args[i]
		if !isType[bool](matches) {
			match := &call{run: c.run, args: []any{matches}}
			if id := options.or(1, nil); id != nil {
				match.keyword("minion_id", id)
			}
			matches = invoke(c.run.item(c.run.lookup(nil, "salt"), concat("match.", options.or(0, "compound"))), match)
		}
		if truth(matches) {
			return c.args[i+1]
		}
	}
	return c.args[len(c.args)-1]
}

// context is show_full_context: the data that a template can see, by name.
func (s *scope) context(c *call) any {
	volatile.Note(c.run.ctx) // it depends on which variables there are
	names := slices.Sorted(maps.Keys(c.run.env.Vars))
	for outer := s; outer != nil; outer = outer.parent {
		names = append(names, outer.names...)
	}
	visible := value.NewDict()
	for _, name := range names {
		if v := c.run.lookup(s, name); !isType[Object](v) && !isType[undefined](v) && !strings.HasPrefix(name, "__") {
			visible.Set(name, v)
		}
	}
	return c.run.made(visible)
}
