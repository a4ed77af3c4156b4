//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/oauth2-proxy/mockoidc"
)

// startProvider serves mockoidc as another site than the console's. Its user leaves it by a link, as from a real provider's form.
func startProvider(t *testing.T) *mockoidc.MockOIDC {
	provider, err := mockoidc.NewServer(nil)
	if err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc(mockoidc.AuthorizationEndpoint, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><a href="/agree?%s">Agree</a>`, r.URL.RawQuery)
	})
	mux.HandleFunc("/agree", provider.Authorize)
	mux.HandleFunc(mockoidc.TokenEndpoint, provider.Token)
	mux.HandleFunc(mockoidc.JWKSEndpoint, provider.JWKS)
	mux.HandleFunc(mockoidc.DiscoveryEndpoint, provider.Discovery)
	server := httptest.NewUnstartedServer(mux)
	provider.Server = &http.Server{Addr: strings.Replace(server.Listener.Addr().String(), "127.0.0.1", "localhost", 1)}
	server.Start()
	t.Cleanup(server.Close)
	return provider
}

// leaveBy clicks what loads another page, and waits for that. A script would fail if the page went while it ran.
func (b *tab) leaveBy(selector, text, to string) {
	b.Helper()
	b.click(selector, text)
	for range waitTimeout / pollInterval {
		address, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? location.href : ""`))
		if err == nil && strings.Contains(address, to) {
			return
		}
		time.Sleep(pollInterval)
	}
	b.Fatalf("the tab did not come to %s", to)
}

const pollInterval = 30 * time.Millisecond

func TestSignOnInChromium(t *testing.T) {
	provider := startProvider(t)
	b := openTab(startSite(t, fmt.Sprintf("external_auth: {oidc: {^issuer: %q, ^client_id: %q, ^client_secret: %q, ^scopes: [email, groups], ^label: Example, ops%%: ['@jobs']}}",
		provider.Issuer(), provider.ClientID, provider.ClientSecret)))
	signOn := func(group, to string) {
		provider.QueueUser(&mockoidc.MockUser{Subject: "1", Email: "ann@example.com", EmailVerified: true, Groups: []string{group}})
		b.leaveBy("button", "Sign in with Example", mockoidc.AuthorizationEndpoint)
		b.leaveBy("a", "Agree", to)
	}
	b.do(chromedp.Navigate(b.address))
	signOn(markup, "/login/oidc/callback")
	b.see(".callout", "no permissions to ann@example.com or to their groups ("+markup+")")
	b.checkInert()
	b.leaveBy("a", "Back to the console", "/console/")
	b.visit("#/runs?status=failed")
	signOn("ops", "/console/#/runs?status=failed")
	b.see(".who", "oidc:ann@example.com")
	b.click(`[aria-label="Sign out oidc:ann@example.com"]`, "")
	b.see("h1", "Sign in")
}
