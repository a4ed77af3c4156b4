package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/oauth2"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api/signon"
	"github.com/natronhq/natron/master/connect"
)

// The master keeps nothing about a sign-on that is under way, so any member can finish one. For the console the PKCE verifier is in a
// cookie of the browser. A command keeps its own, and the state says where its code goes.
const (
	signOnPath   = "/login/oidc"
	callbackPath = signOnPath + "/callback"
	// commandState begins the state of a command's sign-on. Its port, a dot and its own state follow. The port 0 has the code shown.
	commandState = "command."
	// maxReturn is the most bytes in the console's address to which a user returns.
	maxReturn = 2000
)

func signOnRoutes() []route {
	return []route{
		{"GET /login/methods", anyone, (*exchange).listMethods},
		{"GET " + signOnPath, anyone, inBrowser((*exchange).beginSignOn)},
		{"GET " + callbackPath, anyone, inBrowser((*exchange).finishSignOn)},
		{"POST " + signOnPath + "/token", anyone, (*exchange).tradeCode},
	}
}

var errNoSignOn = refuse(http.StatusNotFound, "this master has no single sign-on: external_auth has no oidc")

// provider returns nil if there is no single sign-on.
func (c *Config) provider() *provider {
	if b := c.backends[oidcBackend]; b != nil {
		p, _ := b.passwords.(*provider)
		return p
	}
	return nil
}

