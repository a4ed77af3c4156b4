//go:build integration

package vault

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/vault/vaulttest"
	"github.com/natronhq/natron/internal/lang/value"
)

type site struct{ *vaulttest.Server }

func startSite(t *testing.T) site {
	s := site{vaulttest.Start(t)}
	s.Do("POST", "sys/mounts/old/kv", `{"type": "kv"}`)
	s.Do("POST", "sys/auth/approle", `{"type": "approle"}`)
	s.Do("POST", "old/kv/app", `{"word": "one"}`)
	s.Do("POST", "secret/data/app", `{"data": {"word": "two", "a:b": "x", "deep": {"list": ["y", 7]}}}`)
	s.Do("POST", "secret/data/chat", `{"data": {"url": "https://chat.invalid"}}`)
	s.Do("PUT", "sys/policies/acl/narrow", `{"policy": "path \"secret/data/app\" {capabilities=[\"read\"]}\npath \"secret/data/unset\" {capabilities=[\"read\"]}\npath \"old/kv/app\" {capabilities=[\"read\"]}"}`)
	return s
}

func (s site) withToken(token string) *Client {
	return client("{url: '%s', verify: '%s', auth: {token: '%s'}}", s.URL, s.CA, token)
}

func (s site) newToken(options string) string {
	return s.Do("POST", "auth/token/create", `{"policies": ["narrow"], `+options+`}`).Dict("auth").Str("client_token")
}

func (s site) withRole(name, options string) *Client {
	path := "auth/approle/role/" + name
	s.Do("POST", path, `{"token_policies": ["narrow"], `+options+`}`)
	return client("{server: {url: '%s', verify: '%s'}, auth: {method: approle, role_id: '%s', secret_id: '%s'}}", s.URL, s.CA,
		s.Do("GET", path+"/role-id", "").Dict("data").Str("role_id"), s.Do("POST", path+"/secret-id", "{}").Dict("data").Str("secret_id"))
}

func TestVault(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	for name, test := range map[string]func(*testing.T){
		"addresses": s.addresses, "narrow token": s.narrowToken, "TLS": s.verifies, "writing": s.writes, "upgrade": s.upgrades,
		"ids": s.ids, "AppRole": s.appRole, "renewal": s.renews,
	} {
		t.Run(name, test)
	}
	c := s.withToken(vaulttest.RootToken)
	gets(t, c, "secret/app/word", "'two'")
	s.Do("PUT", "sys/seal", "")
	gets(t, c, "secret/app/word", "error: sealed")
	gets(t, s.withToken(vaulttest.RootToken), "secret/none/word", "error: sealed")
}

func (s site) addresses(t *testing.T) {
	c := s.withToken(vaulttest.RootToken)
	s.Do("POST", "secret/data/deleted", `{"data": {"word": "x"}}`)
	s.Do("DELETE", "secret/data/deleted", "")
	for address, want := range map[string]string{
		"secret/app/word": "'two'", "secret/app?word": "'two'", "secret/app:word": "'two'", "secret/data/app/word": "'two'",
		"old/kv/app/word": "'one'", "old/kv/app": "{'word': 'one'}", "chat:url": "'https://chat.invalid'", "secret/app/a:b": "'x'",
		"secret/app/none": "None", "secret/none/word": "None", "old/kv/none/word": "None", "secret/deleted/word": "None",
		"typo/app/word": "error: no store is mounted", "auth/token/lookup-self/id": "error: only key-value stores",
	} {
		gets(t, c, address, want)
	}
	if v, _ := c.Get(t.Context(), "secret/app/deep"); value.Show(v) != "{'list': ['**********', 7]}" {
		t.Errorf("shown as %s", value.Show(v))
	}
}

func (s site) narrowToken(t *testing.T) {
	c := s.withToken(s.newToken(`"no_default_policy": true`))
	for address, want := range map[string]string{
		"secret/app/word": "'two'", "old/kv/app/word": "'one'", "old/kv/app": "{'word': 'one'}", "secret/unset/word": "None", "chat:url": "error: 403",
	} {
		gets(t, c, address, want)
	}
	gets(t, s.withToken("wrong"), "secret/app/word", "error: 403")
}

func (s site) verifies(t *testing.T) {
	for verify, want := range map[string]string{"True": "error: certificate", "False": "'two'", s.CA + "x": "error: no such file", filepath.Dir(s.CA): "'two'"} {
		gets(t, client("{url: '%s', verify: %s, auth: {token: %s}}", s.URL, verify, vaulttest.RootToken), "secret/app/word", want)
	}
}

