package api_test

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"
	"golang.org/x/oauth2"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/master/api/signon"
)

// provider is mockoidc, which answers one request at a time and can be down.
type provider struct {
	*mockoidc.MockOIDC
	sync.Mutex
	down     atomic.Bool
	requests atomic.Int32
	server   *httptest.Server
}

func startProvider(t *testing.T, start func(*httptest.Server)) *provider {
	p, mux := &provider{MockOIDC: must(mockoidc.NewServer(nil))}, http.NewServeMux()
	p.ClientID, p.ClientSecret = "natron", "the-clients-secret"
	mux.HandleFunc(mockoidc.AuthorizationEndpoint, p.Authorize)
	mux.HandleFunc(mockoidc.TokenEndpoint, p.Token)
	mux.HandleFunc(mockoidc.UserinfoEndpoint, p.Userinfo)
	mux.HandleFunc(mockoidc.JWKSEndpoint, p.JWKS)
	mux.HandleFunc(mockoidc.DiscoveryEndpoint, p.Discovery)
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.Lock()
		defer p.Unlock()
		p.requests.Add(1)
		if p.down.Load() {
			http.Error(w, "down for maintenance", http.StatusBadGateway)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	p.Server = &http.Server{Addr: p.server.Listener.Addr().String()}
	start(p.server)
	t.Cleanup(p.server.Close)
	return p
}

// config returns the usual one with oidc, which some more lines begin.
func (p *provider) config(lines ...string) string {
	if !strings.Contains(strings.Join(lines, ""), "^client_secret") {
		lines = append(lines, "^client_secret: "+p.ClientSecret)
	}
	lines = append(lines, "^issuer: "+p.Issuer(), "^client_id: natron", "ann@example.com: ['@jobs']", "ops%: ['@runner']")
	return strings.Replace(usualConfig, "external_auth:\n", "external_auth:\n  oidc:\n    "+strings.Join(lines, "\n    ")+"\n", 1)
}

type claims = map[string]any

// person is a user of the provider. Their claims replace those that an ID token would have.
type person struct{ token, info claims }

func (person) ID() string { return "u1" }

func (u person) Userinfo([]string) ([]byte, error) {
	info := claims{"sub": u.ID()}
	maps.Copy(info, u.info)
	return json.Marshal(info)
}

func (u person) Claims(_ []string, usual *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	all := jwt.MapClaims{}
	err := json.Unmarshal(must(json.Marshal(usual)), &all)
	maps.Copy(all, u.token)
	return all, err
}

// ann returns a user who has a permission, with other claims given as alternating names and values.
func ann(pairs ...any) person {
	u := person{token: claims{"email": "ann@example.com", "email_verified": true}}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		u.token[pairs[0].(string)] = pairs[1]
	}
	return u
}

// browser keeps cookies, and follows no redirect by itself.
type browser struct {
	*http.Client
	t *testing.T
}

