package states_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestHTTPQuery(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if requests.Add(1) < 4 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"saw": "%s %s %s %s"}`, r.Method, r.URL.RawQuery, r.Header.Get("X"), body)
	}))
	defer server.Close()
	m := statetest.New(t)
	name := "name: '" + server.URL + "', "
	if r := m.Try("http.query", m.Args(name+"status: 200"), true); r.Status != requisite.WouldChange || requests.Load() != 0 {
		t.Errorf("a dry run is %s after %d requests", r.Status, requests.Load())
	}
	m.Fails("http.query", name+"status: 200", "is 503")
	for _, c := range [][2]string{
		{"http.wait_for_successful_query", "status: 200, request_interval: 1ms"},
		{"http.query", "status: [201, 200], status_type: list, match: 'G.T', match_type: pcre"},
		{"http.query", "status: '2..', status_type: pcre"},
	} {
		if r := m.Apply(c[0], name+c[1]); r.Failed() || r.Changed() {
			t.Errorf("%s: %v", c, r.Comment.V)
		}
	}
	m.Fails("http.wait_for_successful_query", name+"match: 'G.T', wait_for: 1ms", "does not have")
	m.Fails("http.query", name+"method: GET", "give match or status")
	got := m.Call("http.query", "url: '"+server.URL+"', method: post, params: {a: b c}, header_dict: {X: y}, data: {k: 1}, decode: true, status: true")
	sameText(t, "the result", got.Result, `{'body': '{"saw": "POST a=b+c y k=1"}', 'status': 200, 'dict': {'saw': 'POST a=b+c y k=1'}}`)
}

func TestHTTPFunctionWaits(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) < 3 || r.URL.Path == "/down" {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprint(w, "saw ", r.Header.Get("X"))
	}))
	defer server.Close()
	m := statetest.New(t)
	for _, c := range []struct {
		path, wait, want string
		code             int
	}{
		{"/", "1h", "{'body': 'saw **********'}", 0},
		{"/down", "1ms", "{'body': 'saw **********', 'status': 502, 'error': 'HTTP 502: Bad Gateway'}", 1},
	} {
		header := value.NewList(value.Concat("X: ", value.Marked("sesame", value.Secret)))
		args := fn.Call(server.URL+c.path, c.wait).With("request_interval", "1ms", "header_list", header)
		got := fn.Conclude(m.Env.Call(t.Context(), "http.wait_for_successful_query", args))
		sameText(t, c.path, value.Mask(got.Result), c.want)
		if got.Code != c.code {
			t.Errorf("%s: the code is %d", c.path, got.Code)
		}
	}
}
