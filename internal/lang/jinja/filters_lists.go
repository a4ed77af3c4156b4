package jinja

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

func listFilters() map[string]filter {
	return map[string]filter{
		"list":  simply(func(v any) any { return value.NewList(slices.Clone(iterate(v))...) }),
		"first": simply(func(v any) any { return pick(v, func(int) int { return 0 }) }),
		"last":  simply(func(v any) any { return pick(v, func(count int) int { return count - 1 }) }),
		"items": {"", func(v any, c *call) any {
			if isType[undefined](v) {
				return value.NewList()
			}
			return dictItems(asDict(v), c)
		}},
		"reverse": simply(func(v any) any {
			if isString(v) {
				return concat(reversed(iterate(v))...)
			}
			return value.NewList(reversed(iterate(v))...)
		}),
		"join": {"d attribute", func(v any, c *call) any {
			return c.run.join(mapItems(iterate(v), c.getter(c.or(1, nil), nil)).Items, c.run.text(c.or(0, "")))
		}},
		"sort": {"reverse case_sensitive attribute", sortFilter},
		"sorted_ignorecase": {"", func(v any, c *call) any {
			return value.NewList(c.run.sorted(iterate(v), foldCase, false)...)
		}},
		"dictsort": {"case_sensitive by reverse", func(v any, c *call) any {
			by := slices.Index([]string{"key", "value"}, asString(c.or(1, "key")))
			if by < 0 {
				fail("dictsort sorts by key or by value")
			}
			key := c.sortKey(int64(by), c.flag(0, false))
			return value.NewList(c.run.sorted(iterate(dictItems(asDict(v), c)), key, c.flag(2, false))...)
		}},
		"min": extreme("<"),
		"max": extreme(">"),
		"sum": {"attribute start", func(v any, c *call) any {
			return c.run.sum(c.or(1, int64(0)), mapItems(iterate(v), c.getter(c.or(0, nil), nil)).Items)
		}},
		"avg": {"", func(v any, c *call) any {
			if f, ok := toFloat(v); ok {
				return f
			}
			return c.run.binary("/", c.run.sum(int64(0), iterate(v)), int64(length(v)))
		}},
		"map":        {"*", mapFilter},
		"select":     selecting(false, true),
		"reject":     selecting(false, false),
		"selectattr": selecting(true, true),
		"rejectattr": selecting(true, false),
		"groupby":    {"attribute default case_sensitive", groupBy},
		"batch":      {"linecount fill_with", batchFilter},
		"slice":      {"slices fill_with", sliceFilter},
		"random":     simply(func(v any) any { return pick(v, rand.IntN) }),
		"random_shuffle": {"seed", func(v any, c *call) any {
			return value.NewList(shuffled(iterate(v), c.or(0, nil))...)
		}},
		"random_sample": {"size seed", func(v any, c *call) any {
			count := asInt(c.arg(0))
			if count < 0 || count > length(v) {
				fail("a sample of %d cannot be taken from %d items", count, length(v))
			}
			return value.NewList(shuffled(iterate(v), c.or(1, nil))[:count]...)
		}},
	}
}