func newBrowser(t *testing.T) browser {
	return browser{&http.Client{
		Transport: &http.Transport{DisableKeepAlives: true}, Jar: must(cookiejar.New(nil)), Timeout: waitTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, t}
}

func (b browser) get(address string) answer {
	b.t.Helper()
	response := must(b.Get(address))
	defer response.Body.Close()
	a := answer{Response: response, t: b.t, text: string(must(io.ReadAll(response.Body)))}
	if err := checkAgainstOpenAPI(a); err != nil && strings.HasPrefix(a.Request.URL.Path, "/login") {
		b.t.Errorf("%s: the OpenAPI file does not describe the answer %d: %v", address, a.StatusCode, err)
	}
	return a
}

// callback takes a user through the provider, and returns the address that they are sent back to.
func (b browser) callback(p *provider, start string, u person) string {
	b.t.Helper()
	p.QueueUser(u)
	return b.get(b.get(start).is(303).Header.Get("Location")).is(302).Header.Get("Location")
}

func (b browser) signOn(s *site, p *provider, u person) answer {
	b.t.Helper()
	return b.get(b.callback(p, s.url+"/login/oidc", u))
}

// session returns the token in the cookie that an answer sets, or "".
func (a answer) session() string {
	for _, cookie := range a.Cookies() {
		if cookie.Name == "session_id" {
			return cookie.Value
		}
	}
	return ""
}

func (s *site) logs(texts ...string) {
	s.Helper()
	for _, text := range texts {
		if !strings.Contains(s.log.String(), text) {
			s.Errorf("the log lacks %s", text)
		}
	}
}

func TestSignOnInABrowser(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	p.down.Store(true)
	s, b := startSite(t, p.config("^label: Example"), nil), newBrowser(t)
	s.login("admin")
	s.do("", "GET /login/methods", "").is(200, `"password": ["sharedsecret"]`, `"label": "Example"`, s.url+"/login/oidc")
	if n := p.requests.Load(); n != 0 {
		t.Errorf("the provider got %d requests before anybody signed on", n)
	}
	b.get(s.url+"/login/oidc").is(503, "cannot use the sign-on provider")
	p.down.Store(false)

	asked := must(url.Parse(b.get(s.url + "/login/oidc").Header.Get("Location"))).Query()
	if asked.Get("code_challenge_method") != "S256" || asked.Get("scope") != "openid profile email" || asked.Get("nonce") == "" {
		t.Errorf("the provider was asked %v", asked)
	}
	token := b.signOn(s, p, ann()).is(303).session()
	s.do(token, "GET /console/api/session", "").is(200, `"user": "oidc:ann@example.com"`, `"runs": true`, `"events": false`)
	s.do(token, "POST /logout", "").is(200)
	s.do(token, "GET /runs", "").is(401)
	s.do("", "POST /login", "eauth=oidc&username=ann@example.com&password=x").is(401, "takes no password")
	s.logs("down for maintenance", `msg="a user logged in to the API" user=oidc:ann@example.com eauth=oidc`)

	for to, want := range map[string]string{
		"#/runs?status=failed": "#/runs?status=failed", "https://elsewhere.example/": "", "//elsewhere.example": "", "#token=abc": "", "#/a\r\nb": "",
		"#/" + strings.Repeat("a", 5000): "",
	} {
		b.get(b.callback(p, s.url+"/login/oidc?to="+url.QueryEscape(to), ann())).is(303).has("Location", s.url+"/console/"+want)
	}

	p.Lock()
	p.Keypair = must(mockoidc.RandomKeypair(2048))
	p.Unlock()
	token = b.signOn(s, p, ann()).is(303).session()
	if err := api.Revoke(t.Context(), s.bus, wire.Revocation{User: "oidc:ann@example.com"}); err != nil {
		t.Error(err)
	}
	s.do(token, "GET /runs", "").is(401)
}

func TestSignOnsThatAreRefused(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	s, b := startSite(t, p.config(), nil), newBrowser(t)
	refused := func(a answer, why string) {
		t.Helper()
		if a.is(401, html.EscapeString(why)).session() != "" {
			t.Errorf("%s: there is a login", why)
		}
		s.logs(why)
	}
	for why, u := range map[string]person{
		"nonce of another sign-on":       ann("nonce", "another"),
		"expected audience":              ann("aud", "another"),
		"issued to another client":       ann("aud", []string{"natron", "another"}, "azp", "another"),
		"issued by a different provider": ann("iss", "https://another.example"),
		"token is expired":               ann("exp", time.Now().Add(-time.Minute).Unix()),
		"not verified the address ann@":  ann("email_verified", false),
		"not verified the address bob@":  ann("email_verified", nil, "email", "bob@example.com", "groups", "ops"),
		"sent no claim email":            ann("email", nil),
		"holds 2 names":                  ann("email", []string{"ann@example.com", "bob@example.com"}),
		"cannot be a user's name":        ann("email", "ann\n@example.com"),
		"neither text nor a list":        ann("groups", 7),
		"no permissions to <b>@example.com or to their groups (dev, qa)": ann("email", "<b>@example.com", "groups", []string{"qa", "dev"}),
	} {
		refused(b.signOn(s, p, u), why)
	}

	start := s.url + "/login/oidc"
	back := b.callback(p, start, ann())
	refused(b.get(strings.Replace(back, "state=", "state=0", 1)), "the state is not that of this browser")
	refused(newBrowser(t).get(back), "the state is not that of this browser")
	cookies := b.Jar.Cookies(must(url.Parse(back)))
	b.get(back).is(303)
	refused(b.get(back), "the state is not that of this browser")
	copied := newBrowser(t)
	copied.Jar.SetCookies(must(url.Parse(back)), cookies)
	refused(copied.get(back), "the provider refused the code")
	refused(b.get(strings.Replace(b.callback(p, start, ann()), "code=", "error=access_denied&x=", 1)), "access_denied")

	// The key's id stays, so that it is the signature that is wrong.
	back = b.callback(p, start, ann())
	p.Lock()
	p.Keypair.PrivateKey = must(mockoidc.RandomKeypair(2048)).PrivateKey
	p.Unlock()
	refused(b.get(back), "failed to verify signature")
}

func TestSignOnClaims(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	s, b := startSite(t, p.config("^username_claim: account.login", "^groups_claim: [realm.roles, 'https://example.com/teams']",
		"^groups: {ops: [listed]}"), nil), newBrowser(t)
	account := func(name any) claims { return claims{"login": name} }
	for name, u := range map[string]person{
		"nested":   {token: claims{"account": account("nested"), "realm": claims{"roles": []string{"dev", "ops"}}}},
		"dotted":   {token: claims{"account": account([]string{"dotted"}), "https://example.com/teams": "ops"}},
		"listed":   {token: claims{"account": account("listed")}},
		"userinfo": {info: claims{"account": account("userinfo"), "realm": claims{"roles": "ops"}}},
		"token:ci": {token: claims{"account": account("token:ci"), "realm": claims{"roles": "ops"}}},
	} {
		s.do(b.signOn(s, p, u).is(303).session(), "GET /console/api/session", "").is(200, `"user": "oidc:`+name+`"`, `"approve": true`)
	}
	b.signOn(s, p, person{token: claims{"account": account("admin")}}).is(401, "no permissions to admin")
	b.signOn(s, p, person{info: claims{"sub": "u2", "account": account("listed")}}).is(503)
	s.logs("describes another user")
}

func TestAProvidersNamesPassForNoOtherApprover(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	gate := func(approvers string) string { return "gate: {natron.approval: [{approvers: " + approvers + "}]}" }
	s, b := startSite(t, p.config("^username_claim: login"), nil, "local.sls", gate("[admin, ops%, '*min']"), "user.sls", gate("['oidc:admin']"),
		"group.sls", gate("['oidc:ops%']"), "other.sls", "gate: {natron.approval: [{not_requester: True}]}"), newBrowser(t)
	local, signedOn := s.login("admin"), b.signOn(s, p, ann("login", "admin", "groups", "ops")).is(303).session()
	for sls, order := range map[string][]string{"local": {signedOn, local}, "user": {local, signedOn}, "group": {local, signedOn}, "other": {signedOn}} {
		s.do(local, "POST /", "client=runner_async&fun=state.orch&mods="+sls).is(200)
		run := s.waitingRun(local)
		s.do(order[0], "POST "+run+"/approve", "").is(409, "may not approve")
		for _, approver := range order[1:] {
			s.do(approver, "POST "+run+"/approve", "").is(200)
		}
		if len(order) == 1 {
			s.do(signedOn, "POST "+run+"/deny", "").is(200)
		}
	}
}

// follow goes where a browser would, and returns the last page.
func (b browser) follow(address string) (page answer) {
	for ; address != ""; address = page.Header.Get("Location") {
		page = b.get(address)
	}
	return page
}

// pasting is a user who opens the address that a command prints, and pastes the code from the page.
type pasting struct {
	browser
	printed strings.Builder
}

func (u *pasting) Read(p []byte) (int, error) {
	page := u.follow(regexp.MustCompile(`http\S+`).FindString(u.printed.String())).is(200)
	return copy(p, html.UnescapeString(regexp.MustCompile(`<code>(.*)</code>`).FindStringSubmatch(page.text)[1])+"\n"), nil
}

func TestSignOnOfACommand(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	s, b := startSite(t, "token_expire: 600\n"+p.config(), nil), newBrowser(t)
	command := signon.Client{HTTP: s.web, URL: s.url + "/"}
	if methods := must(command.Methods(t.Context())); methods.OIDC == nil || fmt.Sprint(methods.Password) != "[sharedsecret]" {
		t.Errorf("the methods are %+v", methods)
	}
	desktop := signon.Terminal{Out: io.Discard, Open: func(address string) error {
		b.get("http://127.0.0.1:" + must(url.Parse(address)).Query().Get("port") + "/?code=stray&state=wrong").is(400)
		b.follow(address).is(200, "terminal")
		return nil
	}}
	p.down.Store(true)
	if _, err := command.Login(t.Context(), desktop); err == nil || !strings.Contains(err.Error(), "cannot use the sign-on provider") {
		t.Errorf("with the provider down: %v", err)
	}
	p.down.Store(false)
	user := &pasting{browser: b}
	for _, terminal := range []signon.Terminal{desktop, {In: user, Out: &user.printed, Open: func(string) error { return errors.New("no desktop") }}} {
		p.QueueUser(ann())
		login := must(command.Login(t.Context(), terminal))
		if login.User != "oidc:ann@example.com" || login.Eauth != "oidc" || int(login.Expire-login.Start+0.5) != 600 {
			t.Errorf("the login is %+v", login)
		}
		s.do(login.Token, "GET /runs", "").is(200)
	}
	p.QueueUser(ann("email", "bob@example.com"))
	if _, err := command.Login(t.Context(), desktop); err == nil || !strings.Contains(err.Error(), "no permissions to bob@example.com") {
		t.Errorf("without permissions: %v", err)
	}

	verifier := oauth2.GenerateVerifier()
	start := s.url + "/login/oidc?challenge=" + oauth2.S256ChallengeFromVerifier(verifier)
	newCode := func() string { return must(url.Parse(b.callback(p, start, ann()))).Query().Get("code") }
	trade := func(code, verifier string) answer {
		return s.do("", "POST /login/oidc/token", url.Values{"code": {code}, "verifier": {verifier}}.Encode())
	}
	code := newCode()
	trade(code, verifier).is(200)
	trade(code, verifier).is(401, "refused the code")
	trade(newCode(), oauth2.GenerateVerifier()).is(401, "refused the code")
	code = newCode()
	p.Lock()
	p.SessionStore.Store[code].CodeChallenge = "" // a provider that ignores PKCE
	p.Unlock()
	trade(code, oauth2.GenerateVerifier()).is(401, "nonce")
	trade(code, "").is(400)
	for _, wrong := range []string{"x", "&port=65536", "&port=80@elsewhere.example", "&port=1&state=" + strings.Repeat("s", 200)} {
		b.get(start + wrong).is(400)
	}
}

func TestSignOnThroughAProxyToACluster(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	t.Setenv("NATRON_TEST_CLIENT_SECRET", p.ClientSecret)
	var members []*site
	var turn atomic.Int32
	proxy := httptest.NewUnstartedServer(http.StripPrefix("/natron", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(must(url.Parse(members[turn.Add(1)%3].url)))
	}}))
	root := "https://" + proxy.Listener.Addr().String() + "/natron"
	members = startClusterWith(t, "environment_db: {driver: env}\n"+p.config("^client_secret: sdb://environment_db/NATRON_TEST_CLIENT_SECRET")+"  public_url: "+root+"\n")
	proxy.StartTLS()
	defer proxy.Close()
	b := newBrowser(t)
	b.Transport = proxy.Client().Transport
	for _, s := range members {
		a := b.get(b.callback(p, root+"/login/oidc", ann())).is(303).has("Location", root+"/console/")
		for _, cookie := range a.Cookies() {
			if !cookie.Secure || !cookie.HttpOnly {
				t.Errorf("a cookie is %s", cookie)
			}
		}
		s.do(a.session(), "GET /runs", "").is(200)
	}
}

