// Package condition evaluates expr-lang expressions over values of the value model.
//
// A missing key reads as nil at any depth. An expression reads no clock and does no I/O. Its size, the memory that it
// takes and the turns of its loops count against expr's budgets, and its work on large values against one more, so it
// always ends soon.
package condition

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/natronhq/natron/internal/lang/value"
)

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	source  string
	program *vm.Program
	used    []string
	// metered is set if the program reads meterName.
	metered bool
}

// Compile compiles an expression over the named variables. Any other name is an error.
func Compile(source string, variables ...string) (*Expr, error) {
	env := types.Map{meterName: types.Any}
	for _, name := range variables {
		env[name] = types.Any
	}
	hasNow := slices.Contains(variables, Now)
	if hasNow {
		env[Now] = types.TypeOf(time.Time{})
	}
	e := &Expr{source: source}
	var work metering
	options := slices.Concat(meterFunctions(), operandFunctions(), []expr.Option{
		expr.Env(env), expr.DisableBuiltin("now"), stampFunction(),
		expr.Patch(times{hasNow}), expr.Patch(&patcher{e, variables}), expr.Patch(&work), expr.Patch(operands{}),
	})
	program, err := expr.Compile(source, options...)
	if work.err != nil {
		err = work.err.Bind(file.NewSource(source))
	}
	if err != nil {
		return nil, e.fault(err, false)
	}
	e.program, e.metered = program, work.used
	return e, nil
}

// patcher notes which variables are read, and turns a.b into a?.b.
type patcher struct {
	expr      *Expr
	variables []string
}

func (p *patcher) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		for _, name := range p.variables {
			if (n.Value == name || n.Value == "$env") && !p.expr.Uses(name) {
				p.expr.used = append(p.expr.used, name)
			}
		}
	case *ast.MemberNode:
		if !n.Method {
			n.Optional = true
			ast.Patch(node, &ast.ChainNode{Node: n})
		}
	case *ast.SliceNode:
		n.Optional = true
		ast.Patch(node, &ast.ChainNode{Node: n})
	}
}

// String returns the expression as it was written.
func (e *Expr) String() string { return e.source }

// Uses reports whether the expression reads a variable. One that it does not read need not be supplied.
func (e *Expr) Uses(variable string) bool { return slices.Contains(e.used, variable) }

// Bool evaluates the expression and reports whether its result is true. Nil, zero and what is empty are false.
func (e *Expr) Bool(variables *value.Dict) (bool, error) {
	result, _, err := e.run(variables)
	return err == nil && truth(result), err
}

// Value evaluates the expression. Text in the result has every mark found in the variables that it reads.
func (e *Expr) Value(variables *value.Dict) (any, error) {
	result, marks, err := e.run(variables)
	if err != nil {
		return nil, err
	}
	return value.MarkAll(fromGo(result), marks), nil
}

func (e *Expr) run(variables *value.Dict) (any, value.Mark, error) {
	var c converter
	result, err := e.evaluate(variables, &c)
	return result, c.marks &^ value.Quoted, err
}

func (e *Expr) evaluate(variables *value.Dict, c *converter) (any, error) {
	var machine vm.VM
	work := new(meter)
	shared, _ := variables.Get(seriesName).(*series)
	if shared != nil {
		work, machine.MemoryBudget = &shared.work, shared.budget
	}
	env := make(map[string]any, len(e.used))
	for _, name := range e.used {
		env[name] = c.toGo(variables.Get(name), 0)
	}
	if e.metered {
		env[meterName] = work
	}
	result, err := machine.Run(e.program, env)
	if err == nil {
		err = work.read(result, 1) // it has yet to be converted
	}
	if err != nil {
		return nil, e.fault(err, c.marks&value.Secret != 0)
	}
	return result, nil
}

// errMemory has the words with which expr refuses to make too many values.
var errMemory = errors.New("memory budget exceeded")

// WithItemLimit adds the most items that a list may have to the error of an expression that made too many values. It
// returns any other error as it is.
func WithItemLimit(err error, most int) error {
	if errors.Is(err, errMemory) {
		return fmt.Errorf("it makes too many values, and the limit is %d items: %w", most, err)
	}
	return err
}

// fault words one of expr's errors on one line. Its messages quote operands, so they are withheld if one may be secret.
func (e *Expr) fault(err error, secret bool) error {
	at := &file.Error{Message: err.Error(), Line: 1}
	errors.As(err, &at)
	why := errors.New(at.Message)
	switch {
	case at.Message == errMemory.Error():
		why = errMemory
	case secret && at.Message != errTooMuchWork.Error():
		why = errors.New("it cannot be evaluated for these values, of which some are secret")
	}
	if at.Line > 1 {
		return fmt.Errorf("%q, line %d, column %d: %w", e.source, at.Line, at.Column+1, why)
	}
	return fmt.Errorf("%q, column %d: %w", e.source, at.Column+1, why)
}
