package api

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

const (
	oidcBackend = "oidc"
	// providerTimeout bounds each request to the provider.
	providerTimeout = 10 * time.Second
	// discoveryLifetime is how long the provider's addresses and keys are kept, and so how long a key that it withdrew still counts.
	discoveryLifetime = 5 * time.Minute
)

// OIDCOptions are the settings of the oidc back end, each of which is written with "^" before it.
type OIDCOptions struct {
	Issuer        string   `arg:"issuer,required" doc:"The provider's issuer URL, exactly as its tokens have it."`
	ClientID      string   `arg:"client_id,required" doc:"The id under which Natron is registered there."`
	ClientSecret  any      `arg:"client_secret" doc:"Its secret, or an sdb:// address. A public client has none."`
	Scopes        []string `arg:"scopes" default:"[profile, email]" doc:"Scopes to ask for beside openid."`
	UsernameClaim string   `arg:"username_claim" default:"email" doc:"Claim that names the user. Dots lead into a nested claim."`
	GroupsClaims  []string `arg:"groups_claim" default:"groups" doc:"Claim that holds the user's groups, or a list of such claims."`
	CAFile        string   `arg:"ca_file" doc:"PEM file of the authorities that sign the provider's certificate, in place of the system's."`
	Label         string   `arg:"label" default:"single sign-on" doc:"What follows \"Sign in with\" on the console's button."`
}

// provider is an OpenID Connect provider. Nothing is asked of it until somebody signs in.
type provider struct {
	OIDCOptions
	web         *http.Client
	discovering singleflight.Group
	discovered  atomic.Pointer[discovery]
}

type discovery struct {
	*oidc.Provider
	at time.Time
}

