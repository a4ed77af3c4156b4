package orchestrate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/value"
)

const (
	slotPrefix = "__slot__:"
	exprPrefix = slotPrefix + "expr:"
	saltPrefix = slotPrefix + "salt:"
)

// expression is a "when", or an expr slot.
type expression struct {
	eval term
	// ids are the steps that it names. If it reads "steps" in any other way, everyStep is set.
	ids       []string
	everyStep bool
	// fields are what it reads of those steps.
	fields []string
	// runFields are what it reads of the run.
	runFields []string
	// readsItem is set if it reads the item or the index of a step with for_each.
	readsItem bool
}

// term is part of an expression. The parts that only pass values on are evaluated here, and not by expr, so that the
// author's own text stays unmarked and each value keeps its own marks and order.
type term func(variables *value.Dict) (any, error)

// errAbsent is wrapped by the error for a path that leads nowhere.
var errAbsent = errors.New("is not there; to allow that, add ?? and a default")

func compileCondition(source string) (*condition.Expr, error) {
	variables := []string{"steps", "run", "pillar"}
	if tree, err := parser.Parse(source); err == nil {
		variables = append(variables, itemVariablesIn(&tree.Node)...)
	}
	return condition.Compile(source, variables...)
}

// compileExpression compiles a slot's expression, or with test set one of which only the truth counts.
func compileExpression(written any, test bool) (*expression, error) {
	if value.Marks(written) != 0 {
		return nil, errors.New("text from an event or a secret cannot be part of an expression; read it there as pillar.KEY")
	}
	source := strings.TrimSpace(value.Str(written))
	tree, err := parser.Parse(source)
	if err != nil {
		_, worded := compileCondition(source)
		return nil, worded
	}
	var names stepNames
	ast.Walk(&tree.Node, &names)
	e := &expression{ids: names.ids, fields: names.fields, runFields: names.runFields, everyStep: names.uses > len(names.ids)}
	e.readsItem = len(itemVariablesIn(&tree.Node)) > 0
	if test {
		e.eval, err = truthTerm(source)
	} else {
		e.eval, err = compileTerm(tree.Node)
	}
	return e, err
}

type stepNames struct {
	ids, fields, runFields []string
	uses                   int
}

func (s *stepNames) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "steps" || n.Value == "$env" {
			s.uses++
		}
	case *ast.MemberNode:
		switch path := pathOf(n); {
		case len(path) == 2 && path[0] == "steps":
			s.ids = append(s.ids, path[1])
		case len(path) == 2 && path[0] == "run":
			s.runFields = append(s.runFields, path[1])
		case len(path) == 3 && path[0] == "steps":
			s.fields = append(s.fields, path[2])
		}
	}
}

// pathOf returns the keys of a node such as steps.a["b"][0], or nil for any other.
func pathOf(node ast.Node) []string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if n.Value == "steps" || n.Value == "run" || n.Value == "pillar" || n.Value == "item" {
			return []string{n.Value}
		}
	case *ast.MemberNode:
		path := pathOf(n.Node)
		if key, ok := n.Property.(*ast.StringNode); ok && path != nil {
			return append(path, key.Value)
		} else if index, ok := n.Property.(*ast.IntegerNode); ok && path != nil {
			return append(path, strconv.Itoa(index.Value))
		}
	}
	return nil
}

// lookUp returns the value at a path, whose first key is a variable.
func lookUp(variables *value.Dict, path []string) (any, bool) {
	v := variables.Get(path[0])
	if shared, ok := v.(*condition.Shared); ok {
		v = shared.Value
	}
	if len(path) == 1 {
		return v, true
	}
	return value.Traverse(v, strings.Join(path[1:], "\x00"), "\x00")
}

// itemVariablesIn returns which of item and index an expression reads, and does not itself declare with let.
func itemVariablesIn(tree *ast.Node) []string {
	return slices.DeleteFunc([]string{"item", "index"}, func(name string) bool {
		read := ast.Find(*tree, func(node ast.Node) bool {
			n, ok := node.(*ast.IdentifierNode)
			return ok && n.Value == name
		})
		declared := ast.Find(*tree, func(node ast.Node) bool {
			n, ok := node.(*ast.VariableDeclaratorNode)
			return ok && n.Name == name
		})
		return read == nil || declared != nil
	})
}

