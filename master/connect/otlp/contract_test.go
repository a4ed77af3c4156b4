package otlp

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect/sinktest"
)

func eventOf(span *tracepb.Span) (event wire.Logged) {
	for _, a := range span.Attributes {
		switch a.Key {
		case "natron.seq":
			event.Seq = uint64(a.Value.GetIntValue())
		case "natron.tag":
			event.Tag = a.Value.GetStringValue()
		}
	}
	return event
}

func TestContract(t *testing.T) {
	var (
		mu       sync.Mutex
		received []wire.Logged
		down     atomic.Bool
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data tracepb.TracesData
		if down.Load() || proto.Unmarshal(body, &data) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		for _, span := range data.ResourceSpans[0].ScopeSpans[0].Spans {
			received = append(received, eventOf(span))
		}
	}))
	defer server.Close()
	sinktest.Run(t, sinktest.Server{
		Driver: Driver(), Options: "url: " + server.URL,
		Stop: func() { down.Store(true) }, Start: func() { down.Store(false) },
		Received: func() []wire.Logged {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(received)
		},
	})
}