func reversed(items []any) []any {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func pick(v any, index func(count int) int) any {
	count := length(v)
	if count == 0 {
		return undefined{"the " + value.TypeName(v) + " is empty, so it has no item to give"}
	}
	if d, ok := v.(*value.Dict); ok {
		return d.Entries()[index(count)].Key
	}
	return field(v, int64(index(count)))
}

func shuffled(items []any, seed any) []any {
	shuffle := rand.Shuffle
	if seed != nil {
		hash := fnv.New64()
		hash.Write([]byte(value.Str(seed)))
		shuffle = rand.New(rand.NewPCG(hash.Sum64(), 0)).Shuffle
	}
	items = slices.Clone(items)
	shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// getter returns what follows an attribute such as "address.0.city" in an item. A nil attribute is the item itself.
func (c *call) getter(attribute, fallback any) func(any) any {
	var steps []any
	if isString(attribute) {
		for _, step := range split(attribute, ".", -1, false).Items {
			if n, ok := toInt(step, 10); ok {
				step = n
			}
			steps = append(steps, step)
		}
	} else if attribute != nil {
		steps = []any{attribute}
	}
	return func(v any) any {
		for _, step := range steps {
			v = c.run.item(v, step)
			if fallback != nil && isType[undefined](v) {
				v = fallback
			}
		}
		return v
	}
}

func foldCase(v any) any {
	if s, ok := value.String(v); ok {
		return strings.ToLower(s)
	}
	return v
}

func (c *call) sortKey(attribute any, caseSensitive bool) func(any) any {
	get := c.getter(attribute, nil)
	if caseSensitive {
		return get
	}
	return func(v any) any { return foldCase(get(v)) }
}

func sortFilter(v any, c *call) any {
	attributes := []any{c.or(2, nil)}
	if isString(attributes[0]) {
		attributes = split(attributes[0], ",", -1, false).Items
	}
	keys := make([]func(any) any, len(attributes))
	for i, attribute := range attributes {
		keys[i] = c.sortKey(attribute, c.flag(1, false))
	}
	return value.NewList(c.run.sorted(iterate(v), func(item any) any {
		return c.run.made(mapItems(keys, func(key func(any) any) any { return defined(key(item)) }))
	}, c.flag(0, false))...)
}

// extreme makes min or max. As in Salt, and not in Jinja, case matters unless the template says otherwise.
func extreme(op string) filter {
	return filter{"case_sensitive attribute", func(v any, c *call) any {
		best, key := pick(v, func(int) int { return 0 }), c.sortKey(c.or(1, nil), c.flag(0, true))
		for i, item := range iterate(v) {
			if i > 0 && c.run.compare(op, key(item), key(best)) {
				best = item
			}
		}
		return best
	}}
}

func (r *run) sum(total any, items []any) any {
	for _, item := range items {
		total = r.binary("+", total, item)
	}
	return total
}

// forward returns the call that passes on the arguments from a position.
func (c *call) forward(from int) *call {
	return &call{run: c.run, args: c.args[from:], kwargs: c.kwargs}
}

// nameOf reads the name of a filter or test that is given as an argument.
func nameOf(v any) string {
	if asString(v) == "safe" && value.Marks(v)&value.Event != 0 {
		fail("an event cannot choose the filter safe")
	}
	return asString(value.Mask(v))
}

func mapFilter(v any, c *call) any {
	if !truth(v) {
		return value.NewList()
	}
	if len(c.args) == 0 {
		c.bind("map", "attribute default")
		return mapItems(iterate(v), c.getter(c.arg(0), c.or(1, nil)))
	}
	return mapItems(iterate(v), func(item any) (result any) {
		c.run.descend()
		result = applyFilter(nameOf(c.args[0]), item, c.forward(1))
		c.run.depth--
		return result
	})
}

func selecting(byAttribute, wanted bool) filter {
	return filter{"attribute *", func(v any, c *call) any {
		if !truth(v) {
			return value.NewList()
		}
		get, testAt := c.getter(nil, nil), 0
		if byAttribute {
			get, testAt = c.getter(c.arg(0), nil), 1
		}
		return keepItems(iterate(v), func(item any) bool {
			if len(c.args) <= testAt {
				return truth(get(item)) == wanted
			}
			return applyTest(nameOf(c.args[testAt]), get(item), c.forward(testAt+1)) == wanted
		})
	}}
}

func groupBy(v any, c *call) any {
	get := c.getter(c.arg(0), c.or(1, nil))
	key := func(item any) any { return foldCase(get(item)) }
	if c.flag(2, false) {
		key = get
	}
	groups := value.NewList()
	var members *value.List
	for _, item := range c.run.sorted(iterate(v), key, false) {
		if members == nil || !c.run.equal(key(item), key(members.Items[0])) {
			members = value.NewList()
			groups.Items = append(groups.Items, value.Tuple{get(item), members})
		}
		members.Items = append(members.Items, item)
	}
	return groups
}

func (c *call) positiveCount() int {
	count := asInt(c.arg(0))
	checkItems(count)
	if count < 1 {
		fail("the count must be at least 1")
	}
	return count
}

func batchFilter(v any, c *call) any {
	count, fill := c.positiveCount(), c.or(1, nil)
	return mapItems(slices.Collect(slices.Chunk(iterate(v), count)), func(batch []any) any {
		batch = slices.Clone(batch)
		for fill != nil && len(batch) < count {
			batch = append(batch, fill)
		}
		return c.run.made(value.NewList(batch...))
	})
}

func sliceFilter(v any, c *call) any {
	count, fill, items := c.positiveCount(), c.or(1, nil), iterate(v)
	each, longer := len(items)/count, len(items)%count
	columns := value.NewList()
	for i := range count {
		c.run.spend(2)
		column := slices.Clone(items[i*each+min(i, longer) : (i+1)*each+min(i+1, longer)])
		if fill != nil && i >= longer {
			column = append(column, fill)
		}
		columns.Items = append(columns.Items, value.NewList(column...))
	}
	return columns
}