func TestTheClientSecretShowsNowhere(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	s := startSite(t, "pillar_opts: True\n"+p.config("^client_secret: a-secret-that-is-wrong"), []string{"web1"})
	page := newBrowser(t).signOn(s, p, ann()).is(503)
	s.logs("invalid_client", "check ^client_id and ^client_secret")
	admin := s.login("admin")
	options := s.do(admin, "POST /", "client=runner&fun=config.get&arg=external_auth").is(200)
	pillar := s.do(admin, "POST /", "client=local&tgt=web1&fun=pillar.keys&arg=master:external_auth:oidc").is(200, "^client_id")
	if strings.Contains(pillar.text, "^client_secret") {
		t.Errorf("a minion's pillar has %s", pillar.text)
	}
	if all := page.text + s.log.String() + options.text; strings.Contains(all, "a-secret-that-is-wrong") {
		t.Errorf("the secret is in %s", all)
	}
}

func TestAProvidersCertificateIsChecked(t *testing.T) {
	t.Parallel()
	p := startProvider(t, (*httptest.Server).StartTLS)
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	// mockoidc then calls itself http://, which it can say only over a connection that was trusted.
	for line, want := range map[string]string{"^label: x": "unknown authority", "^ca_file: " + authority: "did not match the issuer"} {
		s := newSite(t, strings.Replace(p.config(line), "http://", "https://", 1), nil)
		s.start()
		newBrowser(t).get(s.url + "/login/oidc").is(503)
		s.logs(want)
	}
}