func (x *exchange) listMethods() error {
	var names []string
	methods := value.NewDict("password", nil, oidcBackend, nil)
	for name, b := range x.config.backends {
		if p, ok := b.passwords.(*provider); ok {
			methods.Set(oidcBackend, value.NewDict("label", p.Label, "url", x.config.publicRoot()+signOnPath))
		} else {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	methods.Set("password", value.Strings(names))
	return x.answer(methods, nil)
}

// inBrowser has a route's refusals shown as a page.
func inBrowser(handle func(*exchange) error) func(*exchange) error {
	return func(x *exchange) error {
		err := errNoSignOn
		if x.config.provider() != nil {
			err = handle(x)
		}
		if refused := new(refusal); errors.As(err, &refused) {
			return x.showPage(refused.status, "You are not signed in", fmt.Sprintf(`<p class="callout bad">%s</p><a class="button" href="%s">Back to the console</a>`,
				html.EscapeString(refused.message), html.EscapeString(x.config.publicRoot()+"/console/")))
		}
		return err
	}
}

// showPage answers with some markup, in the console's style.
func (x *exchange) showPage(status int, title, markup string) error {
	page := `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">` +
		`<meta name="color-scheme" content="light dark"><title>` + title + ` · Natron</title>`
	console := strings.Repeat("../", strings.Count(strings.TrimPrefix(x.r.URL.Path, x.config.RootPrefix), "/")-1) + "console/"
	for _, sheet := range []string{"base", "shell", "widgets"} {
		page += `<link rel="stylesheet" href="` + console + `css/` + sheet + `.css">`
	}
	x.confinePage()
	return x.send(status, "text/html; charset=utf-8", []byte(page+`<main class="login"><h1>`+title+`</h1><div class="card stack">`+markup+`</div></main></html>`))
}

func (x *exchange) redirect(address string) error {
	x.w.Header().Set("Location", address)
	return x.send(http.StatusSeeOther, "text/plain", nil)
}

// signOnCookie returns the cookie of a sign-on that is under way. Unlike a login's it comes along when the provider sends the browser back.
func (c *Config) signOnCookie(content string, seconds int) *http.Cookie {
	cookie := &http.Cookie{Name: "natron_sign_on", Value: content, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if c.isPublicOverTLS() {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true // no neighboring host can set it
	}
	return cookie
}

func stateFor(verifier string) string { return hashOf("state:" + verifier) }

// beginSignOn sends the browser to the provider.
func (x *exchange) beginSignOn() error {
	query := x.r.URL.Query()
	if query.Has("challenge") {
		return x.beginForCommand(query)
	}
	verifier := oauth2.GenerateVerifier()
	address, err := x.authorizationURL(stateFor(verifier), oauth2.S256ChallengeFromVerifier(verifier))
	if err != nil {
		return err
	}
	content := verifier + "." + base64.RawURLEncoding.EncodeToString([]byte(consoleFragment(query.Get("to"))))
	http.SetCookie(x.w, x.config.signOnCookie(content, int(signon.Timeout.Seconds())))
	return x.redirect(address)
}

func (x *exchange) authorizationURL(state, challenge string) (string, error) {
	address, err := x.config.provider().authorizationURL(x.config.publicRoot()+callbackPath, state, challenge)
	if err != nil {
		return "", x.refuseSignOn("", err)
	}
	return address, nil
}

// consoleFragment returns a page of the console, such as #/runs, or "" for anything else. No fragment leads off this site.
func consoleFragment(to string) string {
	if !strings.HasPrefix(to, "#/") || len(to) > maxReturn || strings.ContainsFunc(to, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return ""
	}
	return to
}

func (x *exchange) beginForCommand(query url.Values) error {
	challenge, state := query.Get("challenge"), cmp.Or(query.Get("port"), "0")+"."+query.Get("state")
	if digest, err := base64.RawURLEncoding.DecodeString(challenge); err != nil || len(digest) != 32 {
		return refuse(http.StatusBadRequest, "challenge is not a PKCE challenge of the method S256; copy the whole address")
	}
	waiting, err := parseCommandState(state)
	if err != nil {
		return err
	}
	address, err := x.authorizationURL(commandState+state, challenge)
	if err != nil {
		return x.answerCommand(waiting, "", err)
	}
	return x.redirect(address)
}

// waitingCommand is where a command listens on the browser's machine. Its port is 0 if it waits for the code to be pasted.
type waitingCommand struct {
	port  uint64
	state string
}

func parseCommandState(text string) (waitingCommand, error) {
	port, state, _ := strings.Cut(text, ".")
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || len(state) > 128 {
		return waitingCommand{}, refuse(http.StatusBadRequest, "want a port up to 65535, and a state of at most 128 bytes")
	}
	return waitingCommand{number, state}, nil
}

// answerCommand passes on a code, or why there is none.
func (x *exchange) answerCommand(to waitingCommand, code string, failure error) error {
	if to.port == 0 && failure != nil {
		return failure
	}
	if to.port == 0 {
		return x.showPage(http.StatusOK, "Paste this code into natron login", `<code>`+html.EscapeString(code)+`</code>`+
			`<p class="callout wait">Paste it only into a command that you started yourself. Whoever sent you here can use it to act as you.</p>`)
	}
	query := url.Values{"state": {to.state}, "code": {code}}
	if failure != nil {
		query = url.Values{"state": {to.state}, "error": {failure.Error()}}
	}
	return x.redirect(fmt.Sprintf("http://127.0.0.1:%d/?%s", to.port, query.Encode()))
}

// returnedCode returns the code with which the provider sent the browser back.
func (x *exchange) returnedCode() (string, error) {
	query := x.r.URL.Query()
	if query.Has("error") || query.Get("code") == "" {
		return "", x.refuseSignOn("", fmt.Errorf("the provider gave no code, but the error %.60q", query.Get("error")))
	}
	return query.Get("code"), nil
}

// finishSignOn receives the browser from the provider.
func (x *exchange) finishSignOn() error {
	state := x.r.URL.Query().Get("state")
	if rest, forCommand := strings.CutPrefix(state, commandState); forCommand {
		waiting, err := parseCommandState(rest)
		if err != nil {
			return err
		}
		code, err := x.returnedCode()
		return x.answerCommand(waiting, code, err)
	}
	spent := x.config.signOnCookie("", -1)
	var verifier, to string
	if cookie, err := x.r.Cookie(spent.Name); err == nil {
		verifier, to, _ = strings.Cut(cookie.Value, ".")
	}
	if verifier == "" || !sameSecret(state, stateFor(verifier)) {
		return x.refuseSignOn("", errors.New("the state is not that of this browser's latest sign-on, or that took too long; try again"))
	}
	http.SetCookie(x.w, spent)
	code, err := x.returnedCode()
	if err != nil {
		return err
	}
	if _, err := x.signOn(code, verifier, nil); err != nil {
		return err
	}
	cookie := x.loginCookie(x.caller.token, x.config.TokenExpire)
	cookie.Secure = cookie.Secure || x.config.isPublicOverTLS()
	http.SetCookie(x.w, cookie)
	fragment, _ := base64.RawURLEncoding.DecodeString(to) // what is damaged leads to the first page
	return x.redirect(x.config.publicRoot() + "/console/" + consoleFragment(string(fragment)))
}

// tradeCode gives a command a token for its code and its verifier.
func (x *exchange) tradeCode() error {
	if x.config.provider() == nil {
		return errNoSignOn
	}
	chunks, err := x.chunks()
	if err != nil {
		return err
	}
	if len(chunks) != 1 || chunks[0].Str("code") == "" || chunks[0].Str("verifier") == "" {
		return refuse(http.StatusBadRequest, "want one map with a code and a verifier")
	}
	return x.answer(x.signOn(chunks[0].Str("code"), chunks[0].Str("verifier"), chunks[0].Get("token_expire")))
}

// signOn stores a login for whom a code proves.
func (x *exchange) signOn(code, verifier string, lifetimeWish any) (*value.Dict, error) {
	b := x.config.backends[oidcBackend]
	who, err := x.redeem(b, code, verifier)
	if err != nil {
		return nil, x.refuseSignOn("", err)
	}
	c := &caller{Credential: wire.Credential{Name: wire.SignOnPrefix + who.name, Eauth: oidcBackend, Groups: who.groups}}
	c.may = b.permissions(who.name, who.groups)
	if len(c.may) == 0 {
		groups := cmp.Or(strings.Join(who.groups, ", "), "none")
		return nil, x.refuseSignOn(c.Name, fmt.Errorf("external_auth: oidc gives no permissions to %s or to their groups (%.500s)", who.name, groups))
	}
	if !x.mayLogInFrom(c.Name) {
		return nil, x.refuseSignOn(c.Name, fmt.Errorf("api_acl does not let %s log in from %s", c.Name, addressOf(x.r)))
	}
	stored, _ := b.stored(c.Name) // a provider's never fails
	return x.storeLogin(c, stored, lifetimeWish, "user")
}

// redeem asks the provider about a code, along with at most a few others.
func (x *exchange) redeem(b *backend, code, verifier string) (identity, error) {
	ctx, cancel := context.WithTimeout(x.r.Context(), x.config.ModuleTimeout)
	defer cancel()
	select {
	case b.asking <- struct{}{}:
		defer func() { <-b.asking }()
	case <-ctx.Done():
		return identity{}, providerFault{errors.New("other sign-ons kept it busy for all of eauth_timeout")}
	}
	secret, err := x.clientSecret(ctx)
	if err != nil {
		return identity{}, providerFault{fmt.Errorf("^client_secret: %w", err)}
	}
	return x.config.provider().redeem(ctx, codeGrant{code, verifier, x.config.publicRoot() + callbackPath, secret})
}

// clientSecret looks up an sdb:// address anew each time, so that the secret can change while the master runs.
func (s *Server) clientSecret(ctx context.Context) (string, error) {
	written := value.Str(s.config.provider().ClientSecret)
	if !connect.IsSDB(written) {
		return written, nil
	}
	found, err := s.readSDB(ctx, written)
	secret := secretText(value.Entry{Value: found})
	if err == nil && secret == "" {
		err = errors.New("its sdb:// address gives no text")
	}
	return secret, err
}

// refuseSignOn logs why a sign-on failed, and returns what the user is told.
func (x *exchange) refuseSignOn(user string, cause error) error {
	if errors.As(cause, new(providerFault)) {
		x.process.Log.Error("cannot use the sign-on provider", "issuer", x.config.provider().Issuer, "cause", fmt.Sprintf("%.500s", cause))
		return refuse(http.StatusServiceUnavailable, "the master cannot use the sign-on provider at present; its log says why")
	}
	x.process.Log.Warn(loginRefused, "user", user, "eauth", oidcBackend, "address", addressOf(x.r), "cause", cause)
	return refuse(http.StatusUnauthorized, "%v", cause)
}