func truthTerm(source string) (term, error) {
	compiled, err := compileCondition(source)
	return func(variables *value.Dict) (any, error) { return compiled.Bool(variables) }, err
}

func compileTerm(node ast.Node) (term, error) {
	if path := pathOf(node); path != nil {
		return func(variables *value.Dict) (any, error) {
			if v, ok := lookUp(variables, path); ok {
				return v, nil
			}
			return nil, fmt.Errorf("%s %w", node, errAbsent)
		}, nil
	}
	switch n := node.(type) {
	case *ast.StringNode:
		return func(*value.Dict) (any, error) { return n.Value, nil }, nil
	case *ast.ArrayNode:
		return combine(n.Nodes, func(items []any) (any, error) { return value.NewList(items...), nil })
	case *ast.CallNode:
		if n.Callee.String() == "quote" && len(n.Arguments) == 1 {
			return combine(n.Arguments, func(v []any) (any, error) { return value.ShellQuote(v[0]), nil })
		}
	case *ast.BinaryNode:
		switch n.Operator {
		case "+":
			return combine([]ast.Node{n.Left, n.Right}, add)
		case "??":
			return coalesce(n)
		}
	case *ast.ConditionalNode:
		return choose(n)
	}
	compiled, err := compileCondition(node.String())
	return compiled.Value, err
}

func combine(nodes []ast.Node, f func([]any) (any, error)) (term, error) {
	terms := make([]term, len(nodes))
	for i, node := range nodes {
		var err error
		if terms[i], err = compileTerm(node); err != nil {
			return nil, err
		}
	}
	return func(variables *value.Dict) (_ any, err error) {
		values := make([]any, len(terms))
		for i, t := range terms {
			if values[i], err = t(variables); err != nil {
				return nil, err
			}
		}
		return f(values)
	}, nil
}

func add(v []any) (any, error) {
	_, leftText := value.String(v[0])
	_, rightText := value.String(v[1])
	if (leftText || rightText) && v[0] != nil && v[1] != nil {
		return value.Concat(v...), nil
	}
	sum, err := condition.Compile("left + right", "left", "right")
	if err != nil {
		return nil, err
	}
	return sum.Value(value.NewDict("left", v[0], "right", v[1]))
}

func coalesce(n *ast.BinaryNode) (term, error) {
	first, err1 := compileTerm(n.Left)
	second, err2 := compileTerm(n.Right)
	return func(variables *value.Dict) (any, error) {
		if v, err := first(variables); v != nil || err != nil && !errors.Is(err, errAbsent) {
			return v, err
		}
		return second(variables)
	}, errors.Join(err1, err2)
}

func choose(n *ast.ConditionalNode) (term, error) {
	test, err1 := truthTerm(n.Cond.String())
	yes, err2 := compileTerm(n.Exp1)
	no, err3 := compileTerm(n.Exp2)
	return func(variables *value.Dict) (any, error) {
		holds, err := test(variables)
		if err != nil {
			return nil, err
		} else if holds == true {
			return yes(variables)
		}
		return no(variables)
	}, errors.Join(err1, err2, err3)
}

// slotBody returns what follows the prefix of a slot. Marked text is never a slot.
func slotBody(v any, prefix string) (any, bool) {
	text, _ := value.String(v)
	if !strings.HasPrefix(text, prefix) || value.Marks(value.Substring(v, 0, len(prefix))) != 0 {
		return nil, false
	}
	return value.Substring(v, len(prefix), len(text)), true
}

// slotsIn returns the body of each slot with a prefix, at any depth of a value.
func slotsIn(v any, prefix string) (bodies []any) {
	if body, ok := slotBody(v, prefix); ok {
		return []any{body}
	}
	items, _ := value.Items(v)
	for _, item := range items {
		bodies = append(bodies, slotsIn(item, prefix)...)
	}
	d, _ := v.(*value.Dict)
	for _, e := range d.Entries() {
		bodies = append(bodies, slotsIn(e.Value, prefix)...)
	}
	return bodies
}
