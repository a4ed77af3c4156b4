package vault

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

const (
	// maxAnswer is twice the largest request that Vault takes by default.
	maxAnswer      = 64 << 20
	maxConnections = 32
	maxRedirects   = 3
)

// server makes requests of Vault's HTTP API. Vault's own client is not used: it compiles dozens of regular expressions when
// a program starts, which every command would pay, and it cannot be kept from reading VAULT_* in the environment.
type server struct {
	url, namespace string
	http           *http.Client
}

func newServer(s settings) (*server, error) {
	if err := checkURL(s.URL); err != nil {
		return nil, err
	}
	security := &tls.Config{InsecureSkipVerify: s.Verify == false}
	if source, ok := value.String(s.Verify); ok {
		var err error
		if security.RootCAs, err = authorities(source); err != nil {
			return nil, fmt.Errorf("vault: verify: %w", err)
		}
	}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: s.ConnectTimeout}).DialContext,
		TLSClientConfig: security, TLSHandshakeTimeout: s.ConnectTimeout,
		MaxConnsPerHost: maxConnections, MaxIdleConnsPerHost: maxConnections, IdleConnTimeout: time.Minute,
	}
	client := &http.Client{Transport: transport, Timeout: s.ReadTimeout, CheckRedirect: checkRedirect}
	return &server{url: strings.TrimRight(s.URL, "/"), namespace: s.Namespace, http: client}, nil
}

// authorities reads certificates from a text, a file, or the files of a folder.
func authorities(source string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if pool.AppendCertsFromPEM([]byte(source)) {
		return pool, nil
	}
	entries, err := os.ReadDir(source)
	found := false
	if err != nil {
		data, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		found = pool.AppendCertsFromPEM(data)
	}
	for _, entry := range entries {
		data, _ := os.ReadFile(filepath.Join(source, entry.Name())) // such a folder also has folders and dead links
		found = pool.AppendCertsFromPEM(data) || found
	}
	if !found {
		return nil, fmt.Errorf("%s has no certificate in PEM", source)
	}
	return pool, nil
}

// checkRedirect lets a standby name the active server. The token goes along, so nothing else is followed.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	switch {
	case len(earlier) > maxRedirects:
		return errors.New("too many redirects")
	case next.Response.StatusCode != http.StatusTemporaryRedirect || next.URL.Path != first.Path:
		return errors.New("a redirect that is not a standby's is not followed")
	case first.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("a redirect from https to http is not followed")
	}
	return nil
}

// statusError is an answer of Vault's that is no success.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string {
	return fmt.Sprintf("Vault answers %d %s: %s", e.status, http.StatusText(e.status), e.message)
}

func hasStatus(err error, status int) bool {
	answer, ok := errors.AsType[*statusError](err)
	return ok && answer.status == status
}

func isDenied(err error) bool { return hasStatus(err, http.StatusForbidden) }

// errNotFound is Vault's own word that a secret does not exist. Any other 404, as for a missing mount or from a proxy, is a statusError.
var errNotFound = errors.New("there is no such secret")

// request posts a body, or gets a path if there is none.
func (s *server) request(ctx context.Context, token, path string, body *value.Dict) (*value.Dict, error) {
	method, content := http.MethodGet, []byte(nil)
	if body != nil {
		method, content = http.MethodPost, value.JSON{}.Append(nil, body)
	}
	address := s.url + (&url.URL{Path: "/v1/" + path}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Vault-Request", "true")
	if token != "" {
		request.Header.Set("X-Vault-Token", token)
	}
	if s.namespace != "" {
		request.Header.Set("X-Vault-Namespace", s.namespace)
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("Vault cannot be reached: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	text, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxAnswer))
	if err != nil {
		return nil, fmt.Errorf("Vault's answer cannot be read: %w", err)
	}
	return readAnswer(response.StatusCode, text)
}

func readAnswer(status int, text []byte) (*value.Dict, error) {
	parsed, _ := value.ParseJSON(text) // its error could quote a secret
	answer, isMap := parsed.(*value.Dict)
	switch {
	case status == http.StatusNoContent, status == http.StatusOK && isMap:
		return answer, nil
	case !answer.Has("errors") && !answer.Has("data"):
		return nil, fmt.Errorf("the server answers %d %s, and not as Vault does; check the url", status, http.StatusText(status))
	}
	var words []string
	for _, key := range []string{"errors", "warnings"} {
		items, _ := value.Items(answer.Get(key))
		for _, item := range items {
			words = append(words, strings.Fields(value.Str(item))...)
		}
	}
	if status == http.StatusNotFound && words == nil {
		return nil, errNotFound
	}
	return nil, &statusError{status, strings.Join(words, " ")}
}
