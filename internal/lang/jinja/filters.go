package jinja

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
)

type filter = method[any]

// library is what every template can name.
type library struct {
	filters map[string]filter
	tests   map[string]test
	globals map[string]builtin
}

var standard = sync.OnceValue(func() *library {
	filters := basicFilters()
	for _, more := range []map[string]filter{
		textFilters(), webFilters(), listFilters(), setFilters(), dataFilters(), serialFilters(), hashFilters(), addressFilters(),
		subnetFilters(), recordFilters(), machineFilters(),
	} {
		maps.Copy(filters, more)
	}
	varying := strings.Fields("random random_shuffle random_sample random_hash rand_str random_str gen_mac strftime date_format")
	for _, name := range slices.AppendSeq(varying, maps.Keys(machineFilters())) {
		filters[name] = noting(filters[name])
	}
	return &library{filters, standardTests(), standardGlobals()}
})

// noting makes a filter say that its result is volatile.
func noting(f filter) filter {
	return filter{f.params, func(v any, c *call) any {
		volatile.Note(c.run.ctx)
		return f.apply(v, c)
	}}
}

// applyFilter runs a filter. Its input and arguments are weighed first, except where it is known not to go through them.
func applyFilter(name string, v any, c *call) any {
	f := find("filter", name, c.run.library.filters)
	c.bind(name, f.params).run.spend(2)
	switch name {
	case "default", "d", "is_list", "skip", "sequence":
		return f.apply(v, c)
	case "length", "count", "first", "last", "attr", "traverse", "method_call",
		"set_dict_key_value", "update_dict_key_value", "append_dict_key_value", "extend_dict_key_value":
		v = defined(v)
		if isString(v) {
			c.run.made(v)
		}
		return f.apply(v, c)
	case "list", "items", "map", "select", "reject", "selectattr", "rejectattr", "yaml":
		c.run.made(v)
	default:
		if m, ok := v.(*module); ok {
			v = m.text
		}
		v = c.run.whole(defined(v))
	}
	c.weigh()
	return c.run.made(keepEmptyMarked(f.apply(v, c), v))
}

// simply makes a filter that has no arguments.
func simply[T any](f func(any) T) filter { return filter{"", func(v any, _ *call) any { return f(v) }} }

func basicFilters() map[string]filter {
	count := simply(func(v any) int64 { return int64(length(v)) })
	return map[string]filter{
		"default": {"default_value boolean", defaultFilter},
		"d":       {"default_value boolean", defaultFilter},
		"length":  count,
		"count":   count,
		"string":  {"", func(v any, c *call) any { return c.run.text(v) }},
		"safe":    simply(func(v any) any { return value.Unmark(v, value.Event|value.Quoted) }),
		"quote": simply(func(v any) any {
			if v == nil {
				v = ""
			}
			return value.ShellQuote(v)
		}),
		"skip":    simply(func(any) string { return "" }),
		"attr":    {"name", attrFilter},
		"to_bool": simply(toBool),
		"int": {"default base", func(v any, c *call) any {
			if n, ok := toInt(v, c.number(1, 10)); ok {
				return n
			}
			if f, ok := toFloat(v); ok && !math.IsNaN(f) {
				return truncate(f)
			}
			return c.fallback(int64(0))
		}},
		"float": {"default", func(v any, c *call) any {
			if f, ok := toFloat(v); ok {
				return f
			}
			return c.fallback(0.0)
		}},
		"to_num":     simply(toNumber),
		"str_to_num": simply(toNumber),
		"is_hex": simply(func(v any) bool {
			digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(value.Str(v))), "0x")
			return isString(v) && digits != "" && strings.Trim(digits, "0123456789abcdef") == ""
		}),
		"abs": simply(func(v any) any {
			if n, ok := integer(v); ok {
				return max(n, integerOp("-", 0, n))
			}
			return math.Abs(asFloat(v))
		}),
		"round":          {"precision method", roundFilter},
		"filesizeformat": {"binary", fileSizeFilter},
		"human_to_bytes": {"default_unit handle_metric", humanToBytes},
		"strftime":       {"format", strftimeFilter},
		"date_format":    {"format", strftimeFilter},
		"method_call": {"f_name *", func(v any, c *call) any {
			m, ok := boundMethod(v, asString(c.arg(0)))
			if !ok {
				return nil
			}
			return m(c.forward(min(1, len(c.args))))
		}},
	}
}

