package api_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestConnectionsAndMetricsShowASink(t *testing.T) {
	var status atomic.Int64
	status.Store(http.StatusInternalServerError)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	t.Cleanup(receiver.Close)
	s := startSite(t, usualConfig+"sinks: [{name: chat, tag: salt/netapi/*, http: {url: '"+receiver.URL+"'}}]\n", nil)
	admin := s.login("admin")
	await := func(part string) {
		s.eventually(part, func() bool { return strings.Contains(s.do(admin, "GET /connections", "").is(200).text, part) })
	}
	const labels = `{kind="sink",name="chat",driver="http"} `
	s.do(admin, "POST /hook/x", "a=1").is(200)
	await(`"state": "down"`)
	s.do(admin, "GET /metrics", "").is(200, "natron_connection_up"+labels+"0\n", "natron_connection_lag_seconds"+labels)
	status.Store(http.StatusOK)
	await(`"state": "up"`)
	s.do(admin, "GET /metrics", "").is(200, "natron_connection_up"+labels+"1\n", "natron_connection_events_total"+labels+"1\n")
}
