package metrics

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// exposition writes Prometheus' text format. Prometheus' own client is not used, because every command would pay for
// its initialisation.
type exposition struct {
	text []byte
	// name is that of the family being written.
	name string
}

func (e *exposition) family(name, kind, help string) {
	e.name = name
	e.text = fmt.Appendf(e.text, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func (e *exposition) sample(suffix string, v float64) {
	e.text = fmt.Appendf(e.text, "%s%s %s\n", e.name, suffix, strconv.FormatFloat(v, 'f', -1, 64))
}

func (e *exposition) labelled(suffix, label, text string, v float64) {
	e.sample(suffix+"{"+labelPair(label, text)+"}", v)
}

func labelPair(label, text string) string {
	return label + `="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(strings.ToValidUTF8(text, "\uFFFD")) + `"`
}

func (e *exposition) gauge(name, help string, v float64) {
	e.family(name, "gauge", help)
	e.sample("", v)
}

func (e *exposition) counter(name, help string, count int) {
	e.family(name, "counter", help)
	e.sample("", float64(count))
}

func (e *exposition) counts(name, kind, help, label string, counts map[string]int) {
	e.family(name, kind, help)
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		e.labelled("", label, key, float64(counts[key]))
	}
}

func (e *exposition) histogram(name, help string, bounds []float64, counts []int, sum float64) {
	e.family(name, "histogram", help)
	e.buckets("", bounds, counts, sum)
}

// buckets writes one histogram of a family. It takes the count of each bucket by itself, and one more for what is beyond
// the last bound.
func (e *exposition) buckets(labels string, bounds []float64, counts []int, sum float64) {
	braced := ""
	if labels != "" {
		braced = "{" + labels + "}"
		labels += ","
	}
	total := 0.0
	for i, count := range counts {
		bound := "+Inf"
		total += float64(count)
		if i < len(bounds) {
			bound = strconv.FormatFloat(bounds[i], 'f', -1, 64)
		}
		e.sample("_bucket{"+labels+`le="`+bound+`"}`, total)
	}
	e.sample("_sum"+braced, sum)
	e.sample("_count"+braced, total)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