// fallback returns the first argument, even if it is None.
func (c *call) fallback(otherwise any) any {
	if v, ok := c.given(0); ok {
		return v
	}
	return otherwise
}

func defaultFilter(v any, c *call) any {
	if _, missing := v.(undefined); !missing && (!c.flag(1, false) || truth(v)) {
		return v
	}
	return c.fallback("")
}

// attrFilter looks for an attribute and never for a dict's item.
func attrFilter(v any, c *call) any {
	name := asString(c.arg(0))
	if m, ok := boundMethod(v, name); ok {
		return m
	} else if _, ok := v.(Object); ok {
		return c.run.item(v, c.arg(0))
	}
	return missing(v, c.arg(0))
}

func toBool(v any) bool {
	switch v := v.(type) {
	case string, *value.Text:
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(value.Str(v)))
	case int64:
		return v > 0
	case bool, *value.List, *value.Dict:
		return truth(v)
	}
	return false
}

func toInt(v any, base int) (int64, bool) {
	s, ok := value.String(v)
	if !ok {
		return integer(v)
	}
	s = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(s)), "_", "")
	if prefix := map[int]string{2: "0b", 8: "0o", 16: "0x"}[base]; prefix != "" {
		s = strings.TrimPrefix(s, prefix)
	}
	n, err := strconv.ParseInt(s, base, 64)
	return n, err == nil
}

func toFloat(v any) (float64, bool) {
	s, ok := value.String(v)
	if !ok {
		return value.Number(v)
	}
	f, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	return f, err == nil
}

func toNumber(v any) any {
	if n, ok := toInt(v, 10); ok {
		return n
	} else if !isString(v) {
		return truncate(asFloat(v))
	} else if f, ok := toFloat(v); ok {
		return f
	}
	return v
}

func truncate(f float64) int64 {
	if !(math.Abs(f) < 1<<63) {
		fail("the number does not fit in 64 bits")
	}
	return int64(f)
}

func roundFilter(v any, c *call) any {
	f, places := asFloat(v), max(-300, min(c.number(0, 0), 300))
	scale := math.Pow10(places)
	switch how := asString(c.or(1, "common")); {
	case how == "ceil":
		return math.Ceil(f*scale) / scale
	case how == "floor":
		return math.Floor(f*scale) / scale
	case how != "common":
		fail("the method of round is common, ceil or floor")
	case places < 0:
		f = math.RoundToEven(f/math.Pow10(-places)) * math.Pow10(-places)
	default:
		f = must(strconv.ParseFloat(strconv.FormatFloat(f, 'f', places, 64), 64))
	}
	if n, ok := integer(v); ok && places >= 0 {
		return n
	} else if ok {
		return truncate(f)
	}
	return f
}

func fileSizeFilter(v any, c *call) any {
	bytes, ok := toFloat(v)
	if !ok {
		fail("%s is not a number", value.Show(v))
	}
	base, units := 1000.0, "kB MB GB TB PB EB ZB YB"
	if c.flag(0, false) {
		base, units = 1024, "KiB MiB GiB TiB PiB EiB ZiB YiB"
	}
	text := value.Repr(truncate(min(bytes, base))) + " Bytes"
	if bytes == 1 {
		text = "1 Byte"
	}
	for unit := range strings.FieldsSeq(units) {
		if bytes >= base {
			bytes /= base
			text = strconv.FormatFloat(bytes, 'f', 1, 64) + " " + unit
		}
	}
	return derive(text, v)
}

// humanToBytes reads a size such as "2.5 GiB". It gives 0 for anything else.
func humanToBytes(v any, c *call) any {
	text := strings.ToLower(strings.TrimSpace(value.Str(v)))
	unit := strings.TrimLeft(text, "0123456789.")
	amount, ok := toFloat(text[:len(text)-len(unit)])
	unit = strings.TrimSpace(unit)
	if unit == "" {
		unit = strings.ToLower(asString(c.or(0, "B")))
	}
	power := strings.IndexAny("bkmgtpezy", unit[:min(1, len(unit))])
	if !ok || power < 0 || !slices.Contains([]string{"", "b", "ib"}, unit[1:]) {
		return int64(0)
	}
	if unit[1:] == "b" && c.flag(1, false) {
		return truncate(amount * math.Pow10(3*power))
	}
	return truncate(math.Ldexp(amount, 10*power))
}
