package api

import (
	"net/http"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// pauseRoutes each stand for a runner, which is also their permission, but for that of the console's banner.
func pauseRoutes() []route {
	return []route{
		{"GET /pauses", runsCommands(pauseCommand("natron.pauses")), (*exchange).readPauses},
		{"GET /console/api/pause", signedIn, (*exchange).showMasterPause},
		{"POST /pause", runsCommands(pauseCommand("natron.pause")), (*exchange).changePause},
		{"POST /resume", runsCommands(pauseCommand("natron.resume")), (*exchange).changePause},
		{"POST /rules/{name}/pause", runsCommands(pauseCommand("reactor.pause")), (*exchange).changePause},
		{"POST /rules/{name}/mute", runsCommands(pauseCommand("reactor.mute")), (*exchange).changePause},
		{"POST /rules/{name}/resume", runsCommands(pauseCommand("reactor.resume")), (*exchange).changePause},
		{"GET /rules/{name}/queue", runsCommands(pauseCommand("reactor.queue")), (*exchange).readPauses},
		{"POST /rules/{name}/drop", runsCommands(pauseCommand("reactor.drop")), (*exchange).changePause},
	}
}

// pauseCommand returns what reads a request as the call of a runner. That is given all of the query and the body, so a
// misspelt key is refused instead of widening the change.
func pauseCommand(runner string) func(*exchange) ([]*command, error) {
	return func(x *exchange) ([]*command, error) {
		args := fn.Call()
		if name := x.r.PathValue("name"); name != "" {
			args = fn.Call(name)
		}
		body, err := x.body()
		given, isMap := body.(*value.Dict)
		if err == nil && !isMap && body != nil {
			err = refuse(http.StatusBadRequest, "the body holds a %s, want a map or nothing", value.TypeName(body))
		}
		for key, v := range given.All() {
			args = args.With(value.Str(key), v)
		}
		for key, values := range x.r.URL.Query() {
			args = args.With(key, values[0])
		}
		return []*command{{spec: wire.Spec{Kind: wire.Runner, Call: wire.CallOf(runner, args)}}}, err
	}
}

func (x *exchange) readPauses() error {
	found, err := ask(x, wire.Consult, x.commands[0].spec)
	if err != nil {
		return withStatus(http.StatusBadRequest, err)
	}
	return x.answer(found.V, nil)
}

func (x *exchange) changePause() error {
	_, result, err := x.submitAtomic(x.commands[0], http.StatusBadRequest)
	if err != nil && strings.Contains(err.Error(), wire.Outdated) { // a job's verdict keeps only an error's text
		return refuse(http.StatusConflict, "%v", err)
	}
	return x.answer(result, err)
}

// showMasterPause gives the master's own pause, or null. Everybody who is signed in may know that nothing starts.
func (x *exchange) showMasterPause() error {
	found, err := ask(x, wire.Consult, wire.Spec{Kind: wire.Runner, Call: wire.Call{Fun: "natron.pauses"}})
	if pauses, _ := value.Items(found.V); len(pauses) > 0 {
		if first, _ := pauses[0].(*value.Dict); first.Str("rule") == "" {
			return x.answer(value.Mask(first), err)
		}
	}
	return x.answer(nil, err)
}
