package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/wire"
)

// Endpoint is a master's HTTP API, and how its certificate is verified. By default the system's authorities do that.
type Endpoint struct {
	URL string `json:"url"`
	// CAFile, if set, holds the only authorities that are trusted.
	CAFile string `json:"ca_file,omitempty"`
	// CertificateFile, if set, begins with the one certificate that is trusted, whatever names it has.
	CertificateFile string `json:"certificate_file,omitempty"`
}

// API makes requests of an endpoint.
type API struct {
	Endpoint
	// HTTP verifies the endpoint, and follows no redirect.
	HTTP *http.Client
}

// Open checks an endpoint. It makes no request.
func (e Endpoint) Open() (*API, error) {
	e.URL = strings.TrimRight(e.URL, "/")
	if err := checkURL(e.URL); err != nil {
		return nil, err
	}
	verified, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	const connectTime = 15 * time.Second
	return &API{e, &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectTime}).DialContext,
			TLSClientConfig: verified, TLSHandshakeTimeout: connectTime, ResponseHeaderTimeout: 3 * wire.PollTimeout,
		},
	}}, nil
}

func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(text, "?#") {
		return errors.New("want an address such as https://salt.example.com:8000, with no user, query or fragment") // it may hold a password
	}
	if !IsProtected(u) {
		return fmt.Errorf("%s would get the password and the token unencrypted; use https, or a tunnel to localhost", text)
	}
	return nil
}

// IsProtected reports whether nobody on the network can read or change what goes to an address.
func IsProtected(u *url.URL) bool {
	return u.Scheme == "https" || u.Scheme == "http" && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}

func (e Endpoint) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	switch {
	case e.CAFile != "":
		text, err := os.ReadFile(e.CAFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("the CA file %s holds no certificate in PEM", e.CAFile)
		}
	case e.CertificateFile != "":
		config.InsecureSkipVerify, config.VerifyConnection = true, e.checkCertificate // which is the stricter check
	}
	return config, nil
}

// checkCertificate reads the file at each connection, since the master follows its renewal.
func (e Endpoint) checkCertificate(state tls.ConnectionState) error {
	text, err := os.ReadFile(e.CertificateFile)
	block, rest := pem.Decode(text)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block != nil && bytes.Equal(block.Bytes, state.PeerCertificates[0].Raw) {
		return nil
	}
	return &tls.CertificateVerificationError{Err: errors.Join(fmt.Errorf("it is not the one in %s", e.CertificateFile), err)}
}

// Refusal is an answer of the API that is no success.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// Errors that a Refusal matches by its status, beside fs.ErrNotExist and fs.ErrPermission.
var (
	ErrSignedOut = errors.New("the token or password is not valid")
	errTooLarge  = errors.New("the request is too large")
)

// Is matches the error that the status stands for.
func (r *Refusal) Is(target error) bool {
	return target == map[int]error{
		http.StatusNotFound: fs.ErrNotExist, http.StatusForbidden: fs.ErrPermission,
		http.StatusUnauthorized: ErrSignedOut, http.StatusRequestEntityTooLarge: errTooLarge,
	}[r.Status]
}

// post makes one request, and returns the answer's body and header.
func (a *API) post(ctx context.Context, path string, header http.Header, body []byte) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}
	request.Header = header
	response, err := a.HTTP.Do(request)
	if err != nil {
		return nil, nil, a.Unreached(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, nil, a.Unreached(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, nil, a.refusalOf(response, answer)
	}
	return answer, response.Header, nil
}

// Unreached explains the error of a request that got no answer.
func (a *API) Unreached(err error) error {
	if wrapped := new(url.Error); errors.As(err, &wrapped) {
		err = wrapped.Err
	}
	if errors.As(err, new(x509.UnknownAuthorityError)) {
		return fmt.Errorf("cannot reach %s: %w; natron login --ca-file names the authority", a.URL, err)
	}
	return fmt.Errorf("cannot reach %s: %w", a.URL, err)
}

func (a *API) refusalOf(response *http.Response, body []byte) *Refusal {
	var said struct{ Return string }
	switch location := response.Header.Get("Location"); {
	case location != "":
		said.Return = fmt.Sprintf("%s redirects to %.200s, and no password or token is sent after a redirect; sign in there if you trust it", a.URL, location)
	case json.Unmarshal(body, &said) != nil || said.Return == "":
		said.Return = fmt.Sprintf("%s answers %s, and not as Natron's API does", a.URL, response.Status)
	}
	return &Refusal{response.StatusCode, said.Return}
}

// LogIn returns a token for a password.
func (a *API) LogIn(ctx context.Context, eauth, username, password string) (string, error) {
	form := url.Values{"eauth": {eauth}, "username": {username}, "password": {password}}
	_, header, err := a.post(ctx, "/login", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, []byte(form.Encode()))
	if err == nil && header.Get(tokenHeader) == "" {
		err = fmt.Errorf("%s gives no token; is that the address of the API?", a.URL)
	}
	return header.Get(tokenHeader), err
}

// LogOut ends a login. An API token stays valid.
func (a *API) LogOut(ctx context.Context, token string) error {
	_, _, err := a.post(ctx, "/logout", http.Header{tokenHeader: {token}}, nil)
	return err
}
