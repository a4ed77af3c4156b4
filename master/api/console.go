package api

import (
	"net/http"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api/acl"
	"github.com/natronhq/natron/master/api/console"
)

// What the console's own routes ask of a caller. Each is the function that gives the same on the command line, but for
// reactor.test, which exists only as a permission.
var (
	readsRules   = mayCall(wire.Runner, "reactor.list")
	triesEvents  = mayCall(wire.Runner, "reactor.test")
	readsMinions = mayCall(wire.Runner, "manage.present")
	readsKeys    = mayCall(wire.Wheel, "key.print")
	readsGrains  = holds("read every minion's grains, which needs grains.items or the runner cache.grains", func(l acl.List) (bool, error) {
		if anywhere, _, err := l.Minions(wire.Call{Fun: "grains.items"}); anywhere || err != nil {
			return anywhere, err
		}
		return l.Master(wire.Runner, wire.Call{Fun: "cache.grains"})
	})
)

// consoleRoutes are the console's files, which hold no data, and what its pages need beyond the other routes.
func consoleRoutes() []route {
	return []route{
		{"GET /console/{path...}", anyone, (*exchange).consoleFile},
		{"GET /console/api/session", signedIn, (*exchange).showSession},
		{"GET /console/api/position", readsEvents, (*exchange).showPosition},
		{"GET /console/api/events/search", readsEvents, (*exchange).searchEvents},
		{"GET /console/api/events/{seq}", readsEvents, (*exchange).showEvent},
		{"GET /console/api/causes/{subject}", readsEvents, (*exchange).showCauses},
		{"GET /console/api/runs/search", readsJobs, (*exchange).searchRuns},
		{"GET /console/api/runs/approvals", readsJobs, (*exchange).listApprovals},
		{"GET /console/api/runs/{jid}", readsJobs, (*exchange).outlineRun},
		{"GET /console/api/runs/{jid}/steps/{position}", readsJobs, (*exchange).showStep},
		{"GET /console/api/runs/{jid}/steps/{position}/items", readsJobs, (*exchange).listItems},
		{"GET /console/api/jobs", readsJobs, (*exchange).searchJobs},
		{"GET /console/api/jobs/{jid}", readsJobs, (*exchange).describeJob},
		{"GET /console/api/jobs/{jid}/return", readsJobs, (*exchange).showReturn},
		{"GET /console/api/jobs/{jid}/outcomes", readsJobs, (*exchange).listOutcomes},
		{"GET /console/api/jobs/{jid}/returns/{id}", readsJobs, (*exchange).showReturn},
		{"GET /console/api/rules", readsRules, (*exchange).listRules},
		{"POST /console/api/trials", triesEvents, (*exchange).tryEvent},
		{"GET /console/api/minions", readsMinions, (*exchange).showFleet},
		{"GET /console/api/minions/{id}", readsMinions, (*exchange).showMinion},
		{"GET /console/api/minions/{id}/grains", readsGrains, (*exchange).showGrains},
		{"POST /console/api/minions/{id}/grains/refresh", runsCommands((*exchange).grainsRefresh), (*exchange).refreshGrains},
		{"POST /console/api/keys/{id}/accept", runsCommands(keyDecision("accept")), (*exchange).decideKey},
		{"POST /console/api/keys/{id}/reject", runsCommands(keyDecision("reject")), (*exchange).decideKey},
	}
}

func (x *exchange) consoleFile() error {
	content, mediaType, ok := console.File(x.r.PathValue("path"))
	if !ok {
		return refuse(http.StatusNotFound, "the console has no such file")
	}
	x.confinePage()
	return x.send(http.StatusOK, mediaType, content)
}

// confinePage sets the headers that keep a page and other origins apart.
func (x *exchange) confinePage() {
	header := x.w.Header()
	header.Set("Content-Security-Policy", console.Policy)
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
}

// answer replies with a value, unless there is an error.
func (x *exchange) answer(v any, err error) error {
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, value.NewDict("return", v))
}

// holdsAlso reports whether the caller has a permission that does not depend on the request.
func (x *exchange) holdsAlso(p permission) bool { return p.check(x) == nil }

// showSession says who the caller is, and what the console should offer. The gate still authorizes each request.
func (x *exchange) showSession() error {
	jobs := x.holdsAlso(readsJobs)
	runner := func(name string) bool { return x.holdsAlso(mayCall(wire.Runner, name)) }
	may := value.NewDict(
		"events", x.holdsAlso(readsEvents), "runs", jobs, "approvals", jobs, "jobs", jobs, "rules", x.holdsAlso(readsRules),
		"minions", x.holdsAlso(readsMinions), "connections", x.holdsAlso(readsMetrics),
		"read_grains", x.holdsAlso(readsGrains), "read_keys", x.holdsAlso(readsKeys),
		"try_event", x.holdsAlso(triesEvents), "retry_reaction", runner("reactor.retry"), "dismiss_failure", runner("reactor.dismiss"),
		"read_pauses", runner("natron.pauses"), "pause_all", runner("natron.pause"), "resume_all", runner("natron.resume"),
		"pause_rule", runner("reactor.pause"), "mute_rule", runner("reactor.mute"), "resume_rule", runner("reactor.resume"),
		"read_queue", runner("reactor.queue"), "drop_queued", runner("reactor.drop"))
	for _, verb := range []string{"approve", "deny", "pause", "resume", "cancel", "retry"} {
		may.Set(verb, runner("orch."+verb))
	}
	for _, verb := range []string{"accept", "reject"} {
		may.Set(verb+"_key", x.holdsAlso(mayCall(wire.Wheel, keyFunction(verb))))
	}
	return x.answer(value.NewDict("user", x.caller.name(), "master", x.config.master.ID, "may", may), nil)
}
