package jinja

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/value"
)

func compare(op string, a, b any) bool {
	a, b = defined(a), defined(b)
	switch op {
	case "==", "!=":
		return value.Equal(a, b) == (op == "==")
	case "in", "not in":
		return contains(b, a) == (op == "in")
	}
	order := must(value.Compare(a, b))
	return order < 0 && op[0] == '<' || order > 0 && op[0] == '>' || order == 0 && len(op) == 2
}

func contains(container, v any) bool {
	switch c := container.(type) {
	case *value.Dict:
		return c.Has(hashable(v))
	case string, *value.Text:
		return strings.Contains(value.Str(c), asString(v))
	case Object:
		_, ok := c.Attr(value.Str(v))
		return ok
	}
	return value.Contains(iterate(container), v)
}

func concat(parts ...any) any {
	var b value.Builder
	for _, part := range parts {
		b.Write(defined(part))
		checkSize(b.Len())
	}
	return b.Value()
}

func binary(op string, a, b any) any {
	a, b = defined(a), defined(b)
	if op == "~" || op == "+" && isString(a) && isString(b) {
		return concat(a, b)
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
		return binary(op, b, a)
	case op == "*" && yInt && leftSequence:
		count := int(max(0, min(y, maxItems+1)))
		checkItems(len(left) * count)
		return like(a, slices.Repeat(left, count))
	case op == "*" && yInt && isString(a):
		count := int(max(0, min(y, maxSize+1)))
		checkSize(len(value.Str(a)) * count)
		return value.Marked(strings.Repeat(value.Str(a), count), value.Marks(a)&^value.Quoted)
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
		quotient, remainder := x/y, x%y
		if remainder != 0 && (remainder < 0) != (y < 0) {
			quotient, remainder = quotient-1, remainder+y
		}
		if op == "%" {
			return remainder
		}
		return quotient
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
		return math.Pow(x, y)
	}
	if y == 0 {
		fail("division by zero")
	}
	switch op {
	case "//":
		return math.Floor(x / y)
	case "%":
		return x - y*math.Floor(x/y)
	}
	return x / y
}
