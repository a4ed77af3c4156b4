package jinja

import (
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// setFilters treat lists as sets, or combine their items. Their results are lists that keep the order of their input.
func setFilters() map[string]filter {
	combining := func(f func(r *run, a, b []any) []any) filter {
		return filter{"other", func(v any, c *call) any {
			return c.run.unique(f(c.run, iterate(v), iterate(c.arg(0))), c.getter(nil, nil))
		}}
	}
	return map[string]filter{
		"unique": {"case_sensitive attribute", func(v any, c *call) any {
			return c.run.unique(iterate(v), c.sortKey(c.or(1, nil), c.flag(0, true)))
		}},
		"union":      combining(func(_ *run, a, b []any) []any { return slices.Concat(a, b) }),
		"intersect":  combining(func(r *run, a, b []any) []any { return r.among(a, b, true) }),
		"difference": combining(func(r *run, a, b []any) []any { return r.among(a, b, false) }),
		"symmetric_difference": combining(func(r *run, a, b []any) []any {
			return append(r.among(a, b, false), r.among(b, a, false)...)
		}),
		"compare_lists": {"new", func(v any, c *call) any {
			changes, before, after := value.NewDict(), iterate(v), iterate(c.arg(0))
			if added := c.run.among(after, before, false); added != nil {
				changes.Set("new", value.NewList(added...))
			}
			if removed := c.run.among(before, after, false); removed != nil {
				changes.Set("old", value.NewList(removed...))
			}
			return changes
		}},
		"zip":         {"*", func(v any, c *call) any { return c.zip(v, slices.Min) }},
		"zip_longest": {"*", func(v any, c *call) any { return c.zip(v, slices.Max) }},
		"compress": {"selectors", func(v any, c *call) any {
			c.args = []any{c.arg(0)}
			pairs := keepItems(c.zip(v, slices.Min).Items, func(pair any) bool { return truth(iterate(pair)[1]) })
			return mapItems(pairs.Items, func(pair any) any { return iterate(pair)[0] })
		}},
		"product": {"*", func(v any, c *call) any {
			pools := c.sequences(v)
			count := asInt((&call{kwargs: c.kwargs}).bind("product", "repeat").or(0, int64(1)))
			return c.run.arrange(len(pools)*min(count, maxDepth+1), func(i int) []any { return pools[i%len(pools)] }, func([]int, int) bool { return true })
		}},
		"permutations": choosing(func(chosen []int, next int) bool { return !slices.Contains(chosen, next) }),
		"combinations": choosing(func(chosen []int, next int) bool { return len(chosen) == 0 || next > chosen[len(chosen)-1] }),
		"combinations_with_replacement": choosing(func(chosen []int, next int) bool {
			return len(chosen) == 0 || next >= chosen[len(chosen)-1]
		}),
	}
}

// set finds strings and numbers at once, and other values one by one.
type set struct {
	run     *run
	scalars value.Dict
	others  []any
}

func isScalar(v any) bool { return isString(v) || isType[int64](v) || isType[float64](v) }

func (s *set) has(v any) bool {
	if isScalar(v) {
		return s.scalars.Has(v)
	}
	return s.run.index(s.others, v) >= 0
}

func (s *set) add(v any) {
	if isScalar(v) {
		s.scalars.Set(v, nil)
	} else {
		s.others = append(s.others, v)
	}
}

func (r *run) unique(items []any, key func(any) any) *value.List {
	seen := set{run: r}
	return keepItems(items, func(item any) bool {
		isNew := !seen.has(key(item))
		if isNew {
			seen.add(key(item))
		}
		return isNew
	})
}

// among returns the items that are among the others, or those that are not.
func (r *run) among(items, others []any, wanted bool) []any {
	members := set{run: r}
	for _, other := range others {
		members.add(other)
	}
	return keepItems(items, func(item any) bool { return members.has(item) == wanted }).Items
}

// sequences returns the items of the input and of each positional argument.
func (c *call) sequences(v any) [][]any {
	all := [][]any{iterate(v)}
	for _, arg := range c.args {
		all = append(all, iterate(arg))
	}
	return all
}

func (c *call) zip(v any, rows func(lengths []int) int) *value.List {
	columns := c.sequences(v)
	lengths := make([]int, len(columns))
	for i, column := range columns {
		lengths[i] = len(column)
	}
	zipped := value.NewList()
	for i := range rows(lengths) {
		c.run.spend(len(columns))
		zipped.Items = append(zipped.Items, value.Tuple(mapItems(columns, func(column []any) any {
			if i < len(column) {
				return column[i]
			}
			return c.kwargs.Get("fillvalue")
		}).Items))
	}
	return zipped
}

func choosing(allowed func(chosen []int, next int) bool) filter {
	return filter{"r", func(v any, c *call) any {
		items := iterate(v)
		return c.run.arrange(c.number(0, len(items)), func(int) []any { return items }, allowed)
	}}
}

// arrange returns every tuple that takes an item from the pool of each position, where its index is allowed.
func (r *run) arrange(width int, pool func(position int) []any, allowed func(chosen []int, next int) bool) *value.List {
	if width < 0 || width > maxDepth {
		fail("the tuples must have from 0 to %d items", maxDepth)
	}
	tuples, current := value.NewList(), make(value.Tuple, width)
	var extend func(chosen []int)
	extend = func(chosen []int) {
		if len(chosen) == width {
			checkItems(len(tuples.Items))
			tuples.Items = append(tuples.Items, r.made(slices.Clone(current)))
			return
		}
		for i, item := range pool(len(chosen)) {
			r.step()
			if allowed(chosen, i) {
				current[len(chosen)] = item
				extend(append(chosen, i))
			}
		}
	}
	extend(make([]int, 0, width))
	return tuples
}
