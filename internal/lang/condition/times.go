package condition

import (
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
)

// Now is the variable that now() reads, a time.Time. Without it among an expression's variables there is no such function.
const Now = "$now"

const stampName = "$stamp"

// times gives now() its variable, and lets date() read a time that has no zone, such as an event's _stamp.
type times struct{ hasNow bool }

func (p times) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.CallNode:
		if callee, ok := n.Callee.(*ast.IdentifierNode); ok && callee.Value == "now" && len(n.Arguments) == 0 && p.hasNow {
			ast.Patch(node, &ast.IdentifierNode{Value: Now})
		}
	case *ast.BuiltinNode:
		if n.Name == "date" && len(n.Arguments) == 1 {
			replaceWithCall(&n.Arguments[0], stampName, n.Arguments[0])
		}
	}
}

// stampFunction says of a time without a zone that it is in UTC.
func stampFunction() expr.Option {
	return expr.Function(stampName, func(args ...any) (any, error) {
		text, _ := args[0].(string)
		if _, err := time.Parse("2006-01-02T15:04:05", text); err == nil {
			return text + "Z", nil
		}
		return args[0], nil
	})
}
