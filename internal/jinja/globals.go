package jinja

import "github.com/natronhq/natron/internal/value"

// globals are the functions that every template can call.
var globals = map[string]builtin{
	"range":     rangeFunction,
	"namespace": func(c *call) any { return &namespace{c.kwargs.Clone()} },
	"raise": func(c *call) any {
		fail("%s", value.Str(value.Mask(c.arg(0, "msg"))))
		return nil
	},
}

func rangeFunction(c *call) any {
	start, stop, step := 0, asInt(c.arg(0, "stop")), asInt(c.or(2, "step", int64(1)))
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
	return numbers
}

type namespace struct{ attributes *value.Dict }

func (*namespace) TypeName() string { return "namespace" }

func (n *namespace) Attr(name string) (any, bool) { return n.attributes.Lookup(name) }
