package cli

import (
	"fmt"
	"strings"

	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// findings are what a check of rules or of orchestrations has found, each once.
type findings struct {
	rows  []any
	known map[string]bool
}

// add takes an error, a warning or a note.
func (f *findings) add(level string, err error) {
	if f.known[err.Error()] {
		return
	}
	if f.known == nil {
		f.known = map[string]bool{}
	}
	f.known[err.Error()] = true
	file, line := source.Place(err)
	f.rows = append(f.rows, value.NewDict("level", level, "file", file, "line", line, "message", err.Error()))
}

// print ends the list with what was checked, and exits with 1 on an error, or if strict on a warning.
func (f *findings) print(p *output.Printer, checked string, strict bool) error {
	rows, code := value.NewList(f.rows...), 0
	var text strings.Builder
	for _, row := range trialRows(rows) {
		level := row.Str("level")
		fmt.Fprintf(&text, "%s: %s\n", level, row.Str("message"))
		if level == "error" || level == "warning" && strict {
			code = 1
		}
	}
	fmt.Fprintf(&text, "%s. Findings: %d.\n", checked, len(f.rows))
	return printRuleReport(p, rows, text.String(), code)
}
