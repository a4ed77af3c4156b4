//go:build integration

package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/chromedp/chromedp"
)

// resumeAfterABreak reaches the master through a proxy, which drops its connections and answers as for a master that is down.
func resumeAfterABreak(b *tab) {
	master, err := url.Parse(b.address)
	b.must(err)
	var down atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: master.Scheme, Host: master.Host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	defer proxy.CloseClientConnections()
	b.do(chromedp.Navigate(strings.Replace(b.link, "http://"+master.Host, proxy.URL, 1)))
	b.see(".who", "dev")
	b.visit("#/events?tag=break/*")
	b.send("break/before")
	b.see(".stream .row", "break/before")

	down.Store(true)
	proxy.CloseClientConnections()
	b.see(".stream-status", "Reconnecting")
	b.send("break/during")
	down.Store(false)
	b.see(".stream-status", "Live")
	b.send("break/after")
	b.see(".stream .row:first-child", "break/after")
	b.see(".stream .row", "break/during")
	b.see(".card-foot", "3 events")
	b.do(chromedp.Navigate(b.link))
}
