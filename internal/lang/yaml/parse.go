// Package yaml reads and writes the YAML dialect of Salt's files. It is the only importer of a YAML library.
package yaml

import (
	"cmp"
	"errors"
	"io"
	"sort"
	"strconv"
	"strings"
	"sync"

	yamlv3 "gopkg.in/yaml.v3"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// maxAliased bounds the bytes that aliases may add to a document, where each value counts as its text and nodeWeight.
const (
	maxAliased = 64 << 20
	nodeWeight = 64
)

// Document is YAML text and where it came from.
type Document struct {
	File string
	// Text is a string or a *value.Text. Marked stretches are never parsed: they arrive in the result as they are.
	Text any
	// Lines maps each line of a rendered text, by the offset at which it starts, to a line of File. It may be nil.
	Lines func(offset int) int
}

// Parse reads the text of a file.
func Parse(file string, text any) (any, error) { return Document{File: file, Text: text}.Parse() }

// Parse reads the document. An empty one is nil.
func (d Document) Parse() (any, error) {
	p := parser{doc: d}
	p.text = p.holes.punch(d.Text)
	var spare []yamlv3.Node
	if len(p.text) <= maxTreeText { // the nodes keep the text alive
		nodes := spareNodes.Get().(*[64]yamlv3.Node)
		defer spareNodes.Put(nodes)
		spare = nodes[:]
	}
	root := simpleTree(p.text, spare)
	if root == nil {
		var err error
		if root, err = p.cachedTree(); root == nil {
			return nil, err
		}
	}
	return p.convert(root, 0)
}

// spareNodes are enough for a reaction, and were most of the garbage that rendering one made.
var spareNodes = sync.Pool{New: func() any { return new([64]yamlv3.Node) }}

// Bounds on the trees that are kept.
const (
	maxTrees    = 256
	maxTreeText = 4 << 10
)

var trees struct {
	sync.Mutex
	byText map[string]*yamlv3.Node
}

// cachedTree keeps the trees of small texts with holes. Those of one reaction are mostly the same for every event.
func (p *parser) cachedTree() (*yamlv3.Node, error) {
	if len(p.holes) == 0 || len(p.text) > maxTreeText {
		return p.tree()
	}
	trees.Lock()
	root := trees.byText[p.text]
	trees.Unlock()
	if root != nil {
		return root, nil
	}
	root, err := p.tree()
	trees.Lock()
	defer trees.Unlock()
	if trees.byText == nil || len(trees.byText) >= maxTrees {
		trees.byText = map[string]*yamlv3.Node{}
	}
	trees.byText[strings.Clone(p.text)] = root
	return root, err
}

// tree parses the text. It returns nil for an empty document.
func (p *parser) tree() (*yamlv3.Node, error) {
	var root, second yamlv3.Node
	decoder := yamlv3.NewDecoder(strings.NewReader(p.text))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, p.syntaxError(err)
	}
	if strings.Contains(p.text, "\n---") || strings.Contains(p.text, "\n...") || root.Content[0].Style != 0 ||
		root.Content[0].Column > 1 || root.Content[0].Kind == yamlv3.ScalarNode {
		// Only then can the first document end before the text does.
		if err := decoder.Decode(&second); err == nil && (second.Content[0].Value != "" || second.Content[0].Content != nil) {
			return nil, p.errorf(second.Line, "a second YAML document begins here, and a file holds one")
		} else if err != nil && !errors.Is(err, io.EOF) {
			return nil, p.syntaxError(err)
		}
	}
	return root.Content[0], nil
}

type parser struct {
	doc     Document
	text    string
	holes   holes
	starts  []int    // offset in text of each line, found when first needed
	lines   []string // of text, found when first needed
	inAlias int
	aliased int
}

// line turns a line of the parsed text into a line of the file.
func (p *parser) line(n int) int {
	if p.doc.Lines == nil || n <= 0 || p.text == "" {
		return n
	}
	if p.starts == nil {
		at := 0
		p.starts = make([]int, 0, strings.Count(p.text, "\n")+1)
		for line := range strings.Lines(p.text) {
			// A line belongs where its first word came from: its indentation may be another statement's.
			p.starts = append(p.starts, at+min(len(line)-1, len(line)-len(strings.TrimLeft(line, " "))))
			at += len(line)
		}
	}
	return p.doc.Lines(p.holes.original(p.starts[min(n, len(p.starts))-1]))
}

func (p *parser) errorf(line int, format string, args ...any) error {
	return source.Errorf(p.doc.File, p.line(line), format, args...)
}

var (
	libraryError  = lazyRegexp(`^yaml: (?:line (\d+): )?(.*)`)
	unknownAnchor = lazyRegexp(`unknown anchor '(.*)' referenced`)
)

// aliasProblem leaves out the alias, which is most often a password that lacks its quotes.
const aliasProblem = "the alias names no anchor; quote a value that begins with *"

