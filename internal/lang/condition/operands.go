package condition

import (
	"reflect"
	"slices"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/natronhq/natron/internal/lang/value"
)

// The names of the functions that operands adds to an expression.
const (
	truthName = "$truth"
	indexName = "$index"
	getName   = "$get"
	inName    = "$in"
)

var (
	logicalOperators = []string{"and", "&&", "or", "||"}
	testOperators    = []string{"==", "!=", "<", "<=", ">", ">=", "in", "contains", "startsWith", "endsWith"}
	// testingLoops are the builtins whose predicate is a condition.
	testingLoops = []string{"all", "none", "any", "one", "filter", "find", "findIndex", "findLast", "findLastIndex", "count"}
)

// operands lets any value stand where expr wants a boolean, and a number or a boolean be the key of a map.
type operands struct{}

func (operands) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			asCondition(&n.Node)
		}
	case *ast.ConditionalNode:
		asCondition(&n.Cond)
	case *ast.BinaryNode:
		if slices.Contains(logicalOperators, n.Operator) {
			asCondition(&n.Left)
			asCondition(&n.Right)
		} else if n.Operator == "in" && !isString(n.Left) && !isLiteral(n.Right) {
			replaceWithCall(node, inName, n.Left, n.Right)
		}
	case *ast.MemberNode:
		if !isString(n.Property) {
			replaceWithCall(node, indexName, n.Node, n.Property)
		}
	case *ast.BuiltinNode:
		if len(n.Arguments) != 2 {
			return
		}
		if loop, ok := n.Arguments[1].(*ast.PredicateNode); ok && slices.Contains(testingLoops, n.Name) {
			asCondition(&loop.Node)
		} else if n.Name == "get" {
			replaceWithCall(node, getName, n.Arguments...)
		}
	}
}

// asCondition makes a boolean of a node that may give something else. A literal such as the "x" of a || "x" is left for
// expr to refuse, since its author means ??.
func asCondition(node *ast.Node) {
	n, isBinary := (*node).(*ast.BinaryNode)
	isBoolean := isBinary && (slices.Contains(logicalOperators, n.Operator) || slices.Contains(testOperators, n.Operator))
	if _, isNil := (*node).(*ast.NilNode); isNil || !isBoolean && !isLiteral(*node) {
		replaceWithCall(node, truthName, *node)
	}
}

func isString(node ast.Node) bool {
	_, ok := node.(*ast.StringNode)
	return ok
}

func replaceWithCall(node *ast.Node, name string, arguments ...ast.Node) {
	ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments})
}

func operandFunctions() []expr.Option {
	return []expr.Option{
		expr.Function(truthName, func(args ...any) (any, error) { return truth(args[0]), nil }, new(func(any) bool)),
		expr.Function(indexName, func(args ...any) (any, error) {
			if args[0] == nil || args[1] == nil {
				return nil, nil
			}
			return runtime.Fetch(args[0], keyFor(args[0], args[1])), nil
		}),
		expr.Function(getName, func(args ...any) (any, error) {
			if args[1] == nil {
				return nil, nil
			}
			return builtin.Builtins[builtin.Index["get"]].Func(args[0], keyFor(args[0], args[1]))
		}),
		expr.Function(inName, func(args ...any) (any, error) {
			if _, isMap := args[1].(map[string]any); isMap && args[0] == nil {
				return false, nil // expr would look for the key ""
			}
			return runtime.In(keyFor(args[1], args[0]), args[1]), nil
		}),
	}
}

// truth is value.Truth for what expr works on. It does not read a list's or a map's items.
func truth(v any) bool {
	if r := reflect.ValueOf(v); r.Kind() == reflect.Slice || r.Kind() == reflect.Map {
		return r.Len() > 0
	}
	return value.Truth(fromGo(v))
}

// keyFor spells a key as toGo does, if the container is a map whose keys are text.
func keyFor(container, key any) any {
	if _, isMap := container.(map[string]any); isMap {
		switch key.(type) {
		case int, int64, float64, bool:
			return value.Str(fromGo(key))
		}
	}
	return key
}
