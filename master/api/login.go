package api

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// loginRefused is what the log says, whatever the back end.
const loginRefused = "a login to the API was refused"

var errWrongPassword = refuse(http.StatusUnauthorized, "the eauth, username and password do not let anyone in")

// usableName keeps out names that would pass, in a job or a log, for a token's or a minion's.
func usableName(user string) bool {
	return user != "" && len(user) <= wire.MaxID && utf8.ValidString(user) &&
		!strings.ContainsFunc(user, func(r rune) bool { return r == ':' || !unicode.IsGraphic(r) })
}

// secretText returns text, or a number as it was written, and else "". Unlike a binder it never quotes the value.
func secretText(e value.Entry) string {
	switch e.Value.(type) {
	case int64, float64:
		return cmp.Or(e.Raw, value.Str(e.Value))
	}
	text, _ := value.String(e.Value)
	return text
}

// checkPassword returns the caller whom an eauth, a username and a password prove, and what the back end has stored.
func (x *exchange) checkPassword(given *value.Dict) (c *caller, stored string, err error) {
	text := func(key string) string {
		e, _ := given.Entry(key)
		return secretText(e)
	}
	eauth, user, password, from := text("eauth"), text("username"), text("password"), addressOf(x.r)
	if eauth == oidcBackend && x.config.provider() != nil {
		return nil, "", refuse(http.StatusUnauthorized, "oidc takes no password; sign in with the console or with natron login")
	}
	b, account := x.config.backends[eauth], eauth+":"+user
	if eauth == "sharedsecret" {
		account = eauth // every name guesses at the same password
	}
	counted := suspects(hashOf(eauth+":"+user), hashOf(account), from)
	usesModule, checking := x.usesModule(eauth), x.checking
	if usesModule {
		checking = b.asking
	}
	select {
	case checking <- struct{}{}:
		defer func() { <-checking }()
	case <-x.r.Context().Done():
		return nil, "", x.r.Context().Err()
	}
	if wait := x.throttle.wait(counted); wait > 0 {
		x.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		return nil, "", refuse(http.StatusTooManyRequests, "too many wrong passwords; try again later")
	}
	c = &caller{Credential: wire.Credential{Name: user, Eauth: eauth}, byPassword: true}
	proved, logged := false, user
	if !b.names(user) {
		logged = "" // it may be a password in the wrong field
	}
	if b != nil && usableName(user) && password != "" && x.mayLogInFrom(user) {
		if stored, err = b.stored(user); err != nil {
			return nil, "", err
		}
		if usesModule {
			proved, err = x.askModule(c, password)
		} else {
			proved, err = b.matches(stored, password)
			c.may = b.permissions(user, nil)
		}
		if err != nil {
			x.process.Log.Error("cannot check a password", "eauth", eauth, "user", logged, "cause", err)
		}
	}
	if proved {
		return c, stored, nil
	}
	x.throttle.fail(counted)
	x.process.Log.Warn(loginRefused, "user", logged, "address", from)
	return nil, "", errWrongPassword
}

func (x *exchange) mayLogInFrom(user string) bool {
	allowed, named := x.config.loginFrom[user]
	if !named {
		allowed = x.config.loginFrom["*"]
	}
	return x.config.loginFrom == nil || allowed.contain(addressOf(x.r))
}

// lifetime returns how long a login lasts. A wish of someone who may not choose is passed over, as in Salt.
func (c *Config) lifetime(who *caller, wish any) (time.Duration, error) {
	byBackend, _ := c.ExpireOverride.(*value.Dict)
	choosers, _ := value.Items(byBackend.Get(who.Eauth))
	if wish == nil || c.ExpireOverride != true && !value.Contains(choosers, who.nameInBackend()) {
		return c.TokenExpire, nil
	}
	lifetime, err := fn.Convert[time.Duration](wish)
	if err != nil || lifetime <= 0 {
		return 0, refuse(http.StatusBadRequest, "token_expire is %s, want a number of seconds above 0", value.Show(wish))
	}
	return lifetime, nil
}

// logIn stores a login for whom a password proves.
func (x *exchange) logIn(given *value.Dict, userKey string) (*value.Dict, error) {
	c, stored, err := x.checkPassword(given)
	if err != nil {
		return nil, err
	}
	return x.storeLogin(c, stored, given.Get("token_expire"), userKey)
}

// storeLogin stores a login, makes it the exchange's caller, and describes it as Salt does.
func (x *exchange) storeLogin(c *caller, stored string, lifetimeWish any, userKey string) (*value.Dict, error) {
	lifetime, err := x.config.lifetime(c, lifetimeWish)
	if err != nil {
		return nil, err
	}
	c.token = newToken(&c.Credential, lifetime)
	c.Seal = sign(c.token, []byte(stored))
	if _, err := ask(x, wire.Grant, wire.Granting{Number: newNumber(), Credential: c.Credential}); err != nil {
		return nil, err
	}
	x.caller = c
	x.process.Log.Info("a user logged in to the API", "user", c.Name, "eauth", c.Eauth, "address", addressOf(x.r))
	return value.NewDict("token", c.token, "expire", float64(c.Expire)/1e6, "start", float64(c.Start)/1e6, userKey, c.Name, "eauth", c.Eauth), nil
}

// loginCookie has a browser keep a token for a time. A negative one removes it.
func (x *exchange) loginCookie(token string, lifetime time.Duration) *http.Cookie {
	return &http.Cookie{
		Name: cookieName, Value: token, Path: x.config.RootPrefix + "/", MaxAge: int(math.Ceil(lifetime.Seconds())),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: x.r.TLS != nil || x.r.Header.Get("X-Forwarded-Proto") == "https",
	}
}

func (x *exchange) askForLogin() error {
	x.w.Header().Set("WWW-Authenticate", "Session")
	return x.reply(http.StatusOK, value.NewDict("status", nil, "return", "Please log in"))
}

func (x *exchange) login() error {
	chunks, err := x.chunks()
	if err != nil {
		return err
	}
	if len(chunks) == 0 {
		return errWrongPassword
	}
	login, err := x.logIn(chunks[0], "user")
	if err != nil {
		return err
	}
	c := x.caller
	login.Set("perms", c.may.Written())
	if c.may == nil {
		login.Set("perms", value.NewDict())
	}
	x.w.Header().Set("X-Auth-Token", c.token)
	http.SetCookie(x.w, x.loginCookie(c.token, time.Duration(c.Expire-c.Start)*time.Microsecond))
	return x.reply(http.StatusOK, value.NewDict("return", value.NewList(login)))
}

// makeTokens is login without a cookie.
func (x *exchange) makeTokens() error {
	chunks, err := x.chunks()
	if err != nil {
		return err
	}
	logins := value.NewList()
	for _, chunk := range chunks {
		login, err := x.logIn(chunk, "name")
		if err != nil {
			return err
		}
		logins.Items = append(logins.Items, login)
	}
	return x.reply(http.StatusOK, logins)
}

// logout ends a login. An API token outlives it, because clients log out as a matter of course.
func (x *exchange) logout() error {
	answer := "An API token stays valid until it is revoked"
	if !x.caller.Token {
		if _, err := ask(x, wire.Revoke, wire.Revocation{Number: newNumber(), Hash: x.caller.Hash}); err != nil {
			return err
		}
		answer = "Your token has been cleared"
	}
	http.SetCookie(x.w, x.loginCookie("", -time.Second))
	return x.reply(http.StatusOK, value.NewDict("return", answer))
}
