package condition

import (
	"errors"
	"reflect"
	"regexp"
	"regexp/syntax"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
)

// Expr's own budget counts memory and the turns of loops, but not what one operation does with a large operand. That is
// counted here, before the operation runs, and in steps so that the outcome does not depend on the machine's load.
const (
	// maxSteps is the work that one evaluation may do. A step is one item of a list or a map, some bytes of text, or one
	// byte against one instruction of a regular expression.
	maxSteps     = 20_000_000
	bytesPerStep = 16
	// compileSteps is what each byte and each instruction of a regular expression cost to compile.
	compileSteps = 50
)

// The names of what is added to an expression.
const (
	meterName   = "$meter"
	chargeName  = "$charge"
	matchesName = "$matches"
)

var errTooMuchWork = errors.New("it needs too much work for values of this size")

// cost says how an operation's work grows with an operand.
type cost int

const (
	// whole operands are read to any depth.
	whole cost = iota
	// textOnly ones are read if they are text, and looked into at one place if not.
	textOnly
	// searched ones are read whole unless they are maps.
	searched
	// paired lists have each item that is not text compared with every other.
	paired
	// cutset text is read again for each character of another.
	cutset
)

// meter counts the steps of one evaluation.
type meter struct{ steps int }

func (m *meter) spend(steps int) error {
	m.steps += min(steps, maxSteps+1)
	if m.steps > maxSteps {
		return errTooMuchWork
	}
	return nil
}

// read spends the steps that it takes to go through a value some times. A part that is there twice counts twice.
func (m *meter) read(v any, times int) error {
	switch v := v.(type) {
	case string:
		return m.spend(times * (1 + len(v)/bytesPerStep))
	case []any:
		for _, item := range v {
			if err := m.read(item, times); err != nil {
				return err
			}
		}
	case map[string]any:
		for key, item := range v {
			if err := errors.Join(m.spend(times*(4+len(key)/bytesPerStep)), m.read(item, times)); err != nil {
				return errTooMuchWork
			}
		}
	default:
		if err := m.readOther(reflect.ValueOf(v), times); err != nil {
			return err
		}
	}
	return m.spend(times)
}

// readOther is read for the typed lists and maps that expr's functions return.
func (m *meter) readOther(v reflect.Value, times int) (err error) {
	switch v.Kind() {
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = m.read(v.Index(i).Interface(), times)
		}
	case reflect.Map:
		for entry := v.MapRange(); err == nil && entry.Next(); {
			err = m.read([]any{entry.Key().Interface(), entry.Value().Interface()}, times)
		}
	}
	return err
}

func (m *meter) charge(operand any, how cost) error {
	text, isText := operand.(string)
	switch v := reflect.ValueOf(operand); {
	case how == textOnly && !isText, how == searched && v.Kind() == reflect.Map:
		return nil
	case how == cutset:
		return m.read(text, len(text)*bytesPerStep)
	case how == paired && v.Kind() == reflect.Slice:
		for i := range v.Len() {
			item, times := v.Index(i).Interface(), v.Len()
			if _, isText := item.(string); isText {
				times = bytesPerStep
			}
			if err := m.read(item, times); err != nil {
				return err
			}
		}
		return nil
	}
	return m.read(operand, 1)
}

// pattern is a regular expression, and the steps that it may take for each byte.
type pattern struct {
	*regexp.Regexp
	steps int
}

func (m *meter) compile(source string) (*pattern, error) {
	if err := m.spend(len(source) * compileSteps); err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	steps := instructions(tree)
	if err := m.spend(steps * compileSteps); err != nil {
		return nil, err
	}
	compiled, err := regexp.Compile(source)
	return &pattern{compiled, steps}, err
}

// instructions returns about how many a regular expression compiles to.
func instructions(re *syntax.Regexp) int {
	count := 1
	if re.Op == syntax.OpLiteral {
		count = len(re.Rune)
	}
	for _, sub := range re.Sub {
		count += instructions(sub)
	}
	if re.Op == syntax.OpRepeat {
		count *= max(1, re.Min, re.Max)
	}
	return min(count, maxSteps)
}

