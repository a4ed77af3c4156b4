package api_test

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/natronhq/natron/internal/lang/value"
)

func htpasswd(user, password string) string {
	return user + ":" + string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))) + "\r\n"
}

func TestLoginsFromAFile(t *testing.T) {
	ann := htpasswd("ann", "anns-password")
	s := startSite(t, `
netapi_enable_clients: [runner]
token_expire: 1h
token_expire_user_override: {file: [ann]}
external_auth:
  file:
    ^filename: $TREE/users
    ^filetype: htpasswd
    ^groups: {ops: [bob]}
    ann: ['@runner']
    ops%: ['@events']
    '*': ['@metrics']
rest_cherrypy:
  host: 127.0.0.1
  port: $PORT
  disable_ssl: True
  log_access_file: $TREE/access
  api_acl: {users: {far: [192.0.2.0/24], '*': [127.0.0.1]}}
`, nil, "users", "\ufeff"+ann+htpasswd("bob", "bobs-password")+htpasswd("far", "fars-password")+"old:{SHA}abc")
	login := func(user, password string) answer {
		return s.do("", "POST /login", "eauth=file&token_expire=600&username="+user+"&password="+password)
	}
	lasts := func(a answer) int {
		return int(a.at("return:0:expire").(float64) - a.at("return:0:start").(float64) + 0.5)
	}
	first, second := login("ann", "anns-password").is(200, `"perms": ["@runner"]`), login("bob", "bobs-password").is(200, `"perms": ["@events", "@metrics"]`)
	if lasts(first) != 600 || lasts(second) != 3600 {
		t.Errorf("the logins last %d and %d seconds", lasts(first), lasts(second))
	}
	anns, bobs := first.str("return:0:token"), second.str("return:0:token")
	for _, wrong := range [][2]string{{"ann", "bobs-password"}, {"ann", ""}, {"anns-password", "ann"}, {"far", "fars-password"}, {"old", "{SHA}abc"}} {
		login(wrong[0], wrong[1]).is(401)
	}
	s.do("", "POST /login", "eauth=pam&username=ann&password=anns-password").is(401)
	s.do("", "POST /run", "client=runner&fun=test.arg&eauth=file&username=ann&password=anns-password").is(200, `"kwargs": {}`)
	s.do("", "POST /run", "client=runner&fun=test.arg&token="+anns).is(200, `"kwargs": {}`)
	s.do("", "POST /token", "eauth=file&username=ann&password=anns-password").is(200, `"name": "ann"`).has("Set-Cookie", "")

	// A login ends with its password, and no other does.
	stream := s.do("", "GET /events?token="+bobs, "").is(200)
	s.write("users", ann+htpasswd("bob", "another"))
	s.do(bobs, "GET /metrics", "").is(401)
	s.do(anns, "POST /hook/later", "").is(200)
	stream.ends("hook/later")

	tries := 0
	s.eventually("a limit on wrong passwords", func() bool { tries++; return login("bob", "guess").StatusCode == 429 })
	if tries <= 10 {
		t.Errorf("only %d wrong passwords were let through", tries-1)
	}

	s.stopMaster()
	kept := map[string]string{"the log": s.log.String(), "the access log": string(must(os.ReadFile(s.tree + "/access")))}
	if !strings.Contains(kept["the access log"], `"route":"GET /events","status":200,"user":"bob"`) {
		t.Errorf("the access log is %s", kept["the access log"])
	}
	err := filepath.WalkDir(s.bus.Config.DataDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			kept[path] = string(must(os.ReadFile(path)))
		}
		return err
	})
	if err != nil || len(kept) < 4 {
		t.Fatalf("read %d files: %v", len(kept), err)
	}
	for place, text := range kept {
		for _, credential := range []string{anns, bobs, "anns-password", "bobs-password", ann[4:64]} {
			if strings.Contains(text, credential) {
				t.Errorf("%s has %s", place, credential)
			}
		}
	}
}

