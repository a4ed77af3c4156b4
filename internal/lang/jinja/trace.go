package jinja

import (
	"maps"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// trace follows event text through a template while the parser reads it. The parser of a render has none, so the
// methods that it calls accept nil.
type trace struct {
	// texts are samples of what has been read and may be printed: literals, and a marked text for each event's value.
	texts []any
	// variables holds a sample for each name that may hold event text, and changed for what was put into a name's value.
	variables, changed map[string]any
	// targets are the names that the open tags assign to.
	targets []assignment
	// tag is the last one that began, and tagAt and operandAt are where it and the last operand begin in texts.
	tag              string
	tagAt, operandAt int
	tagTargets       int
	// printed has the marks of each {{ }}, in order.
	printed []value.Mark
}

type assignment struct {
	name      string
	at        int
	attribute bool
}

// sample is event text that no shell may read.
func sample() any { return value.Marked("a; b", value.Event) }

func (t *trace) at() int {
	if t == nil {
		return 0
	}
	return len(t.texts)
}

func (t *trace) add(text any) {
	if t == nil {
		return
	} else if !isString(text) {
		text = ""
	}
	t.texts = append(t.texts, text)
}

// drop forgets what was read from a place on, since it is not printed.
func (t *trace) drop(from int) {
	if t != nil {
		t.texts = t.texts[:from]
	}
}

// since returns what was read from a place on. A long text is replaced, lest variables double it again and again.
func (t *trace) since(from int) any {
	text := value.Concat(t.texts[from:]...)
	if len(value.Str(text)) < 4096 {
		return text
	} else if value.Marks(text)&value.Event == 0 {
		return ""
	}
	return sample()
}

func (t *trace) variable(name string) {
	if t != nil {
		t.add(t.variables[name])
		t.add(t.changed[name])
	}
}

func (t *trace) target(name string, attribute bool) {
	if t != nil {
		t.targets = append(t.targets, assignment{name, len(t.texts), attribute})
	}
}

// endOperand notes where the input of the filters that may follow begins, and operand returns that.
func (t *trace) endOperand(from int) {
	if t != nil {
		t.operandAt = from
	}
}

func (t *trace) operand() int {
	if t == nil {
		return 0
	}
	return t.operandAt
}

// filter applies a filter to what was read from a place on. Its arguments begin at another.
func (t *trace) filter(name string, from, arguments int) {
	if t == nil {
		return
	}
	if name == "map" && arguments < len(t.texts) {
		name = value.Str(t.texts[arguments])
	}
	input, whole := value.Concat(t.texts[from:arguments]...), t.since(from)
	t.drop(from)
	switch name {
	case "safe", "int", "float", "length", "count", "to_bool", "md5", "sha1", "sha256", "sha512", "base64_encode", "urlencode":
	case "quote":
		t.add(value.ShellQuote(input))
	case "default", "d", "string", "trim", "list", "join", "first", "last", "format":
		t.add(whole)
	default:
		if value.Marks(whole)&value.Event != 0 {
			t.add(sample())
		}
	}
}

// begin notes that a tag begins, or one that continues or ends a block.
func (t *trace) begin(tag string) {
	if t != nil {
		t.tag, t.tagAt, t.operandAt, t.tagTargets = tag, len(t.texts), len(t.texts), len(t.targets)
	}
}

// open notes that a block begins. Nothing in its tag is printed.
func (t *trace) open() {
	if t == nil {
		return
	}
	if t.tag == "for" || t.tag == "with" {
		t.assign(t.tagTargets, false)
	}
	t.drop(t.tagAt)
}

// assign gives each target from a place on what was read after it. With maybe, it also keeps what it held.
func (t *trace) assign(first int, maybe bool) {
	var text any
	for _, target := range slices.Backward(t.targets[first:]) {
		if target.at < len(t.texts) || text == nil {
			text = t.since(min(target.at, len(t.texts)))
			t.drop(min(target.at, len(t.texts)))
		}
		switch hasEvent := value.Marks(text)&value.Event != 0; {
		case hasEvent && target.attribute:
			t.changed[target.name] = text
		case hasEvent && !(maybe && value.CheckCommand(t.variables[target.name]) != nil):
			t.variables[target.name] = text
		case !maybe && !target.attribute:
			delete(t.variables, target.name)
		}
	}
	t.targets = t.targets[:first]
}

// tracedStatement reads a statement whose first token has been read, and notes what it prints and assigns.
func (p *parser) tracedStatement(first token) statement {
	t := p.trace
	from, targets, tag, outer := len(t.texts), len(t.targets), t.tag, t.variables
	if first.kind != tokenTag {
		s := p.statement(first)
		if first.kind == tokenText {
			t.add(first.text)
		} else {
			t.printed = append(t.printed, printedMark(t.since(from)))
		}
		return s
	}
	if tag == "macro" || tag == "do" {
		t.target(p.peek().text, tag == "do")
	}
	if tag == "for" || tag == "with" || tag == "macro" {
		t.variables = maps.Clone(outer)
	}
	s := p.statement(first)
	t.variables = outer
	if tag == "set" || tag == "macro" || tag == "do" || strings.HasPrefix(tag, "load_") {
		t.assign(targets, p.depth > 1)
	}
	t.targets = t.targets[:targets]
	return s
}

// printedMark returns the marks that a sample has as a whole: it counts as quoted as often as all its event text is.
func printedMark(text any) value.Mark {
	marked, ok := text.(*value.Text)
	if !ok || value.Marks(text)&value.Event == 0 {
		return 0
	}
	mark := value.Event | value.Quoted
	for _, span := range marked.Spans {
		mark &= span.Mark | value.Event
	}
	if value.CheckCommand(text) != nil {
		return value.Event
	}
	return mark
}

// printedMarks returns the marks of each {{ }} of a template, as far as it compiles.
func printedMarks(text string, fromEvent []string) (marks []value.Mark) {
	t := &trace{variables: map[string]any{}, changed: map[string]any{}}
	for _, name := range fromEvent {
		t.variables[name] = sample()
	}
	var fault error // Compile reports it
	defer func() { marks = t.printed }()
	defer rescue(&fault, nil)
	(&parser{lexer: lexer{text: text, line: 1, atLineStart: true}, trace: t}).template()
	return nil
}
