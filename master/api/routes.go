package api

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/wire"
)

// route is one line of the table from which the server, the crossing test and the OpenAPI test are all made.
type route struct {
	// pattern is a method and a path, as http.ServeMux reads them.
	pattern    string
	permission permission
	// handle answers with exchange.reply or by itself, or returns an error before it has written anything.
	handle func(*exchange) error
}

// routes returns the whole table.
func (s *Server) routes() []route {
	return slices.Concat(s.saltRoutes(), signOnRoutes(), runRoutes(), pauseRoutes(), ruleRoutes(), s.operationRoutes(), remoteRoutes(), consoleRoutes())
}

// saltRoutes are those of rest_cherrypy. As there, they refuse a caller who lacks a permission with 401, and not 403.
func (s *Server) saltRoutes() []route {
	list := []route{
		{"GET /{$}", anyone, (*exchange).welcome},
		{"GET /login", anyone, (*exchange).askForLogin},
		{"POST /login", anyone, (*exchange).login},
		{"POST /token", anyone, (*exchange).makeTokens},
		{"POST /logout", signedIn, (*exchange).logout},
		{"POST /{$}", runsCommands((*exchange).postedCommands), (*exchange).runCommands},
		{"POST /run", runsCommands((*exchange).postedCommands).orInBody(), (*exchange).runCommands},
		{"GET /minions", runsCommands((*exchange).grainsCommand), (*exchange).runCommands},
		{"GET /minions/{id}", runsCommands((*exchange).grainsCommand), (*exchange).runCommands},
		{"POST /minions", runsCommands((*exchange).asyncCommands), (*exchange).startJobs},
		{"GET /jobs", runsCommands((*exchange).jobsCommand), (*exchange).listJobs},
		{"GET /jobs/{jid}", runsCommands((*exchange).jobsCommand), (*exchange).showJob},
		{"GET /keys", runsCommands((*exchange).keysCommand), (*exchange).showKeys},
		{"GET /keys/{id}", runsCommands((*exchange).keysCommand), (*exchange).showKeys},
		{"POST /keys", runsCommands((*exchange).newKeyCommand).orInBody(), (*exchange).sendKeys},
		{"GET /events", readsEvents.orInQuery(), (*exchange).streamEvents},
		{"POST " + s.config.WebhookURL, sendsHook, (*exchange).receiveHook},
		{"POST " + s.config.WebhookURL + "/{path...}", sendsHook, (*exchange).receiveHook},
	}
	for i := range list {
		list[i].permission.salt = true
	}
	return list
}

func runRoutes() []route {
	list := []route{
		{"GET /runs", readsJobs, (*exchange).listRuns},
		{"GET /runs/{jid}", readsJobs, (*exchange).showRun},
		{"GET /reactions/failed", mayCall(wire.Runner, "reactor.list"), (*exchange).listFailedReactions},
		{"POST /reactions/{id}/retry", mayCall(wire.Runner, "reactor.retry"), (*exchange).retryReaction},
	}
	for _, verb := range []string{"approve", "deny", "pause", "resume", "cancel", "retry"} {
		list = append(list, route{"POST /runs/{jid}/" + verb, runsCommands(steeringCommand(verb)), (*exchange).steerRun})
	}
	return list
}

func (s *Server) operationRoutes() []route {
	metrics := readsMetrics
	if s.config.OpenMetrics {
		metrics = anyone
	}
	return []route{
		{"GET /healthz", anyone, (*exchange).health},
		{"GET /readyz", anyone, (*exchange).readiness},
		{"GET /metrics", metrics, (*exchange).metrics},
		{"GET /connections", readsMetrics, (*exchange).listConnections},
		{"GET /openapi.yaml", anyone, (*exchange).describeAPI},
	}
}

// handler returns the table as one handler.
func (s *Server) handler() (http.Handler, error) {
	mux, table, hooks := http.NewServeMux(), s.routes(), 0
	top := func(path string) string { return strings.Split(path, "/")[1] }
	for _, r := range table {
		if top(r.pattern) == top(s.config.WebhookURL) {
			hooks++
		}
	}
	if hooks > 2 {
		return nil, fmt.Errorf("webhook_url is %q, where the API has other routes", s.config.WebhookURL)
	}
	for _, r := range table {
		method, path, _ := strings.Cut(r.pattern, " ")
		serve := func(w http.ResponseWriter, request *http.Request) { s.serve(r, w, request) }
		mux.HandleFunc(method+" "+s.config.RootPrefix+path, serve)
		// CherryPy takes a path with or without a last slash.
		if r.permission.salt && !strings.HasSuffix(path, "{$}") && !strings.HasPrefix(path+"/", s.config.WebhookURL+"/") {
			mux.HandleFunc(method+" "+s.config.RootPrefix+path+"/{$}", serve)
		}
	}
	return s.front(mux), nil
}
