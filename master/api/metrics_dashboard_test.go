package api_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// expressionsIn returns the value of each key "expr".
func expressionsIn(v any) (found []string) {
	items, _ := value.Items(v)
	if d, ok := v.(*value.Dict); ok {
		if d.Has("expr") {
			return []string{d.Str("expr")}
		}
		for _, inner := range d.All() {
			items = append(items, inner)
		}
	}
	for _, item := range items {
		found = append(found, expressionsIn(item)...)
	}
	return found
}

func TestTheDashboardAndTheAlertsNameMetricsThatExist(t *testing.T) {
	options := fmt.Sprintf(`salt_protocol: True
publish_port: %d
fileserver_backend: [roots, gitfs]
gitfs_remotes: ['file://$TREE/nowhere']
reactor: [{never: [salt://none.sls]}]
sinks: [{name: traces, tag: never, otlp: {url: 'http://127.0.0.1:%d'}}]
`, must(freeport.Reserve()), must(freeport.Reserve()))
	s := startSite(t, options+usualConfig, nil, "none.sls", "", "fine.sls", "fine: test.succeed_without_changes\n")
	admin := s.login("admin")
	s.do(admin, "POST /", "client=runner&fun=state.orch&mods=fine").is(200)
	s.do(admin, "POST /", "client=runner&fun=reactor.pause&arg=never").is(200)
	metrics := s.do(admin, "GET /metrics", "").is(200).text
	selector, matcher := regexp.MustCompile(`\b(natron_\w+)(\{[^}]*\})?`), regexp.MustCompile(`(\w+)[=!]`)
	for name, content := range map[string]any{
		"dashboard": must(value.ParseJSON(must(os.ReadFile("../../docs/monitoring/grafana-dashboard.json")))),
		"alerts":    must(yaml.Parse("alerts", string(must(os.ReadFile("../../docs/monitoring/prometheus-alerts.yml"))))),
	} {
		selectors := selector.FindAllStringSubmatch(strings.Join(expressionsIn(content), "\n"), -1)
		if len(selectors) < 15 {
			t.Errorf("only %d metrics were found in the %s", len(selectors), name)
		}
		for _, selected := range selectors {
			sample := regexp.MustCompile(`(?m)^` + selected[1] + `[{ ].*`).FindString(metrics)
			if sample == "" {
				t.Errorf("%s: there is no metric %s", name, selected[1])
			}
			for _, label := range matcher.FindAllStringSubmatch(selected[2], -1) {
				if label[1] != "job" && !strings.Contains(sample, label[1]+`="`) {
					t.Errorf("%s: %s has no label %s", name, selected[1], label[1])
				}
			}
		}
	}
}

func TestARunIsTimedFromItsStartUnderAnEarlierLeader(t *testing.T) {
	s := startSite(t, usualConfig, nil, "gated.sls", "gate:\n  natron.approval: []\n")
	admin, before := s.login("admin"), time.Now()
	jid := s.do(admin, "POST /", "client=runner_async&fun=state.orch&mods=gated").is(200).str("return:0:jid")
	call(s, wire.Follow, wire.Cursor{Tag: "natron/orch/*/waiting"})
	waiting := time.Now()
	s.stopMaster()
	s.startMaster()
	least := time.Since(waiting).Seconds()
	s.do(admin, "POST /runs/"+jid+"/approve", "").is(200)
	var sum []string
	s.eventually("the run's duration", func() bool {
		sum = regexp.MustCompile(`natron_run_duration_seconds_sum\{sls="gated",status="succeeded"\} (.*)`).FindStringSubmatch(s.do(admin, "GET /metrics", "").text)
		return sum != nil
	})
	if got, most := must(strconv.ParseFloat(sum[1], 64)), time.Since(before).Seconds(); got < least || got > most {
		t.Errorf("the run took %v s, want from %v to %v", got, least, most)
	}
}
