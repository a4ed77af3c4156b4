// Package toml reads and writes TOML documents as values, with their keys in order.
package toml

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	library "github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// Date is a date or a time, for which there is no value. Format writes it back as one.
type Date string

// DatesAsText returns a copy of v in which each Date is a string.
func DatesAsText(v any) any {
	return value.MapLeaves(v, func(leaf any) any {
		if date, ok := leaf.(Date); ok {
			return string(date)
		}
		return leaf
	})
}

var errTooDeep = fmt.Errorf("it is nested more than %d deep", value.MaxDepth)

// Parse reads a document. The name is for errors.
func Parse(name, text string) (*value.Dict, error) {
	order, err := readOrder([]byte(text))
	if err != nil {
		return nil, &source.Error{File: name, Err: err}
	}
	var data map[string]any
	if err := library.Unmarshal([]byte(text), &data); err != nil {
		line := 0
		if placed, ok := errors.AsType[*library.DecodeError](err); ok {
			line, _ = placed.Position()
		}
		return nil, source.Errorf(name, line, "%v", err)
	}
	return order.convert(data).(*value.Dict), nil
}

// keyOrder is a key's position among those of its table, and the order of the keys below it. The tables of an array share one.
type keyOrder struct {
	position, depth int
	below           map[string]*keyOrder
}

// readOrder leaves faults of syntax for the library's decoder to report.
func readOrder(text []byte) (*keyOrder, error) {
	root := &keyOrder{}
	table := root
	var parser unstable.Parser
	parser.Reset(text)
	var err error
	for err == nil && parser.NextExpression() {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			err = table.note(node, 0)
		} else {
			table, err = root.follow(node.Key())
		}
	}
	return root, err
}

func (o *keyOrder) follow(path unstable.Iterator) (*keyOrder, error) {
	for path.Next() {
		key := string(path.Node().Data)
		if o.depth >= value.MaxDepth {
			return nil, errTooDeep
		}
		if o.below == nil {
			o.below = map[string]*keyOrder{}
		}
		if o.below[key] == nil {
			o.below[key] = &keyOrder{position: len(o.below), depth: o.depth + 1}
		}
		o = o.below[key]
	}
	return o, nil
}

func (o *keyOrder) note(node *unstable.Node, nesting int) error {
	if nesting > value.MaxDepth {
		return errTooDeep
	}
	if node.Kind == unstable.KeyValue {
		inner, err := o.follow(node.Key())
		if err != nil {
			return err
		}
		return inner.note(node.Value(), nesting)
	}
	for children := node.Children(); children.Next(); {
		if err := o.note(children.Node(), nesting+1); err != nil {
			return err
		}
	}
	return nil
}

func (o *keyOrder) convert(v any) any {
	switch v := v.(type) {
	case map[string]any:
		d := value.DictFor(len(v))
		for _, key := range slices.SortedFunc(maps.Keys(v), func(a, b string) int { return cmp.Compare(o.below[a].position, o.below[b].position) }) {
			d.Set(key, o.below[key].convert(v[key]))
		}
		return d
	case []any:
		for i, item := range v {
			v[i] = o.convert(item)
		}
		return value.NewList(v...)
	case time.Time:
		return Date(v.Format(time.RFC3339Nano))
	case fmt.Stringer: // a local date or time
		return Date(v.String())
	}
	return v
}