func (s site) writes(t *testing.T) {
	c := s.withToken(vaulttest.RootToken)
	for _, path := range []string{"secret/new", "old/kv/new"} {
		for _, step := range [][2]string{{"a", "{'a': 'v'}"}, {"b", "{'a': 'v', 'b': 'v'}"}, {"alone", "{'alone': 'v'}"}} {
			if err := c.Set(t.Context(), path+"/"+step[0], value.Marked("v", value.Secret), step[0] != "alone"); err != nil {
				t.Fatal(err)
			}
			gets(t, c, path, step[1])
		}
	}
}

func (s site) upgrades(t *testing.T) {
	c := s.withToken(vaulttest.RootToken)
	s.Do("POST", "sys/mounts/moving", `{"type": "kv"}`)
	s.Do("POST", "moving/app", `{"word": "kept"}`)
	gets(t, c, "moving/app/word", "'kept'")
	s.Do("POST", "sys/mounts/moving/tune", `{"options": {"version": "2"}}`)
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if _, err := s.withToken(vaulttest.RootToken).Get(t.Context(), "moving/app/word"); err == nil {
			break
		}
	}
	gets(t, c, "moving/app/word", "'kept'")
	s.Do("DELETE", "sys/mounts/moving", "")
	gets(t, c, "moving/app/word", "error: no store is mounted")
}

func (s site) ids(t *testing.T) {
	c := s.withToken(vaulttest.RootToken)
	s.Do("POST", "secret/data/web1/app", `{"data": {"own": "x"}}`)
	pattern, _ := ParsePattern("secret/{minion}/app")
	for id, want := range map[string]int{"web1": 1, "data": 0, "app?": 0, "app#": 0, "%2e": 0, "web%31": 0} {
		if secrets, err := c.ReadAll(t.Context(), pattern, id, nil); err != nil || len(secrets) != want {
			t.Errorf("%s gets %d secrets, %v", id, len(secrets), err)
		}
	}
}

func (s site) appRole(t *testing.T) {
	c := s.withRole("once", `"secret_id_num_uses": 1`)
	var fleet sync.WaitGroup
	for range 200 {
		fleet.Go(func() {
			gets(t, c, "secret/app/word", "'two'")
			gets(t, c, "chat:url", "error: permission denied")
		})
	}
	fleet.Wait()

	c = s.withRole("revoked", `"token_no_default_policy": true`)
	gets(t, c, "secret/app/word", "'two'")
	s.Do("POST", "auth/token/revoke", fmt.Sprintf(`{"token": %q}`, c.session.token.text))
	gets(t, c, "secret/app/word", "'two'")

	c = s.withRole("counted", `"token_num_uses": 2`)
	for range 5 {
		gets(t, c, "secret/app/word", "'two'")
	}
}

func (s site) renews(t *testing.T) {
	const lifetime = 6 * time.Second
	short := s.withRole("short", `"token_ttl": 3, "token_max_ttl": 3`)
	gets(t, short, "secret/app/word", "'two'")
	idle, renewed := s.withToken(s.newToken(`"period": "6s"`)), s.withToken(s.newToken(`"period": "6s"`))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go renewed.Renew(ctx, slog.New(slog.DiscardHandler))
	time.Sleep(lifetime + time.Second) // Vault's clock cannot be set
	gets(t, idle, "secret/app/word", "error: 403")
	gets(t, renewed, "secret/app/word", "'two'")
	gets(t, short, "secret/app/word", "'two'")
}

func TestAKilledVaultIsAnErrorAndNeverNoSecret(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	c := s.withRole("fleet", `"token_ttl": 600`)
	pattern, _ := ParsePattern("secret/app")
	var fleet sync.WaitGroup
	var reads atomic.Int64
	for range 16 {
		fleet.Go(func() {
			for {
				secrets, err := c.ReadAll(t.Context(), pattern, "web1", nil)
				if err != nil {
					return
				}
				if len(secrets) != 1 || secrets[0].Str("word") != "two" {
					t.Errorf("got %v and no error", secrets)
					return
				}
				if reads.Add(1) == 500 {
					s.Kill()
				}
			}
		})
	}
	fleet.Wait()
	if reads.Load() < 500 {
		t.Errorf("only %d reads before the kill", reads.Load())
	}
	gets(t, c, "secret/app/word", "error: cannot be reached")
}
