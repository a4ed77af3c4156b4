package condition

import (
	"fmt"
	"reflect"

	"github.com/natronhq/natron/internal/lang/value"
)

const (
	seriesName = "$series"
	// expr's budget of memory and turns of loops for one evaluation, and for all those of a series.
	oneBudget    = 1_000_000
	seriesBudget = 20 * oneBudget
)

// series holds the limits of the evaluations for the items of one list.
type series struct {
	work   meter
	budget uint
}

// Repeat prepares variables for so many evaluations, so that the limit on work is for all of them together.
func Repeat(variables *value.Dict, count int) {
	variables.Set(seriesName, &series{budget: uint(min(oneBudget, seriesBudget/max(count, 1)))})
}

// Items evaluates an expression that gives a list of up to so many items. A list or a map that it takes from a variable
// is returned as it is there, with the order of its keys and its own marks. Anything else is as in Value.
func (e *Expr) Items(variables *value.Dict, most int) ([]any, error) {
	c := converter{origins: map[origin]any{}}
	result, err := e.evaluate(variables, &c)
	if err != nil {
		return nil, WithItemLimit(err, most)
	}
	list := reflect.ValueOf(result)
	switch {
	case result == nil:
		return nil, fmt.Errorf("%q is nil, want a list; give it a default with ?? []", e.source)
	case list.Kind() != reflect.Slice:
		return nil, fmt.Errorf("%q is a %s, want a list", e.source, value.TypeName(fromGo(result)))
	case list.Len() > most:
		return nil, fmt.Errorf("%q has %d items, and the limit is %d", e.source, list.Len(), most)
	}
	if items, ok := value.Items(c.origins[originOf(result)]); ok {
		return items, nil
	}
	items := make([]any, list.Len())
	for i := range items {
		item := list.Index(i).Interface()
		if items[i] = c.origins[originOf(item)]; items[i] == nil {
			items[i] = value.MarkAll(fromGo(item), c.marks&^value.Quoted)
		}
	}
	return items, nil
}

// origin identifies a converted list or map that is not empty. It is zero for anything else.
type origin struct {
	address uintptr
	length  int
}

func originOf(v any) origin {
	if r := reflect.ValueOf(v); (r.Kind() == reflect.Slice || r.Kind() == reflect.Map) && r.Len() > 0 {
		return origin{r.Pointer(), r.Len()}
	}
	return origin{}
}

// remember notes what a list or a map was converted from, if that is wanted.
func (c *converter) remember(made, from any) any {
	if c.origins != nil && originOf(made) != (origin{}) {
		c.origins[originOf(made)] = from
		c.made = append(c.made, made)
	}
	return made
}
