package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// requestTimeout is how long a request waits for a master to answer, as during a restart or an election.
const requestTimeout = 30 * time.Second

// exchange is one request and its answer.
type exchange struct {
	*Server
	w          http.ResponseWriter
	r          *http.Request
	permission permission
	// caller is nil if the route admitted the request without one.
	caller *caller
	// commands are those that the gate has authorised.
	commands []*command
	// remoteAnswer answers the request of a remote command that the gate has admitted.
	remoteAnswer func() (any, error)
	// raw is the body, once it has been read.
	raw []byte
}

// refusal is an error whose message is for the caller.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

// ask makes a request of the master.
func ask[Request, Reply any](x *exchange, method wire.Method[Request, Reply], request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(x.r.Context(), requestTimeout)
	defer cancel()
	reply, err := bus.Call(ctx, x.client.Client, method, request)
	return reply, x.ifNotReady(err)
}

// ifNotReady makes 503 of a refusal by a master that cannot serve, such as a member that is cut off from the others.
// The request is then not at fault, and senders and proxies try again only after a status that says so.
func (x *exchange) ifNotReady(err error) error {
	if remote := new(bus.RemoteError); errors.As(err, &remote) && !errors.Is(err, fs.ErrNotExist) && x.process.Ready() != nil {
		return &refusal{http.StatusServiceUnavailable, remote.Message}
	}
	return err
}

// withStatus gives a status to the master's refusal of a request, which is otherwise 400.
func withStatus(status int, err error) error {
	if remote := new(bus.RemoteError); errors.As(err, &remote) {
		return &refusal{status, remote.Message}
	}
	return err
}

// fail answers with an error. The message of one that nobody expected goes to the log, and not to the caller.
func (x *exchange) fail(err error) {
	answer, remote := new(refusal), new(bus.RemoteError)
	switch {
	case errors.As(err, &answer):
	case errors.As(err, &remote) && errors.Is(err, fs.ErrNotExist):
		answer = &refusal{http.StatusNotFound, remote.Message}
	case errors.As(err, &remote):
		answer = &refusal{http.StatusBadRequest, remote.Message}
	case wire.CutShort(err), errors.Is(err, context.DeadlineExceeded):
		answer = &refusal{http.StatusServiceUnavailable, "no master answered; what was asked for may or may not have been stored"}
	default:
		x.process.Log.Error("an API request failed", "route", x.r.Pattern, "cause", err)
		answer = &refusal{http.StatusInternalServerError, "the request failed; the master's log says why"}
	}
	status := answer.status
	if status == http.StatusForbidden && x.caller != nil {
		x.process.Log.Warn("an API request was not permitted", "route", x.r.Pattern, "user", x.caller.name())
		if x.permission.salt {
			status = http.StatusUnauthorized
		}
	}
	if status == http.StatusUnauthorized {
		x.w.Header().Set("WWW-Authenticate", "Session")
	}
	_ = x.reply(status, value.NewDict("status", status, "return", answer.message)) // text can always be formatted
}

// reply answers with a value, as JSON or, if the caller prefers it, as YAML.
func (x *exchange) reply(status int, v any) error {
	if !prefersYAML(x.r.Header.Get("Accept")) {
		return x.send(status, "application/json", append(value.JSON{}.Append(nil, v), '\n'))
	}
	text, err := yaml.Style{}.Format(v)
	if err != nil {
		return err
	}
	return x.send(status, "application/x-yaml", []byte(text))
}

// send answers with a body. It returns nil, since nobody is left to tell if the caller has gone.
func (x *exchange) send(status int, contentType string, body []byte) error {
	x.w.Header().Set("Content-Type", contentType)
	x.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.w.WriteHeader(status)
	_ = x.write(body)
	return nil
}

// write sends bytes now, and gives up on a caller who has stopped reading.
func (x *exchange) write(data []byte) error {
	const part = 256 << 10
	control := http.NewResponseController(x.w)
	for more := true; more; more = len(data) > 0 {
		if err := control.SetWriteDeadline(time.Now().Add(transferTime)); err != nil {
			return err
		}
		count, err := x.w.Write(data[:min(len(data), part)])
		data = data[count:]
		if err != nil {
			return err
		}
	}
	return cmp.Or(control.Flush(), control.SetWriteDeadline(time.Time{}))
}

func isYAML(mediaType string) bool {
	return mediaType == "application/x-yaml" || mediaType == "application/yaml" || mediaType == "text/yaml"
}

// prefersYAML reads an Accept header. Of two types with the same weight the earlier wins, and either wins over a wildcard.
func prefersYAML(accept string) (prefers bool) {
	best, wild := 0.0, false
	for item := range strings.SplitSeq(accept, ",") {
		mediaType, params, _ := mime.ParseMediaType(item) // what is malformed names no type
		weight, _ := strconv.ParseFloat(cmp.Or(params["q"], "1"), 64)
		wildcard := mediaType == "*/*" || mediaType == "application/*"
		if (wildcard || isYAML(mediaType) || mediaType == "application/json") && (weight > best || weight == best && wild) {
			best, wild, prefers = weight, wildcard, isYAML(mediaType)
		}
	}
	return prefers
}

// number returns a parameter of the query that counts something, or a fallback if it is not there.
func (x *exchange) number(name string, fallback int) (int, error) {
	text := x.r.URL.Query().Get(name)
	if text == "" {
		return fallback, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 {
		return 0, refuse(http.StatusBadRequest, "%s is %.40q, want a number above 0", name, text)
	}
	return number, nil
}
