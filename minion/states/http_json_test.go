package states_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

func TestHTTPQuerySendsJSON(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s|%s", r.Header.Get("Content-Type"), body)
	}))
	defer server.Close()
	m := statetest.New(t)
	for args, want := range map[string]string{
		`json: {text: 'a "b"', n: [1, null, true]}`: `application/json|{"text": "a \"b\"", "n": [1, null, true]}`,
		`json: {}`:    `application/json|{}`,
		`json: false`: `application/json|false`,
		`json: [1], header_dict: {content-type: application/x-mine}`:                   `application/x-mine|[1]`,
		`data: {k: 1}, header_dict: {content-type: 'Application/JSON; charset=utf-8'}`: `Application/JSON; charset=utf-8|{"k": 1}`,
		`data: [a], header_list: ['Content-Type: application/merge-patch+json']`:       `application/merge-patch+json|["a"]`,
		`data: '{"k":1}', header_dict: {Content-Type: application/json}`:               `application/json|{"k":1}`,
		`data: {k: 1}`: `application/x-www-form-urlencoded|k=1`,
	} {
		result, _ := m.Call("http.query", "url: '"+server.URL+"', method: POST, "+args).Result.(*value.Dict)
		if got := result.Str("body"); got != want {
			t.Errorf("%s sent %s, want %s", args, got, want)
		}
	}
	name := "name: '" + server.URL + "', method: POST, "
	if r := m.Apply("http.query", name+`json: {k: 1}, match: 'json|{"k": 1}'`); r.Failed() {
		t.Error(r.Comment.V)
	}
	m.Fails("http.query", name+"json: {}, data: x, status: 200", "not both")
}
