package vault

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// signInPause is the least time between sign-ins that may be of no use. Vault locks a role out after a few that fail.
const signInPause = 5 * time.Second

// token is the result of one sign-in. It does not change.
type token struct {
	server *server
	text   string
	since  time.Time
}

func (t *token) request(ctx context.Context, path string, body *value.Dict) (*value.Dict, error) {
	return t.server.request(ctx, t.text, path, body)
}

// mayBeDead tells a token that has run out or was revoked from one whose policy denies a request. Both get 403, only
// newer servers say which, and a policy need not let a token look itself up.
func (t *token) mayBeDead(ctx context.Context, denial error) bool {
	if strings.Contains(denial.Error(), "invalid token") {
		return true
	}
	if time.Since(t.since) < signInPause {
		return false
	}
	_, err := t.request(ctx, "auth/token/lookup-self", nil)
	return isDenied(err)
}

// session is the present token and what is known of it.
type session struct {
	settings settings
	server   *server
	token    *token
	// expires is zero for a token that lasts, and renewAt for one that is not renewed.
	expires, renewAt time.Time
	// usesLeft counts down for a token with a limit, and is otherwise below 0.
	usesLeft int
	// failure is that of the last sign-in. It is the answer to all who began to wait before retryAt.
	failure error
	retryAt time.Time
}

// takeToken returns a token for one request, other than one that is dead.
func (c *Client) takeToken(ctx context.Context, dead *token) (*token, error) {
	asked := time.Now()
	if err := c.lock(ctx); err != nil {
		return nil, err
	}
	defer c.unlock()
	s := &c.session
	if s.usable() && s.token != dead {
		_ = s.renewIfDue(ctx) // the token is good for a while yet, and the request will tell if Vault is down
	}
	if !s.usable() || s.token == dead {
		if err := c.signInOnce(ctx, asked); err != nil {
			return nil, err
		}
	}
	s.usesLeft--
	return s.token, nil
}

func (c *Client) lock(ctx context.Context) error {
	select {
	case c.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (c *Client) unlock() { <-c.turn }

func (s *session) usable() bool {
	return s.token != nil && s.usesLeft != 0 && (s.expires.IsZero() || time.Now().Before(s.expires))
}

// signInOnce signs in, unless that has failed while the caller waited or was refused just before.
func (c *Client) signInOnce(ctx context.Context, asked time.Time) error {
	s := &c.session
	if s.failure != nil && asked.Before(s.retryAt) {
		return s.failure
	}
	err := c.signIn(ctx)
	if ctx.Err() == nil {
		s.failure, s.retryAt = err, time.Now()
	}
	if answer, ok := errors.AsType[*statusError](err); ok && answer.status < 500 {
		s.retryAt = s.retryAt.Add(signInPause)
	}
	if err == nil {
		select {
		case c.signedIn <- struct{}{}:
		default:
		}
	}
	return err
}

func (c *Client) signIn(ctx context.Context) error {
	s := &c.session
	options, err := c.resolved(ctx)
	if err != nil {
		return err
	}
	if s.server == nil || options.serverOptions != s.settings.serverOptions {
		server, err := newServer(options)
		if err != nil {
			return err
		}
		s.server = server
	}
	s.settings = options
	if options.Method == "approle" {
		return s.logIn(ctx)
	}
	return s.lookUp(ctx)
}

func (s *session) logIn(ctx context.Context) error {
	login := value.NewDict("role_id", s.settings.RoleID)
	if s.settings.SecretID != "" {
		login.Set("secret_id", s.settings.SecretID)
	}
	began := time.Now()
	answer, err := s.server.request(ctx, "", "auth/"+strings.Trim(s.settings.Mount, "/")+"/login", login)
	if err != nil {
		return fmt.Errorf("cannot sign in with the AppRole: %w", err)
	}
	auth := answer.Dict("auth")
	if auth.Str("client_token") == "" {
		return errors.New("cannot sign in with the AppRole: Vault's answer has no token")
	}
	s.token, s.usesLeft = &token{s.server, auth.Str("client_token"), began}, -1
	if uses, _ := value.Number(auth.Get("num_uses")); uses > 0 {
		s.usesLeft = int(uses)
	}
	s.setLifetime(began, auth.Get("lease_duration"), auth.Get("renewable"))
	return nil
}

// lookUp takes the configured token, and learns its lifetime if its policy allows that.
func (s *session) lookUp(ctx context.Context) error {
	t := &token{s.server, s.settings.Token, time.Now()}
	answer, err := t.request(ctx, "auth/token/lookup-self", nil)
	if err != nil && !isDenied(err) {
		return err
	}
	s.token, s.usesLeft = t, -1
	s.setLifetime(t.since, answer.Dict("data").Get("ttl"), answer.Dict("data").Get("renewable"))
	return nil
}

func (s *session) setLifetime(from time.Time, ttl, renewable any) {
	s.expires, s.renewAt = time.Time{}, time.Time{}
	seconds, _ := value.Number(ttl)
	if seconds <= 0 {
		return
	}
	lifetime := time.Duration(seconds) * time.Second
	s.expires = from.Add(lifetime)
	if renewable == true && s.settings.Increment != false {
		s.renewAt = from.Add(lifetime / 2)
	}
}

func (s *session) renewIfDue(ctx context.Context) error {
	began := time.Now()
	if s.renewAt.IsZero() || began.Before(s.renewAt) {
		return nil
	}
	body := value.NewDict()
	if increment := s.settings.Increment; value.Truth(increment) && increment != true {
		body.Set("increment", increment)
	}
	s.usesLeft--
	answer, err := s.token.request(ctx, "auth/token/renew-self", body)
	switch {
	case err == nil && value.Truth(answer.Dict("auth").Get("lease_duration")):
		s.setLifetime(began, answer.Dict("auth").Get("lease_duration"), answer.Dict("auth").Get("renewable"))
	case err == nil, isDenied(err): // it is at its end, or may not be renewed
		s.renewAt = time.Time{}
	default:
		s.renewAt = time.Now().Add(min(max(time.Until(s.expires)/2, time.Second), time.Minute))
	}
	return err
}

// Renew keeps the token alive while nothing uses it, until the context ends. A daemon runs it.
func (c *Client) Renew(ctx context.Context, log *slog.Logger) {
	if c == nil {
		return
	}
	options, err := c.settings()
	if err != nil {
		log.Warn("Vault cannot be used", "cause", err)
		return
	}
	reported := false
	for {
		pause, err := c.renewIdle(ctx, options.Method == "token")
		if err != nil && !reported && ctx.Err() == nil {
			log.Warn("the Vault token cannot be renewed", "cause", err)
		}
		reported = err != nil
		select {
		case <-ctx.Done():
			return
		case <-c.signedIn:
		case <-time.After(pause):
		}
	}
}

// renewIdle returns when to call it again. A configured token ages from the start; an AppRole signs in when it is needed.
func (c *Client) renewIdle(ctx context.Context, configured bool) (pause time.Duration, err error) {
	if err := c.lock(ctx); err != nil {
		return 0, err
	}
	defer c.unlock()
	s := &c.session
	switch {
	case s.usable():
		err = s.renewIfDue(ctx)
	case configured:
		err = c.signInOnce(ctx, time.Now())
	}
	switch {
	case s.usable() && !s.renewAt.IsZero():
		return time.Until(s.renewAt), err
	case err != nil:
		return signInPause, err
	}
	return time.Hour, nil
}