func newProvider(settings *value.Dict) (*provider, error) {
	options, err := fn.Bind[OIDCOptions](fn.Args{Keywords: settings})
	if err != nil {
		return nil, err
	}
	secret, _ := settings.Entry("client_secret")
	issuer, err := url.Parse(options.Issuer)
	switch {
	case err != nil || issuer.Host == "" || issuer.User != nil || strings.ContainsAny(options.Issuer, "?# ") || !client.IsProtected(issuer):
		return nil, errors.New("^issuer: want an address such as https://login.example.com; http is only for loopback")
	case options.ClientID == "" || options.UsernameClaim == "":
		return nil, errors.New("^client_id and ^username_claim must not be empty")
	case settings.Has("client_secret") && secretText(secret) == "":
		return nil, errors.New("^client_secret: want some text, or leave it out for a public client")
	}
	options.ClientSecret = secretText(secret)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if options.CAFile != "" {
		pem, err := os.ReadFile(options.CAFile)
		if err != nil {
			return nil, fmt.Errorf("^ca_file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("^ca_file: %s holds no certificate", options.CAFile)
		}
	}
	return &provider{OIDCOptions: options, web: &http.Client{Transport: transport, Timeout: providerTimeout}}, nil
}

// checkSettingsMarked refuses a setting of oidc that lacks its "^", which would be taken for a user and have no effect.
func (b *backend) checkSettingsMarked() error {
	for _, setting := range fn.Params[OIDCOptions]() {
		if b.names(setting.Name) {
			return fmt.Errorf("%s is a setting and no user; write ^%[1]s", setting.Name)
		}
	}
	return nil
}

// stored ties a login to the settings that gave its name a meaning.
func (p *provider) stored(string) (string, error) {
	return strings.Join([]string{p.Issuer, p.ClientID, p.UsernameClaim}, "\n"), nil
}

func (*provider) matches(string, string) (bool, error) { return false, nil }

// discover returns the provider's addresses and keys. However many callers wait, it is asked once at a time.
func (p *provider) discover() (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil && time.Since(known.at) < discoveryLifetime {
		return known.Provider, nil
	}
	found, err, _ := p.discovering.Do("", func() (any, error) {
		found, err := oidc.NewProvider(oidc.ClientContext(context.Background(), p.web), p.Issuer)
		if err == nil {
			p.discovered.Store(&discovery{found, time.Now()})
		}
		return found, err
	})
	if err != nil {
		return nil, providerFault{err}
	}
	return found.(*oidc.Provider), nil
}

// providerFault is a failure for which the user is not to blame. Its cause is only for the log.
type providerFault struct{ error }

func (p *provider) oauth(found *oidc.Provider, redirectURI, secret string) *oauth2.Config {
	scopes := slices.DeleteFunc(slices.Clone(p.Scopes), func(scope string) bool { return scope == oidc.ScopeOpenID })
	c := &oauth2.Config{
		ClientID: p.ClientID, ClientSecret: secret, Endpoint: found.Endpoint(), RedirectURL: redirectURI,
		Scopes: append([]string{oidc.ScopeOpenID}, scopes...),
	}
	if secret == "" {
		c.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return c
}

// nonceFor ties an ID token to a PKCE challenge. So only the holder of the verifier can use a code, even if the provider ignores PKCE.
func nonceFor(challenge string) string { return hashOf("nonce:" + challenge) }

// authorizationURL returns where a browser signs in.
func (p *provider) authorizationURL(redirectURI, state, challenge string) (string, error) {
	found, err := p.discover()
	if err != nil {
		return "", err
	}
	return p.oauth(found, redirectURI, "").AuthCodeURL(state, oidc.Nonce(nonceFor(challenge)),
		oauth2.SetAuthURLParam("code_challenge", challenge), oauth2.SetAuthURLParam("code_challenge_method", "S256")), nil
}

// codeGrant is what is traded for an ID token.
type codeGrant struct{ code, verifier, redirectURI, secret string }

// redeem returns whom a code proves.
func (p *provider) redeem(ctx context.Context, g codeGrant) (identity, error) {
	found, err := p.discover()
	if err != nil {
		return identity{}, err
	}
	ctx = oidc.ClientContext(ctx, p.web)
	tokens, err := p.oauth(found, g.redirectURI, g.secret).Exchange(ctx, g.code, oauth2.VerifierOption(g.verifier))
	if err != nil {
		return identity{}, exchangeError(err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := found.Verifier(&oidc.Config{ClientID: p.ClientID}).Verify(ctx, raw)
	var all claims
	if err == nil {
		err = token.Claims(&all)
	}
	switch party, named := all["azp"]; {
	case err != nil:
		return identity{}, fmt.Errorf("the provider's ID token is not valid: %w", err)
	case token.Nonce != nonceFor(oauth2.S256ChallengeFromVerifier(g.verifier)):
		return identity{}, errors.New("the provider's ID token has the nonce of another sign-on")
	case named && party != p.ClientID:
		return identity{}, errors.New("the provider's ID token was issued to another client")
	}
	sources := []claims{all}
	if p.lacksClaims(all) && found.UserInfoEndpoint() != "" {
		more, err := userInfo(ctx, found, tokens, token.Subject)
		if err != nil {
			return identity{}, providerFault{fmt.Errorf("userinfo: %w", err)}
		}
		sources = append(sources, more)
	}
	return p.identityIn(sources)
}

// exchangeError leaves out the provider's own description, which may repeat the code or the client's secret.
func exchangeError(err error) error {
	refused := new(oauth2.RetrieveError)
	switch {
	case !errors.As(err, &refused):
		return providerFault{err}
	case refused.ErrorCode == "invalid_grant":
		return errors.New("the provider refused the code: it is wrong, used, expired or from another sign-on")
	}
	return providerFault{fmt.Errorf("its token endpoint answered %s with the error %.60q; check ^client_id and ^client_secret",
		refused.Response.Status, refused.ErrorCode)}
}

func userInfo(ctx context.Context, found *oidc.Provider, tokens *oauth2.Token, subject string) (all claims, err error) {
	info, err := found.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), tokens.AccessToken, value.Masked))
	}
	if info.Subject != subject {
		return nil, errors.New("it describes another user than the ID token")
	}
	err = info.Claims(&all)
	return all, err
}
