package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Report is the outcome of a check.
type Report struct {
	// Findings are in the order of their files and lines.
	Findings []Finding
	// Files counts those that were read.
	Files int
}

// Count returns the number of findings of a level.
func (r *Report) Count(level Level) (n int) {
	for _, f := range r.Findings {
		if f.Level == level {
			n++
		}
	}
	return n
}

// minionErrors returns the number of errors that do not matter with Salt's own minions.
func (r *Report) minionErrors() (n int) {
	for _, f := range r.Findings {
		if f.Level == Error && f.OnMinions {
			n++
		}
	}
	return n
}

type tally struct {
	Subject
	count int
}

// ranking returns what the errors are about, the most frequent first.
func (r *Report) ranking() (ranked []tally) {
	counts := map[Subject]int{}
	for _, f := range r.Findings {
		if f.Level == Error && f.Name != "" {
			counts[f.Subject]++
		}
	}
	for subject, count := range counts {
		ranked = append(ranked, tally{subject, count})
	}
	slices.SortFunc(ranked, func(a, b tally) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return ranked
}

// Text returns the report for people. The errors come last, where a terminal still shows them.
func (r *Report) Text() string {
	var b strings.Builder
	for _, level := range []Level{Ignored, Unjudged, Warning, Error} {
		for _, f := range r.Findings {
			if f.Level == level {
				fmt.Fprintf(&b, "%s: %s: %s\n", f.Place, f.Level, f.Message)
			}
		}
		if r.Count(level) > 0 {
			b.WriteString("\n")
		}
	}
	if ranked := r.ranking(); len(ranked) > 0 && ranked[0].count > 1 {
		b.WriteString("Most frequent errors:\n")
		for _, t := range ranked[:min(len(ranked), 10)] {
			fmt.Fprintf(&b, "%6d  %s %s\n", t.count, t.Kind, t.Name)
		}
		b.WriteString("\n")
	}
	if n := r.minionErrors(); n > 0 {
		fmt.Fprintf(&b, "Errors on the minions' side: %d. Salt's own minions can stay; natron check --salt-minions judges only the master.\n\n", n)
	}
	fmt.Fprintf(&b, "Files read: %d. Errors: %d. Ignored: %d. Not judged: %d. Warnings: %d.\n", r.Files, r.Count(Error), r.Count(Ignored), r.Count(Unjudged), r.Count(Warning))
	return b.String()
}

// Data returns the report for programs.
func (r *Report) Data() *value.Dict {
	findings := value.NewList()
	for _, f := range r.Findings {
		findings.Items = append(findings.Items,
			value.NewDict("level", string(f.Level), "file", f.File, "line", f.Line, "kind", f.Kind, "name", f.Name, "message", f.Message))
	}
	totals := value.NewDict("files", r.Files)
	for _, level := range []Level{Error, Warning, Ignored, Unjudged} {
		totals.Set(string(level), int64(r.Count(level)))
	}
	return value.NewDict("findings", findings, "totals", totals)
}