// certify writes a new self-signed certificate for loopback, and has the site's client trust it alone.
func (s *site) certify() {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, roots := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)), x509.NewCertPool()
	s.write("api.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
	s.write("api.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))})))
	roots.AddCert(must(x509.ParseCertificate(der)))
	s.web.CloseIdleConnections()
	s.web.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	s.url = strings.Replace(s.url, "http:", "https:", 1)
}

func withTLS(conf string) string {
	return strings.Replace(conf, "  disable_ssl: True\n", "  ssl_crt: $TREE/api.crt\n  ssl_key: $TREE/api.key\n", 1)
}

func TestTLSCookiesAndOrigins(t *testing.T) {
	t.Parallel()
	s := newSite(t, withTLS(usualConfig)+"  root_prefix: /salt\n  webhook_url: /in/bound\n  cors_origin: https://ops.example.com\n", nil)
	s.certify()
	s.start()
	const form = "eauth=sharedsecret&username=admin&password=" + secret
	cookie := s.do("", "POST /salt/login", form).is(200).Cookies()[0]
	if !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || cookie.Path != "/salt/" {
		t.Errorf("the cookie is %v", cookie)
	}
	s.certify()
	next := s.do(cookie.Value, "GET /salt/events?tag=*/hook/*", "").is(200).events()
	from := func(origin string, headers ...string) answer {
		return s.do("", "POST /salt/in/bound/ping", "", append(headers, "Origin", origin)...)
	}
	from("https://other.example.com", "Cookie", "session_id="+cookie.Value).is(403).has("Access-Control-Allow-Origin", "")
	from("https://ops.example.com", "Cookie", "session_id="+cookie.Value).is(401)
	from("https://ops.example.com", "X-Auth-Token", cookie.Value).is(200).has("Access-Control-Allow-Origin", "https://ops.example.com")
	from(s.url, "Cookie", "session_id="+cookie.Value).is(200)
	if tag := next()["tag"]; tag != "salt/netapi/hook/ping" {
		t.Errorf("the tag is %s", tag)
	}
	s.do("", "POST /salt/login", form, "Sec-Fetch-Site", "cross-site").is(403)
	s.do("", "OPTIONS /salt/run", "", "Origin", "https://ops.example.com").is(200).has("Access-Control-Allow-Methods", "GET, POST")
}

func TestPillarOptsHoldNoKeyToTheAPI(t *testing.T) {
	s := startSite(t, usualConfig+"  webhook_secret: the-hook-key\npillar_opts: True\n", []string{"web1"})
	pillar := s.do(s.login("operator"), "POST /", "client=local&tgt=web1&fun=pillar.items").is(200, `"rest_cherrypy"`).text
	if strings.Contains(pillar, secret) || strings.Contains(pillar, "the-hook-key") {
		t.Errorf("the pillar is %s", pillar)
	}
}

func TestCredentialsReachNoEventByWayOfAJob(t *testing.T) {
	s := startSite(t, usualConfig+"  webhook_secret: {ci/*: the-hook-key}\n", []string{"web1"})
	admin := s.login("admin")
	s.do(admin, "POST /", "client=runner&fun=salt.cmd&arg=config.get&arg=sharedsecret").is(200, value.Masked)
	s.do(admin, "POST /", "client=runner&fun=salt.cmd&arg=config.get&arg=rest_cherrypy").is(200, value.Masked)
	s.do(admin, "POST /", "client=local&tgt=web1&fun=test.arg&arg=eauth%3Dsharedsecret&arg=password%3D"+secret).is(200, value.Masked)
	s.do(admin, "POST /hook/last", "").is(200)
	lines := bufio.NewScanner(s.do(admin, "GET /events?after=0", "").Body)
	masked := 0
	for lines.Scan() && !strings.Contains(lines.Text(), "hook/last") {
		if strings.Contains(lines.Text(), secret) || strings.Contains(lines.Text(), "the-hook-key") {
			t.Errorf("an event has %s", lines.Text())
		}
		masked += strings.Count(lines.Text(), value.Masked)
	}
	if masked < 4 {
		t.Errorf("the events have %d masked values, want those of two returns, a job and its return", masked)
	}
}

func TestOnlyAuthorizedAddressesAreAnswered(t *testing.T) {
	s := startSite(t, usualConfig+"  root_prefix: /salt\n  authorized_ips: [192.0.2.7]\n", nil)
	s.do(s.token("all", "['@runner']", 0), "GET /salt/jobs", "", "X-Forwarded-For", "192.0.2.7", "Remote-Addr", "192.0.2.7").is(403, "authorized_ips")
}
