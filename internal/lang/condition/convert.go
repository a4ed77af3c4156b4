package condition

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// converter turns values into the Go types that expr works on, and notes the marks that it drops.
type converter struct {
	marks value.Mark
	// origins, unless nil, has what each list and map was converted from. Made keeps those alive, so that no address is used again.
	origins map[origin]any
	made    []any
	// unchanging is set below what ShareLasting was given.
	unchanging bool
}

func (c *converter) toGo(v any, depth int) any {
	if c.unchanging {
		return c.unchangingToGo(v, depth)
	}
	return c.convert(v, depth)
}

func (c *converter) convert(v any, depth int) any {
	if depth > value.MaxDepth {
		return nil
	}
	switch v := v.(type) {
	case int64:
		return int(v)
	case *Shared:
		return c.sharedToGo(v)
	case *value.Text:
		for _, span := range v.Spans {
			c.marks |= span.Mark
		}
		return v.S
	case *value.Dict:
		m := make(map[string]any, v.Len())
		for _, e := range v.Entries() {
			m[value.Str(e.Key)] = c.toGo(e.Value, depth+1)
		}
		return c.remember(m, v)
	case *value.List, value.Tuple:
		items, _ := value.Items(v)
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = c.toGo(item, depth+1)
		}
		return c.remember(list, v)
	}
	return v
}

// fromGo converts a result. Keys are sorted, a duration becomes seconds and a time its RFC 3339 text.
func fromGo(v any) any {
	switch v := v.(type) {
	case nil, bool, string, float64:
		return v
	case []byte:
		return string(v)
	case time.Duration:
		return v.Seconds()
	case time.Time:
		return v.Format(time.RFC3339Nano)
	}
	r := reflect.ValueOf(v)
	switch {
	case r.CanInt():
		return r.Int()
	case r.Kind() == reflect.Slice || r.Kind() == reflect.Array:
		items := make([]any, r.Len())
		for i := range items {
			items[i] = fromGo(r.Index(i).Interface())
		}
		return value.NewList(items...)
	case r.Kind() == reflect.Map:
		var entries []value.Entry
		for key, item := range r.Seq2() { // looking a key up would not find NaN
			entries = append(entries, value.Entry{Key: key.Interface(), Value: item.Interface()})
		}
		slices.SortFunc(entries, func(a, b value.Entry) int { return strings.Compare(fmt.Sprint(a.Key), fmt.Sprint(b.Key)) })
		dict := value.NewDict()
		for _, e := range entries {
			dict.Set(fromGo(e.Key), fromGo(e.Value))
		}
		return dict
	}
	return fmt.Sprint(v)
}
