package vault

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

func dict(text string) *value.Dict { return yaml.Argument(text).(*value.Dict) }

func client(format string, args ...any) *Client {
	return New(value.NewDict("vault", dict(fmt.Sprintf(format, args...))), func(_ context.Context, address string) (any, error) {
		return strings.TrimPrefix(address, "sdb://echo/"), nil
	})
}

// gets checks a value, or a part of the error.
func gets(t *testing.T, c *Client, address, want string) {
	t.Helper()
	v, err := c.Get(t.Context(), address)
	if part, fails := strings.CutPrefix(want, "error: "); fails && err != nil && strings.Contains(err.Error(), part) {
		return
	}
	if err != nil || value.Repr(v) != want {
		t.Errorf("%s: got %s, %v; want %s", address, value.Repr(v), err, want)
	}
}

func TestAnEmptySegmentDoesNotNameTheParent(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was asked for", r.URL) }))
	defer server.Close()
	c := client("{url: '%s', auth: {token: t}}", server.URL)
	for _, address := range []string{"secret/roles/?word", "secret/roles//word", "secret/roles/:word", ":word"} {
		gets(t, c, address, `error: has the segment ""`)
	}
}

func TestOptions(t *testing.T) {
	t.Setenv("VAULT_ADDR", "https://vault.invalid")
	t.Setenv("VAULT_TOKEN", "hunter2")
	const good = "url: 'https://vault.invalid', auth: {token: hunter2}"
	for block, want := range map[string]string{
		good + ", verify: False, namespace: a, config_location: local":                                          "",
		"server: {url: 'sdb://e/U'}, auth: {method: approle, role_id: r, approle_mount: m}, cache: {config: 1}": "",
		"auth: {token: hunter2}":                            "url is missing",
		"url: 'https://vault.invalid'":                      "token is missing",
		"url: 'vault:8200', auth: {token: hunter2}":         "want an address",
		"url: 'https://a:hunter2@b', auth: {token: t}":      "want an address",
		"url: 'https://v', auth: {method: approle}":         "role_id is missing",
		"url: 'https://v', auth: {method: wrapped_token}":   "wrapped_token",
		"url: 'https://v', auth: {token: hunter2, uses: 3}": `lacks the argument "uses"`,
		good + ", policies: [a]":                            `lacks the argument "policies"`,
		good + ", issue: {type: approle}":                   `lacks the argument "issue"`,
		good + ", config_location: master":                  "config_location",
		good + ", verfy: False":                             "verfy",
		good + ", verify: 3":                                "verify",
	} {
		err := Check(value.NewDict("vault", dict("{"+block+"}")))
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s: got %v, want %q", block, err, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	pillar := dict("{roles: [web, db], site: {rack: 7}, up: '..', deep: a/b, empty: ''}")
	pillar.Set("told", value.Marked("db", value.Event))
	for _, c := range [][3]string{
		{"/s/{minion}/x", "a?b#%2f", "[s/a?b#%2f/x]"},
		{"s/{pillar[roles]}/{pillar[site][rack]}", "m", "[s/web/7 s/db/7]"},
		{"s/{pillar[roles][1]}", "m", "[s/db]"},
		{"s/{pillar[none][x]}", "m", "[]"},
		{"s/{minion}", "../root", "not one segment"},
		{"s/{minion}/x", "..", "not one segment"},
		{"s/{pillar[up]}/x", "m", "not one segment"},
		{"s/{pillar[deep]}", "m", "not one segment"},
		{"s/{pillar[empty]}", "m", "not one segment"},
		{"s/{pillar[site]}", "m", "not one segment"},
		{"s/{pillar[told]}", "m", "event text"},
		{"s/{grains[role]}", "m", "want {minion}"},
		{"s/{minion", "m", "braces"},
		{"s/../x", "m", `segment ".."`},
	} {
		p, err := ParsePattern(c[0])
		var paths []string
		if err == nil {
			paths, err = p.expand(c[1], pillar)
		}
		if got := fmt.Sprint(paths, err); !strings.Contains(got, c[2]) || (err == nil) != (c[2][0] == '[') {
			t.Errorf("%s for %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestOnlyVaultSaysThatASecretIsMissing(t *testing.T) {
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Vault-Namespace") != "team" || r.Header.Get("X-Vault-Token") != "t":
			w.WriteHeader(http.StatusBadRequest)
		case !strings.HasPrefix(r.URL.Path, "/v1/kv/"):
			fmt.Fprint(w, `{"data": {"type": "kv", "path": "kv/"}}`)
		case r.URL.Path == "/v1/kv/page":
			fmt.Fprint(w, "<html>")
		case r.URL.Path == "/v1/kv/moved":
			http.Redirect(w, r, "/v1/kv/other", http.StatusTemporaryRedirect)
		case r.URL.Path == "/v1/kv/gone":
			http.Error(w, `{"errors": []}`, http.StatusNotFound)
		default:
			http.NotFound(w, r)
		}
	})
	standby := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, url+r.URL.Path, http.StatusTemporaryRedirect)
	})
	c := client("{server: {url: '%s', namespace: team}, auth: {token: 'sdb://echo/t'}}", standby)
	gets(t, c, "kv/gone?k", "None")
	gets(t, c, "kv/proxy?k", "error: 404 Not Found, and not as Vault does")
	gets(t, c, "kv/page?k", "error: 200 OK, and not as Vault does")
	gets(t, c, "kv/moved?k", "error: is not followed")
	gets(t, c, "kv/a/../b?k", `error: segment ".."`)
	gets(t, c, "kv", "error: names no key")
	gets(t, nil, "kv/a/k", "error: no vault block")
}

func TestARefusedSignInIsNotRepeatedByEachCaller(t *testing.T) {
	var logins atomic.Int64
	c := client("{url: '%s', auth: {method: approle, role_id: r}}", serve(t, func(w http.ResponseWriter, _ *http.Request) {
		logins.Add(1)
		http.Error(w, `{"errors": ["invalid role or secret ID"]}`, http.StatusBadRequest)
	}))
	began := time.Now()
	for range 20 {
		gets(t, c, "kv/a?k", "error: invalid role")
	}
	if n := logins.Load(); n > 1+int64(time.Since(began)/signInPause) {
		t.Errorf("%d sign-ins", n)
	}
}
