package requisite

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/wire"
)

// planOf reads lines of the form "id.function: arguments", in the module t.
func planOf(lines ...string) (Plan, error) {
	var text strings.Builder
	for _, line := range lines {
		head, args, _ := strings.Cut(line, ":")
		id, fun, _ := strings.Cut(head, ".")
		fmt.Fprintf(&text, "%s: {t.%s: [%s]}\n", id, fun, args)
	}
	data, err := yaml.Parse("a.sls", text.String())
	if err != nil {
		return nil, err
	}
	declarations, err := sls.Declare(data, sls.Origin{SLS: "a", File: "a.sls"})
	if err != nil {
		return nil, err
	}
	chunks, err := sls.Chunks(declarations)
	if err != nil {
		return nil, err
	}
	return Build(chunks, false)
}

// outcome is the result of a step whose function is ok, change or fail.
func outcome(plan Plan, d Decision) *Result {
	switch step := plan[d.Index]; {
	case d.Result != nil:
		return d.Result
	case step.Chunk.Fun == "fail":
		return &Result{Status: Failed}
	case step.Chunk.Fun == "change":
		return &Result{Status: Succeeded, Changes: value.NewDict("x", 1)}
	}
	return &Result{Status: Succeeded}
}

// trace runs a plan. A step is shown with "!" if it failed, "x" if blocked, "-" if skipped and "*" if a watch fired.
func trace(plan Plan) string {
	var words []string
	m := plan.Start()
	for d, ok := m.Next(); ok; d, ok = m.Next() {
		result := outcome(plan, d)
		word := value.Str(plan[d.Index].Chunk.ID.V) + map[Status]string{Failed: "!", Blocked: "x", Skipped: "-"}[result.Status]
		if d.Watched && d.Result == nil {
			word += "*"
		}
		if m.Finish(d.Index, result); plan[d.Index].Reports(result) {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func TestRequisites(t *testing.T) {
	for text, want := range map[string]string{
		"A.ok: require: [C, t: B]; B.ok; C.ok":                             "C B A",
		"A.ok: require_in: [B]; B.ok: order: 1, require: [C]; C.ok":        "C A B",
		"A.ok: require: [t.ok: 'B*']; B1.ok; B2.ok":                        "B1 B2 A",
		"A.ok: require: [sls: a]; B.ok; C.ok":                              "B C A",
		"A.fail; B.ok: require: [A]; C.ok: watch: [B]; D.ok":               "A! Bx Cx D",
		"A.fail; B.ok; C.ok: require_any: [A, B]; D.ok: require_any: [A]":  "A! B C Dx",
		"A.change; B.ok; C.ok: watch: [A, B]; D.ok: watch: [B]":            "A B C* D",
		"A.change; B.fail; C.ok: watch_any: [A, B]":                        "A B! C*",
		"A.change; B.ok; C.ok: onchanges: [B]; D.ok: onchanges: [A, B]":    "A B C- D",
		"A.change; B.ok; C.ok: onchanges: [B], onchanges_any: [A]":         "A B C",
		"A.fail; B.ok; C.ok: onfail: [A, B]; D.ok: onfail_all: [A, B]":     "A! B C D-",
		"A.change; B.ok: prereq: [A]":                                      "B A",
		"A.ok: prereq_in: [B]; B.ok":                                       "B- A",
		"A.change; B.fail: prereq: [A]":                                    "B! Ax",
		"A.change; B.change: prereq: [A]; C.ok: prereq: [B]":               "C B A",
		"A.ok: listen: [B, C]; B.change; C.change; D.ok: listen: [A]":      "A B C D listener_A*",
		"A.ok: listen: [nobody]":                                           "A listener_A!",
		"A.ok: require: [nobody]; B.ok: require: [other: C]; C.ok":         "A! B! C",
		"A.ok: require_in: [nobody], use: [t: nobody], require: [t: null]": "A",
		"A.fail; B.fail: failhard: true; C.ok":                             "A! B!",
		"A.ok: failhard: true, require: [C]; B.fail: use: [A]; C.ok; D.ok": "C A B!",
		"A.ok: failhard: true; B.ok: use: [A]; C.fail: use: [B]; D.ok":     "A B C! D",
		"A.ok: require: [B]; B.ok: watch: [A]":                             "a.sls:1: the requisites form a cycle: 'A' needs 'B' needs 'A'",
		"A.ok; B.ok: require_in: [t: nobody]":                              "a.sls:2: t.ok: require_in names t: nobody, which is not in this run",
		"A.ok: require: [[B]]":                                             `a.sls:1: t.ok: require has ['B'], want an id or "module: id"`,
	} {
		plan, err := planOf(strings.Split(text, "; ")...)
		got := trace(plan)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}

func TestOnlyKeepsWhatAStepNeeds(t *testing.T) {
	plan, err := planOf("A.ok", "B.change", "C.ok", "D.ok: watch: [B]", "E.ok: require: [D]")
	if got := trace(plan.Only(func(s *Step) bool { return s.Chunk.ID.V == "D" })); err != nil || got != "B D*" {
		t.Errorf("got %q and %v", got, err)
	}
}

// Whatever the order in which parallel steps end, and wherever a run is cut off and resumed from its stored plan,
// every step runs once, after its requisites, and with the same result.
func TestResultsDependOnNeitherTimingNorRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for i := range rapid.IntRange(1, 12).Draw(t, "steps") {
			line := fmt.Sprintf("s%d.%s: parallel: %t", i, rapid.SampledFrom([]string{"ok", "change", "fail"}).Draw(t, "function"), rapid.Bool().Draw(t, "parallel"))
			for _, kind := range rapid.SliceOfNDistinct(rapid.SampledFrom(kinds), 0, min(i, 2), rapid.ID).Draw(t, "kinds") {
				line += fmt.Sprintf(", %s: [s%d]", kind, rapid.IntRange(0, i-1).Draw(t, "target"))
			}
			lines = append(lines, line)
		}
		plan, err := planOf(rapid.Permutation(lines).Draw(t, "order")...)
		if err != nil {
			if !strings.Contains(err.Error(), "cycle") || !strings.Contains(strings.Join(lines, ""), "prereq") {
				t.Fatal(err) // only prereq, which points both ways, can close a cycle here
			}
			return
		}
		serial := plan.Start()
		for d, ok := serial.Next(); ok; d, ok = serial.Next() {
			serial.Finish(d.Index, outcome(plan, d))
		}
		var stored Plan
		data, err := wire.Encoding.Marshal(plan)
		if err != nil || wire.Decoding.Unmarshal(data, &stored) != nil {
			t.Fatal("the plan cannot be stored: ", err)
		}
		m := stored.Start()
		var running []Decision
		var ended []int
		for !m.Done() {
			for d, ok := m.Next(); ok; d, ok = m.Next() {
				running = append(running, d)
			}
			if len(running) == 0 {
				t.Fatal("the run is stuck")
			}
			at := rapid.IntRange(0, len(running)-1).Draw(t, "ends")
			d := running[at]
			if slices.Contains(ended, d.Index) {
				t.Fatalf("step %d ran twice", d.Index)
			}
			running, ended = slices.Delete(running, at, at+1), append(ended, d.Index)
			if m.Finish(d.Index, outcome(stored, d)); rapid.Bool().Draw(t, "restart") {
				results := m.Results()
				m, running = stored.Start(), nil
				for _, i := range ended {
					m.Finish(i, results[i])
				}
			}
		}
		for i, result := range m.Results() {
			if result == nil || result.Status != serial.Results()[i].Status {
				t.Fatalf("step %d ended as %v, and in a serial run as %v", i, result, serial.Results()[i])
			}
		}
	})
}

func TestRetry(t *testing.T) {
	for text, want := range map[string]string{
		"null": "{1 true 0s 0s}", "false": "{1 true 0s 0s}", "true": "{2 true 30s 0s}",
		"{attempts: 5, until: false, interval: 0, splay: 2}": "{5 false 0s 2s}", "[attempts: 3]": "{3 true 30s 0s}",
		"{atempts: 3}": `did you mean "attempts"`, "{attempts: -1}": "negative", "often": "want True or a map",
	} {
		r, err := ParseRetry(yaml.Argument(text))
		if got := fmt.Sprint(r, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
	r := Retry{Attempts: 2, Until: true, Interval: time.Second, Splay: 2 * time.Second}
	failed := &Result{Status: Failed}
	if !r.Again(1, failed) || r.Again(2, failed) || r.Again(1, &Result{Status: Succeeded}) || r.Pause(0.5) != 2*time.Second {
		t.Error("the attempts or the pause are wrong")
	}
}