func TestSignOnOptions(t *testing.T) {
	const valid = "^issuer: 'https://login.example', ^client_id: natron"
	for settings, want := range map[string]string{
		valid: "", "^client_id: natron": "issuer", "^issuer: 'https://login.example'": "client_id",
		"^issuer: 'http://login.example', ^client_id: natron": "http is only for loopback",
		valid + ", ^group_claim: roles":                       "groups_claim", valid + ", ^client_secret: [a]": "want some text",
		valid + ", ^ca_file: $TREE/api.conf": "holds no certificate",
		valid + ", client_secret: abc":       "write ^client_secret", "issuer: 'https://login.example'": "write ^issuer",
	} {
		s := newSite(t, "external_auth: {oidc: {"+settings+"}}\n", nil)
		_, err := api.LoadConfig(must(config.LoadMaster(s.Dir)))
		if (err == nil) != (want == "") || !strings.Contains(cmp.Or(err, errors.New("")).Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestALoginOutlivesARestartButNotItsClient(t *testing.T) {
	p := startProvider(t, (*httptest.Server).Start)
	s := startSite(t, p.config(), nil)
	token, conf := newBrowser(t).signOn(s, p, ann()).is(303).session(), string(must(os.ReadFile(filepath.Join(s.tree, "api.conf"))))
	for id, status := range map[string]int{"natron": 200, "another": 401} {
		s.stopMaster()
		s.write("api.conf", strings.Replace(conf, "^client_id: natron", "^client_id: "+id, 1))
		s.startMaster()
		s.do(token, "GET /runs", "").is(status)
	}
}