// matches is expr's operator of that name. Go's regular expressions take at most the text's length times their own.
func (m *meter) matches(left, right any) (matched bool, err error) {
	if left == nil || right == nil {
		return false, nil
	}
	if bytes, isBytes := left.([]byte); isBytes {
		left = string(bytes)
	}
	text, isText := left.(string)
	p, _ := right.(*pattern)
	if source, isSource := right.(string); isSource {
		if p, err = m.compile(source); err != nil {
			return false, err
		}
	}
	if !isText || p == nil {
		return false, errors.New("matches wants text on both sides")
	}
	if err := m.spend(min(len(text), maxSteps) * p.steps); err != nil {
		return false, err
	}
	return p.MatchString(text), nil
}

// meterFunctions are what a metering calls.
func meterFunctions() []expr.Option {
	return []expr.Option{
		expr.Function(chargeName, func(args ...any) (any, error) { return args[1], args[0].(*meter).charge(args[1], args[2].(cost)) }),
		expr.Function(matchesName, func(args ...any) (any, error) { return args[0].(*meter).matches(args[1], args[2]) }),
	}
}

// metering has each operation whose work depends on its operands pay for them first.
type metering struct {
	// used is set if anything pays, and err if a regular expression that is written out is wrong.
	used bool
	err  *file.Error
}

func (p *metering) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.BinaryNode:
		switch n.Operator {
		case "matches":
			p.meterMatch(node, n)
		case "==", "!=", "<", "<=", ">", ">=", "startsWith", "endsWith":
			if !isLiteral(n.Left) && !isLiteral(n.Right) { // the smaller side bounds the work
				p.charge(&n.Left, whole)
			}
		case "contains":
			p.charge(&n.Left, whole)
		case "in":
			if !isLiteral(n.Right) {
				p.charge(&n.Left, textOnly)
				p.charge(&n.Right, searched)
			}
		}
	case *ast.MemberNode:
		p.charge(&n.Property, textOnly)
	case *ast.PairNode:
		p.charge(&n.Key, textOnly)
	case *ast.BuiltinNode:
		p.meterBuiltin(n)
	}
}

func (p *metering) meterMatch(node *ast.Node, n *ast.BinaryNode) {
	if written, ok := n.Right.(*ast.StringNode); ok {
		compiled, err := new(meter).compile(written.Value)
		if err != nil {
			p.err = &file.Error{Location: n.Location(), Message: err.Error()}
		}
		n.Right = &ast.ConstantNode{Value: compiled}
	}
	p.call(node, matchesName, n.Left, n.Right)
}

func (p *metering) meterBuiltin(n *ast.BuiltinNode) {
	if len(n.Arguments) > 1 {
		if loop, ok := n.Arguments[1].(*ast.PredicateNode); ok {
			if n.Name == "groupBy" || n.Name == "sortBy" {
				p.charge(&loop.Node, whole)
			}
			return
		}
	}
	for i := range n.Arguments {
		switch {
		case slices.Contains([]string{"len", "type", "first", "last", "get"}, n.Name):
			p.charge(&n.Arguments[i], textOnly)
		case n.Name == "uniq":
			p.charge(&n.Arguments[i], paired)
		case n.Name == "trim" && i == 1:
			p.charge(&n.Arguments[i], cutset)
		default:
			p.charge(&n.Arguments[i], whole)
		}
	}
}

func (p *metering) charge(operand *ast.Node, how cost) {
	if !isLiteral(*operand) {
		p.call(operand, chargeName, *operand, &ast.ConstantNode{Value: how})
	}
}

// call replaces a node with a call of one of the meter's functions.
func (p *metering) call(node *ast.Node, name string, arguments ...ast.Node) {
	p.used = true
	replaceWithCall(node, name, append([]ast.Node{&ast.IdentifierNode{Value: meterName}}, arguments...)...)
}

// isLiteral reports whether a node's size is that of what the author wrote.
func isLiteral(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode:
		return true
	case *ast.ArrayNode:
		return !slices.ContainsFunc(n.Nodes, func(item ast.Node) bool { return !isLiteral(item) })
	}
	return false
}
