package modules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// INI is a file of sections and options. What is not changed is written back byte for byte.
type INI struct {
	separator string
	// sections[0] has no name, and holds what comes before the first header.
	sections []*iniSection
}

type iniSection struct {
	name, header string
	lines        []iniLine
}

// iniLine is an option with the more deeply indented lines that continue it, or without a key any other line.
type iniLine struct {
	key, text string
	// valueAt is where the value starts in text, or -1 if there is no separator.
	valueAt int
}

func (l iniLine) value() any {
	if l.valueAt < 0 {
		return nil
	}
	return trimINIValue(l.text[l.valueAt:])
}

func trimINIValue(text string) string {
	lines := strings.Split(strings.TrimRight(text, " \t\r\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, "\n")
}

func parseINI(text, separator string) *INI {
	section := &iniSection{}
	ini := &INI{separator: separator, sections: []*iniSection{section}}
	cutAt := func(s string) (at, width int) {
		return strings.Index(s, strings.TrimSpace(separator)), len(strings.TrimSpace(separator))
	}
	if strings.TrimSpace(separator) == "" {
		cutAt = func(s string) (int, int) { return strings.IndexAny(s, " \t"), 1 }
	}
	for line := range strings.Lines(text) {
		bare, indent := strings.TrimSpace(line), len(lineIndent(line))
		last := len(section.lines) - 1
		switch end := strings.LastIndex(bare, "]"); {
		case bare == "" || bare[0] == '#' || bare[0] == ';':
			section.lines = append(section.lines, iniLine{text: line})
		case bare[0] == '[' && end > 0:
			section = &iniSection{name: bare[1:end], header: line}
			ini.sections = append(ini.sections, section)
		case last >= 0 && section.lines[last].key != "" && section.lines[last].valueAt >= 0 && indent > len(lineIndent(section.lines[last].text)):
			section.lines[last].text += line
		default:
			option := iniLine{key: bare, text: line, valueAt: -1}
			if at, width := cutAt(bare); at >= 0 {
				option.key = strings.TrimSpace(bare[:at])
				option.valueAt = indent + at + width
				option.valueAt += len(lineIndent(line[option.valueAt:]))
			}
			section.lines = append(section.lines, option)
		}
	}
	return ini
}

// String returns the file's text.
func (ini *INI) String() string {
	var b strings.Builder
	open := false
	write := func(text string) {
		if text == "" {
			return
		} else if open {
			b.WriteString("\n")
		}
		b.WriteString(text)
		open = !strings.HasSuffix(text, "\n")
	}
	for _, s := range ini.sections {
		write(s.header)
		for _, line := range s.lines {
			write(line.text)
		}
	}
	return b.String()
}

// named returns the sections of a name, which a file may have several of.
func (ini *INI) named(name string) []*iniSection {
	return slices.DeleteFunc(slices.Clone(ini.sections), func(s *iniSection) bool { return s.name != name })
}

// Options returns the options of a section. Of an option that is there twice, the last counts.
func (ini *INI) Options(section string) *value.Dict {
	options := value.NewDict()
	for _, s := range ini.named(section) {
		for _, line := range s.lines {
			if line.key != "" {
				options.Set(line.key, line.value())
			}
		}
	}
	return options
}

// RemoveOption removes an option and returns its value, which is "" if it had none and nil if it was not there.
func (ini *INI) RemoveOption(section, key string) any {
	old, had := ini.Options(section).Lookup(key)
	if !had {
		return nil
	}
	for _, s := range ini.named(section) {
		s.lines = slices.DeleteFunc(s.lines, func(l iniLine) bool { return l.key == key })
	}
	if old == nil {
		return ""
	}
	return old
}

// RemoveSection removes a section and returns its options, or nil if it was not there.
func (ini *INI) RemoveSection(name string) *value.Dict {
	if name == "" || len(ini.named(name)) == 0 {
		return nil
	}
	options := ini.Options(name)
	ini.sections = slices.DeleteFunc(ini.sections, func(s *iniSection) bool { return s.name == name })
	return options
}

// Update sets options, given by section or outside any, and returns the changes. With strict it removes the others from
// those sections, and from before the first.
func (ini *INI) Update(wanted *value.Dict, strict bool) (*value.Dict, error) {
	loose := value.NewDict()
	for _, e := range wanted.Entries() {
		if _, isSection := e.Value.(*value.Dict); !isSection {
			loose.Put(e)
		}
	}
	changes, err := ini.updateSection("", loose, strict)
	if err != nil {
		return nil, err
	}
	for key, v := range wanted.All() {
		options, isSection := v.(*value.Dict)
		name := value.Str(key)
		if !isSection {
			continue
		} else if name == "" || strings.ContainsAny(name, "\r\n") {
			return nil, fmt.Errorf("%s cannot be the name of a section", value.Show(key))
		}
		added := len(ini.named(name)) == 0
		if added {
			header := "[" + name + "]\n"
			if text := ini.String(); text != "" && !strings.HasSuffix(text, "\n\n") {
				header = "\n" + header
			}
			ini.sections = append(ini.sections, &iniSection{name: name, header: header})
		}
		changed, err := ini.updateSection(name, options, strict)
		if err != nil {
			return nil, err
		}
		if added {
			after := value.NewDict()
			for option := range changed.All() {
				after.Set(option, changed.Dict(option).Get("after"))
			}
			changed = value.NewDict("before", nil, "after", after)
		}
		if changed.Len() > 0 {
			changes.Set(key, changed)
		}
	}
	return changes, nil
}

func (ini *INI) updateSection(name string, wanted *value.Dict, strict bool) (*value.Dict, error) {
	changes, had := value.NewDict(), ini.Options(name)
	for _, e := range wanted.Entries() {
		key, text := value.Str(e.Key), trimINIValue(SpelledValue(e))
		probe := parseINI(ini.format("", key, text), ini.separator)
		if options := probe.Options(""); len(probe.sections) != 1 || options.Len() != 1 || options.Get(key) != text && (text != "" || !options.Has(key)) {
			return nil, fmt.Errorf("the option %s cannot be written to an INI file with this name and value", value.Show(e.Key))
		}
		old, _ := had.Delete(key)
		if old == text || old == nil && text == "" && ini.Options(name).Has(key) {
			continue
		}
		ini.set(name, key, text)
		marks := value.Marks(e.Value) &^ value.Quoted
		changes.Set(e.Key, value.NewDict("before", value.MarkAll(old, marks&value.Secret), "after", value.Marked(text, marks)))
	}
	if strict {
		for key := range had.All() {
			changes.Set(key, value.NewDict("before", ini.RemoveOption(name, value.Str(key)), "after", nil))
		}
	}
	return changes, nil
}

func (ini *INI) format(indent, key, text string) string {
	separator := ini.separator
	if separator == strings.TrimSpace(separator) {
		separator = " " + separator + " "
	}
	return indent + key + separator + continueINI(indent, text) + "\n"
}

func continueINI(indent, text string) string {
	return strings.ReplaceAll(text, "\n", "\n"+indent+"    ")
}

func (ini *INI) set(section, key, text string) {
	sections := ini.named(section)
	for _, s := range slices.Backward(sections) {
		for i, line := range slices.Backward(s.lines) {
			if line.key != key {
				continue
			}
			indent := lineIndent(line.text)
			if line.valueAt >= 0 {
				s.lines[i].text = line.text[:line.valueAt] + continueINI(indent, text) + lineEnd(line.text)
			} else {
				s.lines[i] = parseINI(ini.format(indent, key, text), ini.separator).sections[0].lines[0]
			}
			return
		}
	}
	// A new option follows the last one, since comments after that tend to belong to the next section.
	s, at, indent := sections[len(sections)-1], 0, ""
	for i, line := range s.lines {
		if line.key != "" {
			at = i + 1
			indent = lineIndent(line.text)
		} else if at == i && strings.TrimSpace(line.text) != "" && (i == 0 || s.lines[i-1].key == "") {
			at = i + 1
		}
	}
	s.lines = slices.Insert(s.lines, at, parseINI(ini.format(indent, key, text), ini.separator).sections[0].lines[0])
}
