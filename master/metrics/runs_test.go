package metrics

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/ledger/record"
)

func TestTheLabelsOfRunsAreLimitedAndStayText(t *testing.T) {
	p := New(t.TempDir())
	p.countRun(&record.Run{Mods: []string{"a\"} 1\nnatron_leader 0\\\xff", "b"}}, record.RunSucceeded, 2)
	p.countRun(&record.Run{Mods: []string{"x" + strings.Repeat("é", 1000)}}, record.Cancelled, 1e6)
	for i := range 1000 {
		p.countRun(&record.Run{Mods: []string{fmt.Sprint("missing", i)}, Refusal: []string{"no such SLS"}}, record.RunFailed, 0)
	}
	for i := range 1000 {
		p.countRun(&record.Run{Mods: []string{fmt.Sprint("real", i)}}, record.RunSucceeded, 1)
	}
	var e exposition
	p.describeRuns(&e)
	text := string(e.text)
	const odd = `{sls="a\"} 1\nnatron_leader 0\\,b",status=`
	for _, want := range []string{
		`_bucket` + odd + `"succeeded",le="1"} 0`, `_bucket` + odd + `"succeeded",le="5"} 1`, `_sum` + odd + `"succeeded"} 2`, `_count` + odd + `"failed"} 0`,
		`_bucket{sls="x` + strings.Repeat("é", 59) + `",status="cancelled",le="+Inf"} 1`,
		`_count{sls="real0",status="succeeded"} 1`, `_count{sls="(other)",status="failed"} 902`, `_count{sls="(other)",status="succeeded"} 901`,
	} {
		if !strings.Contains(text, "\nnatron_run_duration_seconds"+want+"\n") {
			t.Errorf("there is no line with %s", want)
		}
	}
	if labels := strings.Count(text, "_count{") / len(endStatuses); labels != maxSLSLabels || !utf8.ValidString(text) {
		t.Errorf("there are %d labels, or the text is no UTF-8", labels)
	}
}
