// Package httpclient makes the requests of the sinks that speak HTTP, and says what each answer means for a sink.
package httpclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxRedirects = 5
	// maxAnswerBytes is how much of an answer is read, so that its connection can be used again.
	maxAnswerBytes = 64 << 10
)

// Client sends requests to one URL. Its errors hold neither that nor a credential.
type Client struct {
	address *url.URL
	header  http.Header
	client  *http.Client
	// secrets masks the address and the credentials in a text from elsewhere.
	secrets *strings.Replacer
}

// Answer is the beginning of a successful response.
type Answer struct {
	ContentType string
	Body        []byte
}

// New returns a client, which connects when it first sends. A URL without a path gets defaultPath, which may be empty.
func New(o Options, contentType, defaultPath string) (*Client, error) {
	address, addressErr := o.address()
	header, headerErr := o.header(contentType)
	tls, tlsErr := o.TLS.Config()
	if err := errors.Join(addressErr, headerErr, tlsErr); err != nil {
		return nil, err
	}
	if address.Path == "" || address.Path == "/" {
		address.Path = defaultPath
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = tls
	return &Client{
		address: address, header: header, secrets: masker(address, header, o.Headers),
		client: &http.Client{Transport: transport, Timeout: o.Timeout, CheckRedirect: checkRedirect},
	}, nil
}

// checkRedirect follows only a redirect that repeats the request at the same server. Others would turn it into a GET, whose
// success delivers nothing, or give the event and the headers to somebody else.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0]
	if len(earlier) > maxRedirects || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// Close ends the connections that are kept.
func (c *Client) Close() error {
	c.client.CloseIdleConnections()
	return nil
}

// NewRequest returns a request with the configured headers.
func (c *Client) NewRequest(ctx context.Context, method string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, c.failure(ctx, err)
	}
	request.Header = c.header.Clone()
	if host := c.header.Get("Host"); host != "" {
		request.Host = host
	}
	// This lets the client repeat the request on a kept connection that the server has just closed. It is not sent.
	if _, given := request.Header["Idempotency-Key"]; !given {
		request.Header["Idempotency-Key"] = nil
	}
	return request, nil
}

// Do sends a request. Any answer but a success is an error, of the kinds that connect.Sink describes.
func (c *Client) Do(request *http.Request) (Answer, error) {
	response, err := c.client.Do(request)
	if err != nil {
		return Answer{}, c.failure(request.Context(), err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status decides
	return Answer{ContentType: response.Header.Get("Content-Type"), Body: body}, c.verdict(response, string(body))
}
