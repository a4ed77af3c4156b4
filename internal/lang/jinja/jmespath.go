package jinja

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jmespath-community/go-jmespath/pkg/parsing"

	"github.com/natronhq/natron/internal/lang/value"
)

// maxQuery is the length in bytes of a JMESPath expression. It bounds the recursion of the parser and of the search.
const maxQuery = 10_000

// query is one search by a JMESPath expression. The library only parses it: its own interpreter works on Go's maps and
// floats, and so would lose the order of keys, integers and marks, and count no steps.
type query struct {
	run      *run
	literals []any
	mark     value.Mark
}

func jsonQuery(v any, c *call) any {
	text := asText(c.arg(0))
	checkQuery(text)
	q := &query{run: c.run, mark: value.Marks(text) &^ value.Quoted}
	c.run.spend(size(text))
	tree, err := parsing.NewParser().Parse(q.numberLiterals(value.Str(text)))
	if err != nil && q.mark&value.Secret != 0 {
		fail("%s is not a JMESPath expression", value.Show(text))
	} else if err != nil {
		fail("%s is not a JMESPath expression: %v", value.Show(text), err)
	}
	return c.run.whole(q.search(tree, v))
}

// checkQuery refuses an expression that is too long, or whose structure an event could choose.
func checkQuery(text any) {
	if len(value.Str(text)) > maxQuery {
		fail("the JMESPath expression is longer than %d bytes", maxQuery)
	}
	isSyntax := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/@ ", r)
	}
	if marked, ok := text.(*value.Text); ok {
		for part, span := range marked.Parts() {
			if span.Mark&value.Event != 0 && strings.ContainsFunc(part, isSyntax) {
				fail("event text in a JMESPath expression may have only letters, digits, spaces and _-.:/@; compare it with selectattr")
			}
		}
	}
}

// numberLiterals reads each literal between backticks, and puts its index in its place. One that is not JSON is a
// string, as in Python's library.
func (q *query) numberLiterals(text string) string {
	var b strings.Builder
	for {
		start := strings.IndexAny(text, "`'\"")
		if start < 0 {
			return b.String() + text
		}
		end := start + 1
		for ; end < len(text) && text[end] != text[start]; end++ {
			if text[end] == '\\' {
				end++
			}
		}
		if end >= len(text) {
			return b.String() + text
		}
		if text[start] == '`' {
			written := strings.ReplaceAll(text[start+1:end], "\\`", "`")
			literal, err := value.ParseJSON([]byte(written))
			if err != nil {
				literal, err = value.ParseJSON([]byte(`"` + strings.TrimLeft(written, " \t\n") + `"`))
			}
			if err != nil {
				fail("a literal in the JMESPath expression is not JSON")
			}
			fmt.Fprintf(&b, "%s`%d`", text[:start], len(q.literals))
			q.literals = append(q.literals, literal)
		} else {
			b.WriteString(text[:end+1])
		}
		text = text[end+1:]
	}
}

