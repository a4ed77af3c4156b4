// Package configparser reads and writes INI files as Python's configparser does: a map of sections, each a map of text.
package configparser

import (
	"errors"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

const (
	// defaultSection has the options that every other section has too.
	defaultSection = "DEFAULT"
	maxReferences  = 10       // references that lead to references
	maxExpansion   = 64 << 20 // bytes that defaults and references add up to
)

// Dialect is the arguments of Python's ConfigParser.
type Dialect struct {
	// Defaults are further options of the section DEFAULT.
	Defaults *value.Dict
	// AllowNoValue admits an option that is only a name, whose value is None.
	AllowNoValue bool
}

// Parse returns the sections as they are written, DEFAULT among them. The name is for errors.
func (d Dialect) Parse(name, text string) (*value.Dict, error) {
	p := parser{Dialect: d, sections: value.NewDict()}
	for i, line := range strings.Split(text, "\n") {
		if err := p.read(line); err != nil {
			return nil, source.Errorf(name, i+1, "%v", err)
		}
	}
	p.endOption()
	return p.sections, nil
}

type parser struct {
	Dialect
	sections, section *value.Dict
	// key, lines and indent are those of the option that the next line may continue.
	key    string
	lines  []string
	indent int
}

func (p *parser) endOption() {
	if p.lines != nil {
		p.section.Set(p.key, strings.TrimRight(strings.Join(p.lines, "\n"), "\n"))
	}
	p.lines = nil
}

func (p *parser) read(line string) error {
	bare := strings.TrimSpace(line)
	indent := strings.Index(line, bare)
	switch {
	case strings.HasPrefix(bare, "#") || strings.HasPrefix(bare, ";"):
		return nil
	case p.lines != nil && (bare == "" || indent > p.indent):
		p.lines = append(p.lines, bare)
		return nil
	case bare == "":
		return nil
	}
	p.endOption()
	p.indent = indent
	if end := strings.LastIndex(bare, "]"); bare[0] == '[' && end > 1 {
		return p.beginSection(bare[1:end])
	}
	return p.beginOption(bare)
}

func (p *parser) beginSection(name string) error {
	if !p.sections.Has(name) {
		p.sections.Set(name, value.NewDict())
	} else if name != defaultSection {
		return fmt.Errorf("the section %q is there twice", name)
	}
	p.section = p.sections.Dict(name)
	return nil
}

func (p *parser) beginOption(line string) error {
	key := line
	at := strings.IndexAny(line, "=:")
	if at >= 0 {
		key = line[:at]
	}
	p.key = strings.ToLower(strings.TrimSpace(key))
	switch {
	case p.section == nil:
		return errors.New("an option comes before the first section")
	case p.key == "" || at < 0 && !p.AllowNoValue:
		return errors.New("want a section in brackets, or a name, = and a value")
	case p.section.Has(p.key):
		return fmt.Errorf("the option %q is there twice", p.key)
	case at >= 0:
		p.lines = []string{strings.TrimSpace(line[at+1:])}
	default:
		p.section.Set(p.key, nil)
	}
	return nil
}

// Normalize returns data as a file would hold it: with options in lower case, and with text for values.
func Normalize(data any) (*value.Dict, error) {
	given, ok := data.(*value.Dict)
	if !ok {
		return nil, fmt.Errorf("an INI file is a map of sections, and the data is a %s", value.TypeName(data))
	}
	sections := value.NewDict()
	for name, section := range given.All() {
		options, ok := section.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("the section %s is a %s, want a map", value.Show(name), value.TypeName(section))
		}
		sections.Set(value.Concat(name), normalizeOptions(options))
	}
	return sections, nil
}

func normalizeOptions(given *value.Dict) *value.Dict {
	options := value.NewDict()
	for key, v := range given.All() {
		if v != nil {
			v = value.Marked(value.Str(v), value.Marks(v)&^value.Quoted)
		}
		options.Set(value.Marked(strings.ToLower(value.Str(key)), value.Marks(key)&^value.Quoted), v)
	}
	return options
}

