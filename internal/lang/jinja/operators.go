package jinja

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

func (r *run) compare(op string, a, b any) bool {
	a, b = defined(a), defined(b)
	switch op {
	case "==", "!=":
		return r.equal(a, b) == (op == "==")
	case "in", "not in":
		return r.contains(b, a) == (op == "in")
	}
	order := must(value.Compare(r.whole(a), b))
	return order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2
}

// equal weighs one side alone, since a comparison goes no further than the smaller one.
func (r *run) equal(a, b any) bool {
	if size(a) != size(b) && !isString(a) {
		return false
	}
	return value.Equal(r.whole(a), b)
}

func (r *run) contains(container, v any) bool {
	switch c := container.(type) {
	case *value.Dict:
		return c.Has(r.key(v))
	case string, *value.Text:
		return strings.Contains(value.Str(r.made(c)), asString(v))
	case Object:
		_, ok := c.Attr(value.Str(r.text(v)))
		return ok
	}
	return r.index(iterate(container), v) >= 0
}

// index returns the position of the first item that equals v, or -1.
func (r *run) index(items []any, v any) int {
	return slices.IndexFunc(items, func(item any) bool {
		r.charge(itemSize)
		return r.equal(v, item)
	})
}

func (r *run) binary(op string, a, b any) any {
	r.step()
	return r.made(r.operate(op, defined(a), defined(b)))
}

func (r *run) operate(op string, a, b any) any {
	if op == "~" || op == "+" && isString(a) && isString(b) {
		return concat(r.text(a), r.text(b))
	}
	if op == "%" && isString(a) {
		return r.percent(a, b)
	}
	x, xInt := integer(a)
	y, yInt := integer(b)
	if xInt && yInt && op != "/" && (op != "**" || y >= 0) {
		return integerOp(op, x, y)
	}
	if f, ok := value.Number(a); ok {
		if g, ok := value.Number(b); ok {
			return floatOp(op, f, g)
		}
	}
	left, leftSequence := value.Items(a)
	right, rightSequence := value.Items(b)
	switch {
	case op == "+" && leftSequence && value.TypeName(a) == value.TypeName(b):
		checkItems(len(left) + len(right))
		return like(a, slices.Concat(left, right))
	case op == "*" && xInt && (rightSequence || isString(b)):
		return r.operate(op, b, a)
	case op == "*" && yInt && leftSequence:
		count := int(max(0, min(y, maxItems+1)))
		checkItems(len(left) * count)
		return like(a, slices.Repeat(left, count))
	case op == "*" && yInt && isString(a):
		return derive(repeat(value.Str(a), int(y)), a)
	}
	fail("%s is not defined for a %s and a %s", op, value.TypeName(a), value.TypeName(b))
	return nil
}

// like returns items as the same kind of sequence as model.
func like(model any, items []any) any {
	if _, ok := model.(value.Tuple); ok {
		return value.Tuple(items)
	}
	return value.NewList(items...)
}

func integerOp(op string, x, y int64) int64 {
	if op == "//" || op == "%" {
		if y == 0 {
			fail("division by zero")
		}
		if y == -1 && op == "//" {
			return integerOp("-", 0, x)
		}
		quotient, remainder := x/y, x%y
		if remainder != 0 && (remainder < 0) != (y < 0) {
			quotient, remainder = quotient-1, remainder+y
		}
		if op == "%" {
			return remainder
		}
		return quotient
	}
	if small := max(x, y) < 1<<31 && min(x, y) > -1<<31; small && op == "+" {
		return x + y
	}
	n := big.NewInt(x)
	switch op {
	case "+":
		n.Add(n, big.NewInt(y))
	case "-":
		n.Sub(n, big.NewInt(y))
	case "*":
		n.Mul(n, big.NewInt(y))
	case "**":
		n.Exp(n, big.NewInt(min(y, 64+y%2)), nil) // beyond 64, only the sign still changes in what fits
	}
	if !n.IsInt64() {
		fail("%d %s %d does not fit in 64 bits", x, op, y)
	}
	return n.Int64()
}

func floatOp(op string, x, y float64) float64 {
	switch op {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "**":
		if x == 0 && y < 0 {
			fail("division by zero")
		}
		return math.Pow(x, y)
	}
	if y == 0 {
		fail("division by zero")
	}
	remainder := math.Mod(x, y)
	if remainder != 0 && (remainder < 0) != (y < 0) {
		remainder += y
	}
	switch op {
	case "//":
		return math.Round((x - remainder) / y)
	case "%":
		return remainder
	}
	return x / y
}
