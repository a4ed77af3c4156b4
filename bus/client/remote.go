package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// A command's request goes to the HTTP API as a POST to RemotePath and its method, with the bus's CBOR both ways.
const (
	RemotePath = "/cli/"
	RemoteType = "application/cbor"
	// JobHeader comes with the answer that starts a job. Sent back, it proves that this token started that job.
	JobHeader   = "Natron-Job-Proof"
	tokenHeader = "X-Auth-Token"
)

// ShowSession is the one request that the API answers itself.
const ShowSession wire.Method[wire.Nothing, Session] = "session"

// Session is whom a token belongs to, and what a command would otherwise read from the master's configuration.
type Session struct {
	User, Master string
	// Token is set for an API token.
	Token bool
	// Remaining is the time until the token expires, or 0 for never.
	Remaining time.Duration
	Timeout   time.Duration
	// MaxRequest is the most bytes in a request.
	MaxRequest int64
	// Output holds the options that say how states are printed.
	Output *value.Dict
}

// remote carries a command's requests to the API.
type remote struct {
	api   *API
	token string
	// onState and maxRequest are set once the API has answered. Until then no request is repeated.
	onState    func(error)
	maxRequest int64

	mu sync.Mutex
	// proof is that of the latest job.
	proof string
}

// Dial connects as the holder of a token, and fails if the API does not answer now. Later requests are repeated until
// it does. OnState is told the cause of each failure, and nil at each answer.
func (a *API) Dial(ctx context.Context, token string, onState func(error)) (*Client, error) {
	r := &remote{api: a, token: token}
	relayed := bus.Through(r.relay)
	session, err := bus.Call(ctx, relayed, ShowSession, wire.Nothing{})
	if err != nil {
		return nil, err
	}
	r.onState, r.maxRequest = onState, session.MaxRequest
	return &Client{Client: relayed, Config: &config.Master{Timeout: session.Timeout}, Session: &session}, nil
}

// relay repeats a request with the same bytes, whose number keeps it from taking effect twice.
func (r *remote) relay(ctx context.Context, method string, request []byte) ([]byte, error) {
	if r.maxRequest > 0 && int64(len(request)) > r.maxRequest {
		return nil, fmt.Errorf("%w: it has %d bytes, and the master's max_request_body_size is %d", errTooLarge, len(request), r.maxRequest)
	}
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		reply, err := r.try(ctx, method, request)
		switch {
		case err != nil && ctx.Err() != nil:
			return nil, ctx.Err()
		case r.onState == nil:
			return reply, err
		case !mayPass(err):
			r.report(nil)
			return reply, err
		}
		r.report(err)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (r *remote) report(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.onState(err)
}

func (r *remote) try(ctx context.Context, method string, request []byte) ([]byte, error) {
	header := http.Header{"Content-Type": {RemoteType}, tokenHeader: {r.token}}
	r.mu.Lock()
	header.Set(JobHeader, r.proof)
	r.mu.Unlock()
	reply, answered, err := r.api.post(ctx, RemotePath+method, header, request)
	if err != nil {
		return nil, err
	}
	if answered.Get("Content-Type") != RemoteType {
		return nil, &Refusal{http.StatusOK, r.api.URL + " does not answer as Natron's API does"}
	}
	if proof := answered.Get(JobHeader); proof != "" {
		r.mu.Lock()
		r.proof = proof
		r.mu.Unlock()
	}
	return reply, nil
}

// mayPass reports whether an error is that of a network, a proxy or a master that is down for now.
func mayPass(err error) bool {
	if refusal := new(Refusal); errors.As(err, &refusal) {
		return refusal.Status >= http.StatusBadGateway && refusal.Status <= http.StatusGatewayTimeout
	}
	return err != nil && !errors.As(err, new(*tls.CertificateVerificationError))
}