func (d Dialect) defaults(sections *value.Dict) *value.Dict {
	defaults := normalizeOptions(d.Defaults)
	defaults.Update(sections.Dict(defaultSection))
	return defaults
}

// Format writes a file without marks. It refuses what would be read back as other sections or options.
func (d Dialect) Format(data any) (string, error) {
	sections, err := Normalize(data)
	if err != nil {
		return "", err
	}
	ordered := value.NewDict()
	if defaults := d.defaults(sections); defaults.Len() > 0 {
		ordered.Set(defaultSection, defaults)
	}
	sections.Delete(defaultSection)
	ordered.Update(sections)
	var b strings.Builder
	for name := range ordered.All() {
		if text := value.Str(name); text == "" || strings.ContainsAny(text, "\r\n") {
			return "", fmt.Errorf("%s cannot be the name of a section", value.Show(name))
		}
		b.WriteString("[" + value.Str(name) + "]\n")
		for key, v := range ordered.Dict(name).All() {
			line, err := d.formatOption(key, v)
			if err != nil {
				return "", err
			}
			b.WriteString(line + "\n")
		}
		b.WriteString("\n")
	}
	return b.String(), nil
}

func (d Dialect) formatOption(key, v any) (string, error) {
	name := value.Str(key)
	switch {
	case name == "" || strings.ContainsAny(name, "=:\r\n") || strings.ContainsAny(name[:1], "[#; \t"):
		return "", fmt.Errorf("%s cannot be the name of an option", value.Show(key))
	case v == nil && d.AllowNoValue:
		return name, nil
	case v == nil:
		return "", fmt.Errorf("the option %s has no value, which needs allow_no_value", value.Show(key))
	}
	return name + " = " + strings.NewReplacer("\r\n", "\r\n\t", "\n", "\n\t", "\r", "\r\t").Replace(value.Str(v)), nil
}

// Expand returns what a program reads in parsed sections: each has the defaults, %(name)s is replaced, and %% is %.
func (d Dialect) Expand(sections *value.Dict) (*value.Dict, error) {
	expanded, defaults := value.NewDict(), d.defaults(sections)
	e := expander{room: maxExpansion}
	for name := range sections.All() {
		if value.Str(name) == defaultSection {
			continue
		}
		e.options = defaults.Clone()
		e.options.Update(sections.Dict(name))
		section := e.options.Clone()
		for key, v := range e.options.All() {
			var b value.Builder
			if err := e.expand(&b, v, 0); err != nil {
				return nil, fmt.Errorf("the option %s of the section %s: %w", value.Show(key), value.Show(name), err)
			} else if v != nil {
				section.Set(key, b.Value())
			}
		}
		expanded.Set(name, section)
	}
	return expanded, nil
}

type expander struct {
	options *value.Dict
	room    int
}

func (e *expander) expand(b *value.Builder, v any, depth int) error {
	const overhead = 64 // bytes that even an empty value costs
	rest, mark := value.Str(v), value.Marks(v)
	e.room -= overhead + len(rest)
	if depth > maxReferences || e.room < 0 {
		return errors.New("its references go in a circle, or make too much text")
	}
	for {
		before, after, found := strings.Cut(rest, "%")
		b.Write(value.Marked(before, mark))
		if !found {
			return nil
		}
		if strings.HasPrefix(after, "%") {
			b.Write(value.Marked("%", mark))
			rest = after[1:]
			continue
		}
		name, following, closed := strings.Cut(after, ")s")
		if !closed || !strings.HasPrefix(name, "(") {
			return errors.New("a % must be written as %%, or begin %(name)s")
		}
		referred := e.options.Get(strings.ToLower(name[1:]))
		if referred == nil {
			return fmt.Errorf("it refers to %s, which has no value", value.Show(value.Marked(name[1:], mark)))
		}
		if err := e.expand(b, referred, depth+1); err != nil {
			return err
		}
		rest = following
	}
}
