package api

import (
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

func fileWith(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNoRestrictionIsPassedOver(t *testing.T) {
	const plain = "rest_cherrypy: {disable_ssl: True, "
	for text, want := range map[string]string{
		"rest_cherrypy: {port: 8000}":                                "ssl_crt",
		plain + "authorised_ips: [192.0.2.1]}":                       `did you mean "authorized_ips"`,
		plain + "authorized_ips: [office]}":                          "not an address",
		plain + "api_acl: {groups: {}}}":                             "want only users",
		plain + "enable_sessions: False}":                            "lacks enable_sessions",
		plain + "app: /srv/index.html}":                              `lacks the argument "app"`,
		plain + "webhook_secret: {a: [hush, '']}}":                   "webhook_secret",
		plain + "webhook_url: /}":                                    "want a path",
		plain + "webhook_url: /runs}":                                "other routes",
		plain + "max_request_body_size: 0}":                          "max_request_body_size",
		plain + "cors_origin: example.com}":                          "want an origin",
		plain + "port: 1}\nnetapi_enable_clients: [runer]":           `did you mean "runner"`,
		"external_auth: {pam: {ann: ['.*']}}":                        "pam: Natron lacks",
		"external_auth: {sharedsecret: {ann: ['.*']}}":               "sharedsecret must be set",
		"external_auth: {sharedsecret: {}}\nsharedsecret: [hush]":    "sharedsecret must be set",
		"external_auth: {file: {ann: ['.*']}}":                       "filename",
		"external_auth: {file: {^filename: a, ^filetype: htdigest}}": "lacks",
		"external_auth: {file: {^filename: a, ann: ['(']}}":          "ann: the permission",
	} {
		master, err := config.LoadMaster(filepath.Dir(fileWith(t, "master", "root_dir: "+t.TempDir()+"\n"+text)))
		if err != nil {
			t.Fatal(err)
		}
		cfg, err := LoadConfig(master)
		if cfg != nil {
			_, err = (&Server{config: cfg}).handler()
		}
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnOptionThatSaltPassesOverIsAWarning(t *testing.T) {
	master, err := config.LoadMaster(filepath.Dir(fileWith(t, "master", "root_dir: "+t.TempDir()+"\nrest_cherrypy: {disable_ssl: True, websockets: True}")))
	if err != nil {
		t.Fatal(err)
	}
	if cfg, err := LoadConfig(master); err != nil || len(cfg.Warnings) != 1 || !strings.Contains(cfg.Warnings[0], "websockets is not an option") {
		t.Errorf("got %+v, %v", cfg, err)
	}
}

func TestTextFilesOfPasswords(t *testing.T) {
	for settings, line := range map[string]string{
		"{}":                 "ann:abc",
		"{hashtype: sha256}": "ann:BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD",
		"{hashtype: md5, field_separator: '|', username_field: 3, password_field: 1}": "900150983cd24fb0d6963f7d28e17f72|x|ann",
	} {
		parsed, _ := yaml.Parse("test", settings)
		parsed.(*value.Dict).Set("filename", fileWith(t, "users", "# users\n\nshort\n"+line))
		f, err := openPasswordFile(parsed.(*value.Dict))
		if err != nil {
			t.Fatal(err)
		}
		for _, try := range [][2]string{{"ann", "abc"}, {"ann", "abcd"}, {"short", ""}, {"bob", "abc"}} {
			stored, _ := f.stored(try[0])
			if got, err := f.matches(stored, try[1]); err != nil || got != (try == [2]string{"ann", "abc"}) {
				t.Errorf("%s: %v matches: %v, %v", settings, try, got, err)
			}
		}
	}
}

func TestATagCannotForgeAnEvent(t *testing.T) {
	text := string(appendEvent(nil, wire.Logged{Tag: "step/a\n\ndata: {}\rid: 1", Data: value.NewDict("text", "\r\n")}))
	if strings.Count(text, "\n") != 4 || strings.Contains(text, "\r") {
		t.Errorf("the event is %q", text)
	}
}

func TestWrongPasswordsAreThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var th throttle
		from := func(user, address string) []suspect { return suspects(user, user, netip.MustParseAddr(address)) }
		guesses := func(list []suspect) (count int) {
			for ; th.wait(list) <= 0; count++ {
				th.fail(list)
			}
			return count
		}
		for i, step := range []struct {
			user, address string
			want          int
		}{
			{"ann", "2001:db8::1", 10}, {"ann", "2001:db8::2", 0}, {"bob", "2001:db8::1", 10}, {"cat", "2001:db8::1", 10}, {"dan", "2001:db8::1", 0},
			{"ann", "192.0.2.1", 10}, {"ann", "192.0.2.2", 10}, {"ann", "192.0.2.3", 10}, {"ann", "192.0.2.4", 10}, {"ann", "192.0.2.5", 10}, {"ann", "192.0.2.6", 0},
		} {
			if got := guesses(from(step.user, step.address)); got != step.want {
				t.Errorf("step %d: %d guesses, want %d", i, got, step.want)
			}
		}
		time.Sleep(2 * time.Minute)
		if got := guesses(from("ann", "192.0.2.1")); got != 10 || len(th.allowances) != 3 {
			t.Errorf("later there are %d guesses, and %d suspects", got, len(th.allowances))
		}
	})
}
