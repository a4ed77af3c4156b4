// Package otlp is the sink that exports chains of causes as OpenTelemetry traces, by OTLP over HTTP.
package otlp

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/httpclient"
)

// maxRequest is well below the 4 MiB that many receivers take at most.
const maxRequest = 1 << 20

// Options configure the sink. A URL without a path gets /v1/traces.
type Options struct {
	httpclient.Options
	Resource *value.Dict `arg:"resource" doc:"Attributes of all spans' resource, by name. service.name is natron by default."`
}

// Check refuses what would fail for every span.
func (o Options) Check() error {
	_, err := o.resource()
	return errors.Join(o.Options.Check(), err)
}

func (o Options) resource() (resource attributes, err error) {
	texts := map[string]string{"service.name": "natron", "service.version": version.Natron()}
	for name, v := range o.Resource.All() {
		_, isList := value.Items(v)
		if _, isMap := v.(*value.Dict); isMap || isList || v == nil {
			return nil, fmt.Errorf("resource: %s is a %s, want text", value.Str(name), value.TypeName(v))
		}
		texts[value.Str(name)] = value.Str(v)
	}
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		resource = resource.text(name, texts[name])
	}
	return resource, nil
}

// Driver returns the driver "otlp".
func Driver() connect.Driver[connect.Sink] {
	driver := connect.NewDriver("otlp", open)
	driver.Records = takes
	return driver
}

type sink struct {
	tracer
	client   *httpclient.Client
	resource attributes
	log      *slog.Logger
}

func open(_ context.Context, setup connect.Setup, o Options) (connect.Sink, error) {
	resource, resourceErr := o.resource()
	client, err := httpclient.New(o.Options, "application/x-protobuf", "/v1/traces")
	if err := errors.Join(resourceErr, err); err != nil {
		return nil, err
	}
	s := &sink{client: client, resource: resource, log: setup.Log}
	s.store, s.selects = setup.Store, setup.Selects
	return s, nil
}

func (s *sink) Close() error { return s.client.Close() }

func (s *sink) Send(ctx context.Context, events []connect.Event) (int, error) {
	spans := make(map[*record.Record]message, len(events))
	for _, event := range events {
		ended, err := s.spanEndedBy(ctx, event.Record)
		if err != nil {
			return 0, err
		}
		if ended != nil {
			spans[event.Record] = ended.appendTo(nil)
		}
	}
	return connect.SendInHalves(events, func(part []connect.Event) error {
		var all message
		for _, event := range part {
			all = append(all, spans[event.Record]...)
		}
		if len(all) == 0 {
			return nil
		}
		if len(all) > maxRequest { // no single span is so large
			return &connect.RefusedError{Err: errors.New("the request is too large")}
		}
		err := s.post(ctx, all)
		if len(part) == 1 && isRefusal(err) {
			return s.confirmRefusal(ctx, err)
		}
		return err
	})
}

func isRefusal(err error) bool { return errors.As(err, new(*connect.RefusedError)) }

// confirmRefusal blames a span only if the receiver takes a request without it. Otherwise a wrong URL would lose them all.
func (s *sink) confirmRefusal(ctx context.Context, refusal error) error {
	switch err := s.post(ctx, nil); {
	case err == nil:
		return refusal
	case isRefusal(err):
		return errors.New(err.Error() + "; it refuses an empty request too, so check url and headers")
	default:
		return err
	}
}

func (s *sink) post(ctx context.Context, spans message) error {
	request, err := s.client.NewRequest(ctx, http.MethodPost, exportRequest(s.resource, spans))
	if err != nil {
		return err
	}
	answer, err := s.client.Do(request)
	if err != nil {
		return err
	}
	if strings.HasPrefix(answer.ContentType, "text/html") { // a user interface answers any path so
		return errors.New("the server answered with a web page; url is to name its OTLP/HTTP port, which is usually 4318")
	}
	// OTLP forbids sending these again, and does not say which they were.
	if rejected, why := partialSuccess(answer.Body); rejected > 0 {
		s.log.Warn("the receiver of traces has dropped spans", "count", rejected, "cause", why)
	}
	return nil
}