func (q *query) search(n parsing.ASTNode, v any) any {
	q.run.step()
	child := func(i int) any { return q.search(n.Children[i], v) }
	switch n.NodeType {
	case parsing.ASTIdentity, parsing.ASTCurrentNode:
		return v
	case parsing.ASTLiteral:
		if index, numbered := n.Value.(float64); numbered {
			return q.run.whole(value.MarkAll(q.literals[int(index)], q.mark))
		}
		return value.Marked(n.Value.(string), q.mark)
	case parsing.ASTField:
		d, _ := v.(*value.Dict)
		return d.Get(n.Value)
	case parsing.ASTSubexpression, parsing.ASTIndexExpression, parsing.ASTPipe:
		return q.search(n.Children[1], child(0))
	case parsing.ASTIndex, parsing.ASTSlice:
		return q.subscript(n, v)
	case parsing.ASTProjection, parsing.ASTFilterProjection, parsing.ASTValueProjection:
		return q.project(n, child(0))
	case parsing.ASTFlatten:
		return q.flatten(child(0))
	case parsing.ASTMultiSelectList, parsing.ASTMultiSelectHash:
		return q.selectSeveral(n, v)
	case parsing.ASTOrExpression, parsing.ASTAndExpression:
		if left := child(0); queryTruth(left) == (n.NodeType == parsing.ASTOrExpression) {
			return left
		}
		return child(1)
	case parsing.ASTNotExpression:
		return !queryTruth(child(0))
	case parsing.ASTComparator:
		return q.compare(n.Value.(parsing.TokType), child(0), child(1))
	case parsing.ASTExpRef:
		return queryReference(func(item any) any { return q.search(n.Children[0], item) })
	case parsing.ASTFunctionExpression:
		return q.call(n.Value.(string), mapItems(n.Children, func(arg parsing.ASTNode) any { return q.search(arg, v) }).Items)
	}
	fail("the JMESPath expression is incomplete, or has arithmetic or a variable")
	return nil
}

// queryTruth is Python's truth, except that zero is true.
func queryTruth(v any) bool { return queryType(v) == "number" || truth(v) }

func (q *query) subscript(n parsing.ASTNode, v any) any {
	items, ok := value.Items(v)
	if !ok {
		return nil
	}
	if index, ok := n.Value.(int); ok {
		found, _ := element(v, int64(index))
		return found
	}
	bounds := make([]any, 3)
	for i, bound := range n.Value.([]*int) {
		if bound != nil {
			bounds[i] = int64(*bound)
		}
	}
	return q.run.made(slice(value.NewList(items...), bounds))
}

func (q *query) project(n parsing.ASTNode, from any) any {
	items, ok := value.Items(from)
	if n.NodeType == parsing.ASTValueProjection {
		var d *value.Dict
		d, ok = from.(*value.Dict)
		items = valuesOf(d).Items
	}
	if !ok {
		return nil
	}
	results := value.NewList()
	for _, item := range items {
		if n.NodeType == parsing.ASTFilterProjection && !queryTruth(q.search(n.Children[2], item)) {
			continue
		}
		if result := q.search(n.Children[1], item); result != nil {
			results.Items = append(results.Items, result)
		}
	}
	return results
}

func valuesOf(d *value.Dict) *value.List {
	return mapItems(d.Entries(), func(e value.Entry) any { return e.Value })
}

func (q *query) flatten(v any) any {
	items, ok := value.Items(v)
	if !ok {
		return nil
	}
	flat := value.NewList()
	for _, item := range items {
		inner, ok := value.Items(item)
		if !ok {
			inner = []any{item}
		}
		q.run.spend(1 + len(inner))
		checkItems(len(flat.Items) + len(inner))
		flat.Items = append(flat.Items, inner...)
	}
	return flat
}

func (q *query) selectSeveral(n parsing.ASTNode, v any) any {
	if v == nil {
		return nil
	}
	if n.NodeType == parsing.ASTMultiSelectList {
		return mapItems(n.Children, func(child parsing.ASTNode) any { return q.search(child, v) })
	}
	selected := value.NewDict()
	for _, pair := range n.Children {
		selected.Set(value.Marked(pair.Value.(string), q.mark), q.search(pair.Children[0], v))
	}
	return selected
}

func (q *query) compare(operator parsing.TokType, a, b any) any {
	sameType := queryType(a) == queryType(b)
	if operator == parsing.TOKEQ || operator == parsing.TOKNE {
		return (sameType && q.run.equal(a, b)) == (operator == parsing.TOKEQ)
	}
	if !sameType || !slices.Contains([]string{"number", "string"}, queryType(a)) {
		return nil
	}
	switch order := must(value.Compare(q.run.made(a), b)); operator {
	case parsing.TOKLT:
		return order < 0
	case parsing.TOKLTE:
		return order <= 0
	case parsing.TOKGT:
		return order > 0
	default:
		return order >= 0
	}
}
