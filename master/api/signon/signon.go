// Package signon is a command's end of single sign-on: it learns how a master lets users in, and gets a token through a browser.
//
// The command makes a PKCE verifier, and sends the browser to the master with its challenge. The master passes the provider's code on to
// the command's loopback listener, or shows it to be pasted. The command then trades the code and the verifier for a token.
package signon

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
)

// Timeout is how long a user has to sign in at the provider.
const Timeout = 10 * time.Minute

// Methods are the ways in which a master lets users in.
type Methods struct {
	// Password holds the back ends of external_auth that take a password.
	Password []string `json:"password"`
	// OIDC is nil unless there is single sign-on.
	OIDC *Provider `json:"oidc"`
}

// Provider is a master's single sign-on.
type Provider struct {
	Label string `json:"label"`
	// URL is where a browser begins.
	URL string `json:"url"`
}

// Login is a token and its holder. The times are seconds since 1970.
type Login struct {
	Token  string  `json:"token"`
	User   string  `json:"user"`
	Eauth  string  `json:"eauth"`
	Start  float64 `json:"start"`
	Expire float64 `json:"expire"`
}

// Client reaches one master's API.
type Client struct {
	HTTP *http.Client
	// URL is that of the API's root.
	URL string
}

// Terminal is how the user is reached.
type Terminal struct {
	// Open shows an address in this machine's browser, such as OpenBrowser does. If it is nil or fails, the user is asked for the code.
	Open func(address string) error
	In   io.Reader
	Out  io.Writer
}

// Methods asks how the master lets users in.
func (c Client) Methods(ctx context.Context) (Methods, error) {
	return ask[Methods](ctx, c, http.MethodGet, "/login/methods", nil)
}

// Login has the user sign in at the master's provider, and returns the new token.
func (c Client) Login(ctx context.Context, terminal Terminal) (Login, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout, fmt.Errorf("nobody signed in within %v", Timeout))
	defer cancel()
	verifier := oauth2.GenerateVerifier()
	start := c.address("/login/oidc?challenge=" + oauth2.S256ChallengeFromVerifier(verifier))
	code, err := codeFromBrowser(ctx, start, terminal)
	if errors.Is(err, errNoBrowser) {
		code, err = codeFromUser(ctx, start, terminal)
	}
	if err != nil {
		return Login{}, err
	}
	body, _ := json.Marshal(map[string]string{"code": code, "verifier": verifier}) // text can always be encoded
	return ask[Login](ctx, c, http.MethodPost, "/login/oidc/token", body)
}

func (c Client) address(path string) string { return strings.TrimRight(c.URL, "/") + path }

// ask returns what the answer to a request has under "return".
func ask[T any](ctx context.Context, c Client, method, path string, body []byte) (result T, err error) {
	request, err := http.NewRequestWithContext(ctx, method, c.address(path), bytes.NewReader(body))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.HTTP.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	var answer struct{ Return json.RawMessage }
	var cause string
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&answer)
	switch {
	case err == nil && response.StatusCode == http.StatusOK && json.Unmarshal(answer.Return, &result) == nil:
		return result, nil
	case err == nil && response.StatusCode != http.StatusOK && json.Unmarshal(answer.Return, &cause) == nil:
		return result, errors.New(cause)
	}
	return result, fmt.Errorf("%s answered %s, and not as Natron's API does", request.URL.Redacted(), response.Status)
}

var errNoBrowser = errors.New("there is no browser on this machine")

// outcome is a code, or why there is none.
type outcome struct {
	code string
	err  error
}

func await(ctx context.Context, outcomes <-chan outcome) (string, error) {
	select {
	case o := <-outcomes:
		return o.code, o.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// codeFromBrowser listens on loopback until the browser comes back.
func codeFromBrowser(ctx context.Context, start string, terminal Terminal) (string, error) {
	if terminal.Open == nil {
		return "", errNoBrowser
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", errNoBrowser
	}
	state, outcomes := rand.Text(), make(chan outcome, 1)
	server := &http.Server{Handler: receiver(state, outcomes), ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	defer server.Close()
	start += "&" + url.Values{"port": {strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}, "state": {state}}.Encode()
	if terminal.Open(start) != nil {
		return "", errNoBrowser
	}
	fmt.Fprintf(terminal.Out, "Sign in with your browser. If none has opened, go to this address on this machine:\n\n  %s\n\n", start)
	return await(ctx, outcomes)
}

// receiver takes the first request that knows the state. Any page or program on this machine can send others.
func receiver(state string, outcomes chan<- outcome) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if query.Get("state") != state {
			http.Error(w, "This is not the sign-on that natron waits for.", http.StatusBadRequest)
			return
		}
		o, text := outcome{code: query.Get("code")}, "You can close this tab, and return to the terminal.\n"
		if o.code == "" {
			o.err = fmt.Errorf("the sign-on failed: %s", query.Get("error"))
			text = "The sign-on failed. The terminal says why.\n"
		}
		// The whole page is sent before the listener closes.
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
		_, _ = io.WriteString(w, text)
		_ = http.NewResponseController(w).Flush()
		select {
		case outcomes <- o:
		default:
		}
	}
}

// codeFromUser asks for the code that a browser on any machine shows.
func codeFromUser(ctx context.Context, start string, terminal Terminal) (string, error) {
	fmt.Fprintf(terminal.Out, "Sign in at this address, with a browser on any machine:\n\n  %s\n\nPaste the code that it shows: ", start)
	outcomes := make(chan outcome, 1)
	go func() {
		line, _ := bufio.NewReader(terminal.In).ReadString('\n') // a last line needs no end
		o := outcome{code: strings.TrimSpace(line)}
		if o.code == "" {
			o.err = errors.New("no code was given")
		}
		outcomes <- o
	}()
	return await(ctx, outcomes)
}
