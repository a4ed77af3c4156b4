package httpsink

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/sinktest"
)

func TestContract(t *testing.T) {
	var (
		down   atomic.Bool
		mu     sync.Mutex
		events []wire.Logged
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		event := sinktest.Parse(t, body)
		switch {
		case down.Load():
			panic(http.ErrAbortHandler)
		case event.Data.Has("spoilt"):
			w.WriteHeader(http.StatusUnprocessableEntity)
		default:
			mu.Lock()
			defer mu.Unlock()
			events = append(events, event)
		}
	}))
	defer server.Close()
	sinktest.Run(t, sinktest.Server{
		Driver:  connect.NewDriver("http", Open),
		Options: "{url: '" + server.URL + "', method: PUT, secret: whsec_c2VjcmV0, timeout: 1m}",
		Received: func() []wire.Logged {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(events)
		},
		Stop:  func() { down.Store(true) },
		Start: func() { down.Store(false) },
		Spoil: func(e *connect.Event) { e.Data.Set("spoilt", true) },
	})
}
