package api

import (
	"cmp"
	"crypto/hmac"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api/acl"
)

// cookieName is that of CherryPy's sessions.
const cookieName = "session_id"

// caller is who a request comes from.
type caller struct {
	// Credential has no hash if the request came with a password.
	wire.Credential
	// byPassword is set if it did, so that a missing hash is never taken for that.
	byPassword bool
	token      string
	may        acl.List
	// identified is when the master told how long the credential remains valid.
	identified time.Time
}

// name returns the user that jobs and logs record, or "" for a nil caller.
func (c *caller) name() string {
	if c == nil {
		return ""
	}
	return c.User()
}

// nameInBackend returns the name by which the caller's part of external_auth knows them.
func (c *caller) nameInBackend() string { return strings.TrimPrefix(c.Name, wire.SignOnPrefix) }

// permission is what a route asks of its caller. The zero value admits nobody.
type permission struct {
	// open, if set, may admit a request that has no caller.
	open func(*exchange) (bool, error)
	// check authorizes the request of a caller who is known.
	check func(*exchange) error
	// inBody lets each command bring its own credentials, and inQuery lets the token stand in the URL.
	inBody, inQuery bool
	// salt is set on Salt's own routes.
	salt bool
}

func (p permission) orInBody() permission  { p.inBody = true; return p }
func (p permission) orInQuery() permission { p.inQuery = true; return p }

var (
	anyone       = permission{open: func(*exchange) (bool, error) { return true, nil }}
	signedIn     = permission{check: func(*exchange) error { return nil }}
	readsEvents  = holds("read events, which needs @events", acl.List.Events)
	readsJobs    = holds("read jobs, which needs @jobs", acl.List.Jobs)
	readsMetrics = holds("read metrics, which needs @metrics", acl.List.Metrics)
	sendsHook    = permission{open: (*exchange).hookIsVerified, check: (*exchange).mayHook}
)

// holds admits the callers whose permission list passes a test. The action completes "the caller may not".
func holds(action string, test func(acl.List) (bool, error)) permission {
	return permission{check: func(x *exchange) error {
		allowed, err := test(x.caller.may)
		return x.caller.admit(action, allowed, err)
	}}
}

// admit refuses an action that the caller's permission list does not allow, or on which it gave no answer.
func (c *caller) admit(action string, allowed bool, err error) error {
	if err != nil {
		return refuse(http.StatusForbidden, "the permissions of %s cannot be applied: %v", c.name(), err)
	}
	if !allowed {
		return forbid(c, action+wholeHint)
	}
	return nil
}

// mayCall admits the callers who may call a runner or a wheel function whatever its arguments.
func mayCall(kind wire.Kind, function string) permission {
	return holds("call the "+string(kind)+" function "+function, func(l acl.List) (bool, error) {
		return l.Master(kind, wire.Call{Fun: function})
	})
}

// runsCommands admits a request if each of the commands that it stands for is allowed, and leaves them in the exchange.
// This is the only place that makes a command fit to start.
func runsCommands(read func(*exchange) ([]*command, error)) permission {
	return permission{check: func(x *exchange) error {
		commands, err := read(x)
		for i := 0; i < len(commands) && err == nil; i++ {
			err = x.authorise(commands[i])
		}
		// A target is authorized again when its job is stored. This only keeps a refused request from running in part.
		for i := 0; i < len(commands) && len(commands) > 1 && err == nil; i++ {
			_, err = x.submit(commands[i], true)
		}
		x.commands = commands
		return err
	}}
}

const wholeHint = " (a permission matches a whole name, argument or path; end its pattern with .* to allow all that begin so)"

func forbid(c *caller, action string) error {
	return refuse(http.StatusForbidden, "%s may not %s", c.name(), action)
}

var errNoLogin = refuse(http.StatusUnauthorized, "the request has no valid token: it is missing, unknown, revoked, suspended by a restore or expired")

// gate decides whether a request reaches its handler.
func (x *exchange) gate() (err error) {
	p := x.permission
	if x.crossOrigin.Check(x.r) != nil && !x.trustsOrigin(x.r) {
		return refuse(http.StatusForbidden, "a page of another origin made this request, and cors_origin does not name it")
	}
	if p.open != nil {
		if admitted, err := p.open(x); admitted || err != nil {
			return err
		}
	}
	if p.check == nil {
		return errNoLogin
	}
	if !p.inBody {
		if x.caller, err = x.identify(x.presentedToken()); err != nil {
			return err
		}
		if err := x.checkExpectedUser(); err != nil {
			return err
		}
	}
	return p.check(x)
}

