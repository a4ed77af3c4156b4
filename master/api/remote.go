package api

import (
	"context"
	"net/http"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
)

// remoteRoutes serve the commands of a user who has run natron login. Those make the requests that they would make of
// the bus, and remoteMethods says which of them are answered.
func remoteRoutes() []route {
	return []route{{"POST " + client.RemotePath + "{method}", permission{check: (*exchange).admitRemote}, (*exchange).answerRemote}}
}

// remoteMethod is one line of the table of the requests that a remote command may make.
type remoteMethod struct {
	name string
	// admit reads and authorizes a request, and returns what answers it.
	admit func(*exchange) (answer func() (any, error), err error)
}

// remoteMethods gives each request the permission of the route that does the same. Any other request is refused.
func remoteMethods() []remoteMethod {
	return []remoteMethod{
		answered(client.ShowSession, always[wire.Nothing](signedIn), (*exchange).remoteSession),

		answered(wire.Submit, func(order *wire.Order) permission { return runsRemote(order.Spec) }, (*exchange).remoteSubmit),
		answered(wire.Await, ownsOrReadsJob, (*exchange).remoteAwait),
		answered(wire.Preview, previews, (*exchange).remotePreview),
		answered(wire.Consult, func(spec *wire.Spec) permission { return runsRemote(*spec) }, remoteConsult),
		answered(wire.Inspect, func(call *wire.Call) permission { return runsRemote(wire.Spec{Kind: wire.Wheel, Call: *call}) }, remoteConsult),

		answered(wire.Send, sendsEvents, (*exchange).remoteSend),
		answered(wire.Follow, always[wire.Cursor](readsEvents), (*exchange).remoteFollow),
		passedOn(wire.Why, readsEvents),

		passedOn(wire.ListRuns, readsJobs),
		passedOn(wire.ShowRun, readsJobs),

		passedOn(wire.RuleStatus, readsRules),
		answered(wire.RuleFailures, always[int](readsRules), (*exchange).failedReactions),
		answered(wire.RuleRetry, always[wire.ReactionRetry](mayCall(wire.Runner, "reactor.retry")), (*exchange).remoteRetry),

		passedOn(connect.StatusMethod, readsMetrics),
	}
}

// answered is a method whose permission may depend on the request.
func answered[Request, Reply any](method wire.Method[Request, Reply], needs func(*Request) permission, answer func(*exchange, Request) (Reply, error)) remoteMethod {
	return remoteMethod{string(method), func(x *exchange) (func() (any, error), error) {
		body, err := x.rawBody()
		if err != nil {
			return nil, err
		}
		var request Request
		if x.mediaType() != client.RemoteType || wire.Decoding.Unmarshal(body, &request) != nil {
			return nil, refuse(http.StatusBadRequest, "the body is no request of a natron command")
		}
		return func() (any, error) {
			reply, err := answer(x, request)
			return &reply, err
		}, needs(&request).check(x)
	}}
}

// passedOn is a method that only reads, and whose reply is the same for all who have a permission.
func passedOn[Request, Reply any](method wire.Method[Request, Reply], p permission) remoteMethod {
	return answered(method, always[Request](p), func(x *exchange, request Request) (Reply, error) { return ask(x, method, request) })
}

func always[Request any](p permission) func(*Request) permission {
	return func(*Request) permission { return p }
}

func (x *exchange) admitRemote() (err error) {
	name := x.r.PathValue("method")
	for _, method := range remoteMethods() {
		if method.name == name {
			x.remoteAnswer, err = method.admit(x)
			return err
		}
	}
	return refuse(http.StatusBadRequest, "this works only on the master, as its user and with -c: the HTTP API does not take the request %.40q", name)
}

func (x *exchange) answerRemote() error {
	reply, err := x.remoteAnswer()
	if err != nil {
		return err
	}
	body, err := wire.Encoding.Marshal(reply)
	if err != nil {
		return err
	}
	return x.send(http.StatusOK, client.RemoteType, body)
}

// poll is ask for a request that waits for news.
func poll[Request, Reply any](x *exchange, method wire.Method[Request, Reply], request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(x.r.Context(), wire.PollTimeout+requestTimeout)
	defer cancel()
	reply, err := bus.Call(ctx, x.client.Client, method, request)
	return reply, x.ifNotReady(err)
}

func (x *exchange) remoteSession(wire.Nothing) (client.Session, error) {
	master, output := x.config.master, value.NewDict()
	for _, name := range []string{"state_output", "state_verbose", "state_output_diff", "state_output_profile"} {
		if v, set := master.Opts.Lookup(name); set {
			output.Set(name, v)
		}
	}
	return client.Session{
		User: x.caller.name(), Token: x.caller.Token, Remaining: x.caller.Remaining,
		Master: master.ID, Timeout: master.Timeout, MaxRequest: x.config.MaxBody, Output: output,
	}, nil
}

func (x *exchange) remoteFollow(cursor wire.Cursor) (wire.Page, error) {
	if cursor.Latest || cursor.Since != 0 { // these do not wait, so the token cannot end meanwhile
		return ask(x, wire.Follow, cursor)
	}
	page, err := poll(x, wire.FollowAs, wire.LimitedCursor{Cursor: cursor, Credential: x.caller.Hash})
	if err != nil {
		return wire.Page{}, err
	}
	if page == nil {
		return wire.Page{}, errNoLogin
	}
	return *page, x.checkSeal(x.caller)
}

func (x *exchange) remoteRetry(retry wire.ReactionRetry) (uint64, error) {
	return ask(x, wire.RuleRetry, wire.ReactionRetry{Reaction: retry.Reaction, Request: x.ownEpoch(retry.Request, "retry"), User: x.caller.name()})
}
