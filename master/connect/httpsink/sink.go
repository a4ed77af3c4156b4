package httpsink

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/httpclient"
)

type sink struct {
	name, method string
	client       *httpclient.Client
	// body is nil if the event itself is sent, and signer if there is no secret.
	body   template
	signer *webhooks.Webhook
}

// Open returns a sink, which connects when it first sends.
func Open(_ context.Context, setup connect.Setup, o Options) (connect.Sink, error) {
	client, clientErr := httpclient.New(o.Options, "application/json", "")
	signer, signerErr := o.signer()
	body, bodyErr := compile("json", o.JSON)
	if err := errors.Join(clientErr, signerErr, bodyErr); err != nil {
		return nil, err
	}
	if o.JSON == nil {
		body = nil
	}
	return &sink{name: setup.Name, method: strings.ToUpper(o.Method), client: client, body: body, signer: signer}, nil
}

func (s *sink) Close() error { return s.client.Close() }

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
		return err
	}
	_, err = s.client.Do(request)
	return err
}

func (s *sink) render(ctx context.Context, event connect.Event) ([]byte, error) {
	if s.body == nil {
		return event.AppendJSON(nil), nil
	}
	return s.body.render(ctx, event)
}

func (s *sink) request(ctx context.Context, event connect.Event, body []byte) (*http.Request, error) {
	request, err := s.client.NewRequest(ctx, s.method, body)
	if err != nil {
		return nil, err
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