func (p *parser) syntaxError(err error) error {
	parts := libraryError().FindStringSubmatch(err.Error())
	if parts == nil {
		return p.errorf(0, "%v", err)
	}
	line, _ := strconv.Atoi(parts[1])
	problem := parts[2]
	lines := strings.Split(p.text, "\n")
	switch strings.TrimPrefix(problem, "did not find expected ") {
	case "key", "'-' indicator":
		// The library names the line where the collection began. The fault is in the first line that brings it on.
		line = 1 + sort.Search(len(lines)-1, func(i int) bool {
			partial := yamlv3.Unmarshal([]byte(strings.Join(lines[:i+1], "\n")), new(yamlv3.Node))
			return partial != nil && strings.HasSuffix(partial.Error(), problem)
		})
	case "node content", "<document start>", "',' or ']'", "',' or '}'":
		line++ // the library counts from 0 in its parser, and from 1 in its scanner
	}
	anchor := unknownAnchor().FindStringSubmatch(problem)
	if anchor != nil {
		problem = aliasProblem
	}
	for i, text := range lines {
		indentation := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
		switch {
		case anchor != nil && strings.Contains(text, "*"+anchor[1]):
			return p.errorf(i+1, aliasProblem)
		case i+1 >= line-1 && i+1 <= line+1 && strings.Contains(indentation, "\t"):
			return p.errorf(i+1, "the line is indented with a tab, and YAML allows only spaces")
		case i+1 >= line-1 && i+1 <= line+1 && (strings.Contains(text, ":\u00a0") || strings.HasPrefix(text[len(indentation):], "\u00a0")):
			return p.errorf(i+1, "the line has a no-break space (U+00A0) where YAML needs an ordinary one")
		case i+1 == max(line, 1) && strings.HasPrefix(text, "```"):
			return p.errorf(i+1, "the line is a Markdown fence, and not YAML; remove it")
		}
	}
	return p.errorf(max(line, 1), "bad YAML: %s", problem)
}

func (p *parser) convert(n *yamlv3.Node, depth int) (any, error) {
	if depth > value.MaxDepth {
		return nil, p.errorf(n.Line, "lists and maps are nested more than %d deep", value.MaxDepth)
	}
	if p.inAlias > 0 {
		p.aliased += nodeWeight
	}
	if p.aliased > maxAliased {
		return nil, p.errorf(n.Line, "aliases expand to more than %d MiB", maxAliased>>20)
	}
	switch n.Kind {
	case yamlv3.AliasNode:
		p.inAlias++
		defer func() { p.inAlias-- }()
		return p.convert(n.Alias, depth+1)
	case yamlv3.SequenceNode:
		list := &value.List{Items: make([]any, len(n.Content))}
		for i, item := range n.Content {
			var err error
			if list.Items[i], err = p.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case yamlv3.MappingNode:
		return p.mapping(n, depth)
	}
	v, err := p.scalar(n)
	if err != nil {
		return nil, p.errorf(n.Line, "%v", err)
	}
	if p.inAlias > 0 {
		p.aliased += value.Weight(v, maxAliased)
	}
	return v, nil
}

func (p *parser) mapping(n *yamlv3.Node, depth int) (any, error) {
	dict := value.DictFor(len(n.Content) / 2)
	var merged *value.Dict
	for i := 0; i < len(n.Content); i += 2 {
		keyNode, valueNode := n.Content[i], n.Content[i+1]
		v, err := p.convert(valueNode, depth+1)
		if err != nil {
			return nil, err
		}
		if keyNode.Value == "<<" && keyNode.Style == 0 {
			if merged, err = merge(cmp.Or(merged, value.NewDict()), v); err != nil {
				return nil, p.errorf(keyNode.Line, "%v", err)
			}
			continue
		}
		key, err := p.convert(keyNode, depth+1)
		if err != nil {
			return nil, err
		}
		if keyNode.Kind == yamlv3.MappingNode || keyNode.Kind == yamlv3.SequenceNode {
			return nil, p.errorf(keyNode.Line, "a list or map cannot be a key; is this a template that was not rendered?")
		}
		if first, twice := dict.Entry(key); twice {
			return nil, p.errorf(keyNode.Line, "the key %s is repeated; it is first on line %d", value.Show(key), first.Line)
		}
		dict.Put(value.Entry{Key: key, Value: v, Raw: spelling(v, valueNode.Value), Line: p.line(keyNode.Line)})
	}
	if merged != nil {
		merged.Update(dict)
		return merged, nil
	}
	return dict, nil
}

// merge adds the maps of a "<<" key to into. The first map to name a key wins.
func merge(into *value.Dict, v any) (*value.Dict, error) {
	maps, ok := value.Items(v)
	if !ok {
		maps = []any{v}
	}
	for i := len(maps) - 1; i >= 0; i-- {
		d, ok := maps[i].(*value.Dict)
		if !ok {
			return nil, errors.New("<< takes a map or a list of maps")
		}
		into.Update(d)
	}
	return into, nil
}

// spelling returns how a number was written, if printing it would give other text.
func spelling(v any, written string) string {
	switch v.(type) {
	case int64, float64:
		if written != "" && value.Repr(v) != written && strings.Trim(written, "0123456789+-._:xabcdefABCDEF") == "" {
			return written
		}
	}
	return ""
}
