package api

import (
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/panics"
)

// front does what comes before any route: it keeps out other addresses, and answers browsers' questions about origins.
func (s *Server) front(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Cache-Control", "no-store")
		header.Set("X-Content-Type-Options", "nosniff")
		if s.config.authorized != nil && !s.config.authorized.contain(addressOf(r)) {
			s.serve(route{permission: anyone, handle: func(*exchange) error {
				return refuse(http.StatusForbidden, "this address is not in authorized_ips")
			}}, w, r)
			return
		}
		if s.trustsOrigin(r) {
			header.Set("Access-Control-Allow-Origin", r.Header.Get("Origin"))
			header.Set("Access-Control-Expose-Headers", "X-Auth-Token, "+retcodeHeader)
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST")
				header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID, X-Auth-Token, X-Requested-With")
				header.Set("Access-Control-Max-Age", "1400")
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

// trustsOrigin reports whether cors_origin names the origin of the page that made a request.
func (s *Server) trustsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin != "" && (slices.Contains(s.config.CORSOrigins, origin) || slices.Contains(s.config.CORSOrigins, "*"))
}

// addressOf returns the address at the other end of a request's connection. Headers have no say in it.
func addressOf(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr) // a TCP listener always gives one
	return peer.Addr().Unmap().WithZone("")
}

// statusWriter notes the status of an answer.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// serve takes a request through the gate to its handler. The log gets the route's pattern: a path or a query may hold a token.
func (s *Server) serve(to route, w http.ResponseWriter, r *http.Request) {
	began, answer := time.Now(), &statusWriter{w, http.StatusOK}
	r.Body = http.MaxBytesReader(w, r.Body, s.config.MaxBody)
	x := &exchange{Server: s, w: answer, r: r, permission: to.permission}
	err := panics.Catch(x.gate)
	if err == nil {
		err = panics.Catch(func() error { return to.handle(x) })
	}
	if err != nil {
		x.fail(err)
	}
	s.access.Log(r.Context(), s.accessLevel, "API request", "route", to.pattern, "status", answer.status,
		"user", x.caller.name(), "address", addressOf(r), "seconds", time.Since(began).Seconds())
}
