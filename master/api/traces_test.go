package api_test

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// collector keeps the spans that are sent to each path, by their ids.
type collector struct {
	*httptest.Server
	mu    sync.Mutex
	spans map[string]map[string]*tracepb.Span
	// failing alternates: the path /flaky takes one span at a time, and fails before each.
	failing bool
}

func startCollector(t *testing.T) *collector {
	c := &collector{spans: map[string]map[string]*tracepb.Span{}}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil { // the master has stopped, and sends these again
			return
		}
		var request tracepb.TracesData // it has the fields of ExportTraceServiceRequest, whose package needs gRPC
		if err := proto.Unmarshal(body, &request); err != nil || strings.Contains(string(body), "hush-hush") {
			t.Errorf("the request has a secret, or cannot be read: %v", err)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.spans[r.URL.Path] == nil {
			c.spans[r.URL.Path] = map[string]*tracepb.Span{}
		}
		spans := request.ResourceSpans[0].ScopeSpans[0].Spans
		if r.URL.Path == "/flaky" {
			if len(spans) > 1 {
				w.WriteHeader(http.StatusRequestEntityTooLarge)
				return
			}
			c.failing = !c.failing
			if c.failing {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
		}
		for _, span := range spans {
			if earlier := c.spans[r.URL.Path][string(span.SpanId)]; earlier != nil && !proto.Equal(earlier, span) {
				t.Errorf("two spans have one id: %v and %v", earlier, span)
			}
			c.spans[r.URL.Path][string(span.SpanId)] = span
		}
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *collector) at(path string) map[string]*tracepb.Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.spans[path])
}

// outline draws the spans below a parent, and marks those that have failed with "!".
func outline(spans map[string]*tracepb.Span, parent, indent string) string {
	var children []string
	for id, span := range spans {
		if string(span.ParentSpanId) == parent {
			mark := ""
			if span.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR {
				mark = " !"
			}
			children = append(children, indent+span.Name+mark+"\n"+outline(spans, id, indent+"  "))
		}
	}
	slices.Sort(children)
	return strings.Join(children, "")
}

func TestAChainOfCausesIsExportedAsATrace(t *testing.T) {
	c := startCollector(t)
	s := startSite(t, usualConfig+`  webhook_secret: {other: hush-hush}
reactor:
  - salt/netapi/hook/deploy: [salt://react.sls]
  - 'natron/orch/*/end': [salt://broken.sls]
sinks:
  - {name: live, tag: 'salt/netapi/hook/*', when: data.post.traced, otlp: {url: '`+c.URL+`'}}
`, []string{"web1"},
		"react.sls", "go:\n  runner.state.orch:\n    - mods: release\n", "broken.sls", "{{ 1 // 0 }}\n",
		"release.sls", `{% set key = opts.rest_cherrypy.webhook_secret.other %}
gate:
  natron.approval: []
each:
  salt.function: [name: test.ping, tgt: web1, for_each: [a], require: [gate]]
fail {{ key }}:
  salt.function: [name: test.exception, tgt: web1, arg: ['{{ key }}'], require: [gate]]
`)
	const trace, caller = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	admin := s.login("admin")
	s.do(admin, "POST /hook/other2", `{"traced": false}`).is(200)
	s.do(admin, "POST /hook/deploy", `{"traced": true, "text": "hush-hush"}`, "traceparent", "00-"+trace+"-"+caller+"-01").is(200)
	jid := s.do(admin, "GET /events?after=0&tag=natron/orch/*/waiting", "").is(200).events()()["data"]
	_, jid, _ = strings.Cut(jid, "natron/orch/")
	s.eventually("the rule's span", func() bool { return len(c.at("/v1/traces")) >= 2 })
	s.stopMaster()
	s.startMaster()
	s.do(admin, "POST /runs/"+jid[:20]+"/approve", "").is(200)

	const want = `event salt/netapi/hook/deploy
  rule salt/netapi/hook/deploy
    job runner.state.orch !
      return !
      run release !
        event salt/run/*/args
        event salt/run/*/args
        rule natron/orch/*/end !
          event natron/reaction/*/failed !
        step each
          step each
            job test.ping
              return web1
        step fail ********** !
          job test.exception !
            return web1 !
        step gate
`
	root := string(must(hex.DecodeString(caller)))
	s.eventually("all spans", func() bool { return len(c.at("/v1/traces")) >= strings.Count(want, "\n") })
	spans := c.at("/v1/traces")
	if got := outline(spans, root, ""); got != want {
		t.Fatalf("the trace is\n%swant\n%s", got, want)
	}
	for _, span := range spans {
		began := cmp.Or(spans[string(span.ParentSpanId)], span).StartTimeUnixNano
		lasts := strings.HasPrefix(span.Name, "run ") || strings.HasPrefix(span.Name, "job ") || span.Name == "step gate"
		if hex.EncodeToString(span.TraceId) != trace || span.StartTimeUnixNano < began || span.EndTimeUnixNano < span.StartTimeUnixNano ||
			lasts && span.EndTimeUnixNano == span.StartTimeUnixNano {
			t.Errorf("the trace or the times are wrong in %v", span)
		}
	}

	// The same spans come from a sink that reads it all in one go and takes every chain, and from one that is opened anew for each.
	s.stopMaster()
	s.write("api.conf", string(must(os.ReadFile(filepath.Join(s.tree, "api.conf"))))+fmt.Sprintf(`
  - {name: late, start: oldest, otlp: {url: '%s/late'}}
  - {name: flaky, start: oldest, tag: '*/deploy', otlp: {url: '%[1]s/flaky'}}
`, c.URL))
	s.startMaster()
	for _, path := range []string{"/late", "/flaky"} {
		for id, span := range spans {
			s.eventually(span.Name+" at "+path, func() bool { return c.at(path)[id] != nil })
			if again := c.at(path)[id]; !proto.Equal(span, again) {
				t.Errorf("%s got %v, want %v", path, again, span)
			}
		}
	}
	if others := outline(c.at("/late"), "", ""); !strings.Contains(others, "event salt/netapi/hook/other2\n") {
		t.Errorf("the other traces are\n%s", others)
	}
}
