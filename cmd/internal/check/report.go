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
	// Supplied is what would be findings without the option salt_modules.
	Supplied []Finding
	// Salt is the version of the installation that was read, or "".
	Salt string
	// Files counts those that were read.
	Files int
	// orchestrations has the path of each file with a step in it.
	orchestrations map[string]bool
}

// Count returns the number of findings of a level.
func (r *Report) Count(level Level) int {
	return r.count(func(f Finding) bool { return f.Level == level })
}

func (r *Report) count(wanted func(Finding) bool) (n int) {
	for _, f := range r.Findings {
		if wanted(f) {
			n++
		}
	}
	return n
}

func (r *Report) errorsInSalt() int {
	return r.count(func(f Finding) bool { return f.Level == Error && f.InSalt })
}

// writeSalt says what Salt supplies, and what it would.
func (r *Report) writeSalt(b *strings.Builder) {
	if len(r.Supplied) > 0 {
		fmt.Fprintf(b, "Supplied by Salt %s: %d. They need salt_modules where they run, and what their modules need; --out json lists them.\n\n",
			r.Salt, len(r.Supplied))
	}
	n := r.errorsInSalt()
	switch {
	case n > 0 && r.Salt == "":
		fmt.Fprintf(b, "Errors that Salt's modules would probably supply, marked %s: %d. Set salt_modules to a Python that can import Salt;\n"+
			"natron check --salt-modules /opt/saltstack/salt/bin/python3 shows what is left then.\n\n", saltMark, n)
	case n > 0:
		fmt.Fprintf(b, "Errors that Salt %s would supply, marked %s: %d. Set salt_modules on both the master and the minions.\n\n", r.Salt, saltMark, n)
	}
}

const saltMark = "(in Salt)"

func (f Finding) String() string {
	line := fmt.Sprintf("%s: %s: %s", f.Place, f.Level, f.Message)
	if f.InSalt {
		return line + " " + saltMark
	}
	return line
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
				fmt.Fprintln(&b, f)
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
	r.writeSalt(&b)
	if n := r.count(func(f Finding) bool { return f.Level == Error && f.OnMinions }); n > 0 {
		fmt.Fprintf(&b, "Errors on the minions' side: %d. Salt's own minions can stay; natron check --salt-minions judges only the master.\n\n", n)
	}
	fmt.Fprintf(&b, "Files read: %d. Errors: %d. Ignored: %d. Not judged: %d. Warnings: %d.\n", r.Files, r.Count(Error), r.Count(Ignored), r.Count(Unjudged), r.Count(Warning))
	return b.String()
}

// Data returns the report for programs.
func (r *Report) Data() *value.Dict {
	findings, supplied := value.NewList(), value.NewList()
	for _, f := range r.Findings {
		findings.Items = append(findings.Items, value.NewDict("level", string(f.Level), "file", f.File, "line", f.Line,
			"kind", f.Kind, "name", f.Name, "message", f.Message, "in_salt", f.InSalt))
	}
	for _, f := range r.Supplied {
		supplied.Items = append(supplied.Items, value.NewDict("file", f.File, "line", f.Line, "kind", f.Kind, "name", f.Name))
	}
	totals := value.NewDict("files", r.Files)
	for _, level := range []Level{Error, Warning, Ignored, Unjudged} {
		totals.Set(string(level), int64(r.Count(level)))
	}
	totals.Set("in_salt", int64(r.errorsInSalt()))
	totals.Set("supplied", int64(len(r.Supplied)))
	return value.NewDict("findings", findings, "supplied", supplied, "totals", totals)
}
