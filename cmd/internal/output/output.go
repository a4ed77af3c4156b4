// Package output prints results in the formats that Salt's --out names.
package output

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// Printer prints results.
type Printer struct {
	Out io.Writer
	// Format is the name of a format. Empty means the one that suits the result.
	Format string
	Color  bool
	// Indent is that of JSON. A negative one puts JSON on one line, and YAML in brackets.
	Indent int
	// States is set if the results are those of state runs, so that a list of messages means one that did not compile.
	States bool
	// StateOptions is called when states are printed. Nil means the defaults.
	StateOptions func() (StateOptions, error)
}

var formats = map[string]func(p *Printer, v any) (string, error){
	"nested":    nested,
	"highstate": highstate,
	"json": func(p *Printer, v any) (string, error) {
		return value.JSON{Indent: max(p.Indent, 0)}.Format(v) + "\n", nil
	},
	"yaml": func(p *Printer, v any) (string, error) {
		return yaml.Style{SortKeys: true, Flow: p.Indent < 0}.Format(v)
	},
	"pprint": func(_ *Printer, v any) (string, error) {
		printed, err := jinja.Filter(context.Background(), "pprint", v)
		return value.Str(printed) + "\n", err
	},
	"txt":                 text,
	"text":                text,
	"raw":                 func(_ *Printer, v any) (string, error) { return value.Repr(v) + "\n", nil },
	"newline_values_only": valuesOnly,
	"quiet":               func(*Printer, any) (string, error) { return "", nil },
}

// Check refuses an unknown format, so that a command can do so before it acts.
func (p *Printer) Check() error {
	if names := slices.Sorted(maps.Keys(formats)); p.Format != "" && formats[p.Format] == nil {
		return fmt.Errorf("there is no output format %q%s (there are %s)", p.Format, source.Suggest(p.Format, names), strings.Join(names, ", "))
	}
	return nil
}

// Print writes one document.
func (p *Printer) Print(v any) error {
	format := formats[p.Format]
	if format == nil && (p.States || holdsStates(v)) {
		format = highstate
	} else if format == nil {
		format = nested
	}
	document, err := format(p, v)
	if err == nil {
		_, err = io.WriteString(p.Out, document)
	}
	return err
}

// Printable replaces the control characters by which text from a minion could take over a terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' && r != '\n' {
			return '?'
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

func lines(v any) []string {
	s := strings.TrimSuffix(Printable(value.Str(v)), "\n")
	if s == "" {
		return nil
	}
	return strings.Split(s, "\n")
}

func text(_ *Printer, v any) (string, error) {
	byMinion, ok := v.(*value.Dict)
	if !ok {
		return Printable(value.Str(v)) + "\n", nil
	}
	var b strings.Builder
	for key, result := range byMinion.All() {
		for _, line := range lines(result) {
			fmt.Fprintf(&b, "%s: %s\n", Printable(value.Str(key)), line)
		}
	}
	return b.String(), nil
}

func valuesOnly(_ *Printer, v any) (string, error) {
	byMinion, ok := v.(*value.Dict)
	if !ok {
		byMinion = value.NewDict("", v)
	}
	var b strings.Builder
	for _, result := range byMinion.All() {
		items, isList := value.Items(result)
		if !isList {
			items = []any{result}
		}
		for _, item := range items {
			b.WriteString(Printable(value.Str(item)) + "\n")
		}
	}
	return b.String(), nil
}
