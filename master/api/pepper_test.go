//go:build integration

package api_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestPepper drives the client in Debian's package salt-pepper.
func TestPepper(t *testing.T) {
	t.Parallel()
	s := newSite(t, withTLS(usualConfig), []string{"web1", "web2"})
	s.certify()
	s.start()
	home := t.TempDir()
	for _, c := range []struct {
		user, args, want string
		fails            bool
	}{
		{user: "admin", args: "web1 test.arg one two=2", want: `"args":["one"],"kwargs":{"two":2}`},
		{user: "admin", args: "--list --batch 1 web1,web2 test.ping", want: `[{"web1":true},{"web2":true}]`},
		{user: "admin", args: "--fail-if-incomplete --timeout 120 web2 test.ping", want: "web2:True"},
		{user: "admin", args: "--client runner test.arg one two=2", want: `"args":["one"]`},
		{user: "admin", args: "--client wheel key.list_all", want: `"minions":["web1","web2"]`},
		{user: "intern", args: "--run-uri web1 test.ping", want: `{"web1":true}`},
		{user: "intern", args: "web1 cmd.run true", want: "Authenticationdenied", fails: true},
	} {
		pepper := exec.CommandContext(t.Context(), "salt-pepper", strings.Fields(c.args)...)
		pepper.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + home, "SSL_CERT_FILE=" + s.tree + "/api.crt",
			"SALTAPI_URL=" + s.url, "SALTAPI_EAUTH=sharedsecret", "SALTAPI_USER=" + c.user, "SALTAPI_PASS=" + secret,
		}
		out, err := pepper.CombinedOutput()
		if (err != nil) != c.fails || !strings.Contains(strings.Join(strings.Fields(string(out)), ""), c.want) {
			t.Errorf("pepper %s ended with %v, want %s in:\n%s", c.args, err, c.want, out)
		}
	}
}
