package httpsink

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/natronhq/natron/master/connect"
)

const (
	maxRedirects = 5
	// maxAnswerBytes is how much of an answer is read, so that its connection can be used again.
	maxAnswerBytes = 64 << 10
)

type sink struct {
	name, method string
	address      *url.URL
	header       http.Header
	client       *http.Client
	// body is nil if the event itself is sent, and signer if there is no secret.
	body   template
	signer *webhooks.Webhook
	// secrets masks the address and the credentials in a text from elsewhere.
	secrets *strings.Replacer
}

// Open returns a sink, which connects when it first sends.
func Open(_ context.Context, setup connect.Setup, o Options) (connect.Sink, error) {
	address, addressErr := o.address()
	header, headerErr := o.header()
	signer, signerErr := o.signer()
	body, bodyErr := compile("json", o.JSON)
	tls, tlsErr := o.TLS.Config()
	if err := errors.Join(addressErr, headerErr, signerErr, bodyErr, tlsErr); err != nil {
		return nil, err
	}
	if o.JSON == nil {
		body = nil
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = tls
	return &sink{
		name: setup.Name, method: strings.ToUpper(o.Method), address: address, header: header, body: body, signer: signer,
		client:  &http.Client{Transport: transport, Timeout: o.Timeout, CheckRedirect: checkRedirect},
		secrets: masker(address, header, o.Headers),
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

func (s *sink) Close() error {
	s.client.CloseIdleConnections()
	return nil
}

func (s *sink) Send(ctx context.Context, events []connect.Event) (int, error) {
	for sent, event := range events {
		if err := s.deliver(ctx, event); err != nil {
			return sent, err
		}
	}
	return len(events), nil
}

func (s *sink) deliver(ctx context.Context, event connect.Event) error {
	body, err := s.render(ctx, event)
	if ctx.Err() != nil {
		return ctx.Err() // a render that was interrupted says nothing about its event
	}
	if err != nil {
		return &connect.RefusedError{Err: err}
	}
	request, err := s.request(ctx, event, body)
	if err != nil {
		return s.failure(ctx, err)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return s.failure(ctx, err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status decides
	return s.verdict(response, string(answer))
}

func (s *sink) render(ctx context.Context, event connect.Event) ([]byte, error) {
	if s.body == nil {
		return event.AppendJSON(nil), nil
	}
	return s.body.render(ctx, event)
}

func (s *sink) request(ctx context.Context, event connect.Event, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, s.method, s.address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = s.header.Clone()
	if host := s.header.Get("Host"); host != "" {
		request.Host = host
	}
	// This lets the client repeat the request on a kept connection that the server has just closed. It is not sent.
	if _, given := request.Header["Idempotency-Key"]; !given {
		request.Header["Idempotency-Key"] = nil
	}
	id, now := s.messageID(event), time.Now()
	request.Header.Set(webhooks.HeaderWebhookID, id)
	request.Header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	if s.signer == nil {
		return request, nil
	}
	signature, err := s.signer.Sign(id, now, body)
	request.Header.Set(webhooks.HeaderWebhookSignature, signature)
	return request, err
}

// messageID is the same whenever this sink sends the event. The time sets it apart from the event with the same seq at
// another site, or after a restore.
func (s *sink) messageID(event connect.Event) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %d", s.name, event.Seq, event.Time))
	return fmt.Sprintf("msg_%x", sum[:16])
}