// checkExpectedUser refuses a request from a page that shows another user than the caller. Tabs share a cookie, which
// signing in replaces for all of them.
func (x *exchange) checkExpectedUser() error {
	header := x.r.Header.Get("Natron-Expected-User")
	if expected, _ := url.PathUnescape(header); header != "" && expected != x.caller.name() {
		return refuse(http.StatusUnauthorized, "the request was meant to be made as %.100q, but %s is signed in", expected, x.caller.name())
	}
	return nil
}

// presentedToken returns the token that a request came with. A cookie counts only if no other origin had it sent.
func (x *exchange) presentedToken() string {
	token := x.r.Header.Get("X-Auth-Token")
	if scheme, bearer, _ := strings.Cut(x.r.Header.Get("Authorization"), " "); token == "" && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(bearer)
	}
	if x.permission.inQuery {
		token = cmp.Or(token, x.r.URL.Query().Get("token"), x.r.URL.Query().Get("salt_token"))
	}
	site := x.r.Header.Get("Sec-Fetch-Site")
	if cookie, err := x.r.Cookie(cookieName); token == "" && err == nil && site != "cross-site" && site != "same-site" && x.crossOrigin.Check(x.r) == nil {
		return cookie.Value
	}
	return token
}

// identify returns whom a token belongs to.
func (x *exchange) identify(token string) (*caller, error) {
	if len(token) != 2*tokenBytes {
		return nil, errNoLogin
	}
	credential, err := ask(x, wire.Identify, hashOf(token))
	if err != nil || credential == nil {
		return nil, cmp.Or(err, errNoLogin)
	}
	c := &caller{Credential: *credential, token: token, identified: time.Now()}
	if err := x.checkSeal(c); err != nil {
		return nil, err
	}
	if c.Eauth != "" && !c.OwnPermissions {
		c.may = x.config.backends[c.Eauth].permissions(c.nameInBackend(), c.Groups)
	} else if c.may, err = acl.Parse(c.Permissions, x.config.nodegroups()); err != nil {
		return nil, refuse(http.StatusUnauthorized, "the token no longer fits the configuration: %v", err)
	}
	return c, nil
}

// checkSeal ends a login whose back end, user or password is gone.
func (s *Server) checkSeal(c *caller) error {
	if c.Eauth == "" {
		return nil
	}
	b := s.config.backends[c.Eauth]
	if b == nil {
		return errNoLogin
	}
	stored, err := b.stored(c.Name)
	if err == nil && !hmac.Equal(c.Seal, sign(c.token, []byte(stored))) {
		return errNoLogin
	}
	return err
}

// authorise settles whose command it is, and whether its client type, function and arguments are allowed.
func (x *exchange) authorise(c *command) (err error) {
	c.caller = x.caller
	if x.permission.inBody {
		if c.caller, err = x.callerInBody(c.credentials); err != nil {
			return err
		}
		x.caller = c.caller
	}
	if x.permission.salt {
		if err := x.config.checkEnabled(c.client.name); err != nil {
			return err
		}
	}
	c.spec.User = c.caller.name()
	if c.spec.AnswersApproval() {
		c.spec.Groups = x.config.backends[c.caller.Eauth].groupsOf(c.caller)
	}
	if c.spec.Kind == wire.Local {
		c.anywhere, c.within, err = c.caller.may.Minions(c.spec.Call)
	} else {
		c.anywhere, err = c.caller.may.Master(c.spec.Kind, c.spec.Call)
	}
	action := "make this call of the " + string(c.spec.Kind) + " function " + c.spec.Call.Fun
	if err := c.caller.admit(action, c.anywhere || c.within != nil, err); err != nil {
		return err
	}
	probes, err := c.caller.may.Probes(c.spec)
	return c.caller.admit("match pillar by a pattern, which needs pillar.items on every minion; give the exact value", !probes, err)
}

// callerInBody returns the caller of a command that may have its own token or password.
func (x *exchange) callerInBody(given *value.Dict) (*caller, error) {
	if given.Get("token") == nil && given.Get("eauth") != nil {
		c, _, err := x.checkPassword(given)
		return c, err
	}
	return x.identify(cmp.Or(given.Str("token"), x.presentedToken()))
}

// submit starts an authorised command's job, if the master finds its target within the caller's permissions.
func (x *exchange) submit(c *command, trial bool) (wire.Started, error) {
	if c.caller.Hash == "" && !c.caller.byPassword {
		return wire.Started{}, errNoLogin
	}
	decision, err := ask(x, wire.SubmitAs, wire.LimitedOrder{
		Order:      wire.Order{Number: cmp.Or(c.number, newNumber()), Spec: c.spec},
		Credential: c.caller.Hash, Anywhere: c.anywhere, Within: c.within, Trial: trial,
	})
	switch {
	case decision.Ended:
		err = errNoLogin
	case decision.Outside:
		err = forbid(c.caller, "run "+c.spec.Call.Fun+" on every minion that the target selects"+wholeHint)
	}
	return decision.Started, err
}
