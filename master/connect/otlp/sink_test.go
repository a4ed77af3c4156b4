package otlp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
)

// receiver keeps what it is sent, unless answer writes a response and returns true.
type receiver struct {
	answer   func(w http.ResponseWriter, body []byte) bool
	spans    []*tracepb.Span
	resource string
	log      bytes.Buffer
}

func (r *receiver) open(t *testing.T) connect.Sink {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var data tracepb.TracesData // it has the fields of ExportTraceServiceRequest, whose package needs gRPC
		if err := proto.Unmarshal(body, &data); err != nil || len(body) > 2*maxRequest ||
			request.URL.Path != "/v1/traces" || request.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("a wrong request of %d bytes to %s: %v", len(body), request.URL, err)
		} else if r.answer == nil || !r.answer(w, body) {
			r.spans = append(r.spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
			r.resource = data.ResourceSpans[0].Resource.Attributes[0].Value.GetStringValue()
		}
	}))
	t.Cleanup(server.Close)
	endpoint, err := Driver().Configure(value.NewDict("url", server.URL, "resource", value.NewDict("service.name", "site")))
	if err != nil {
		t.Fatal(err)
	}
	opened, err := endpoint.Open(t.Context(), connect.Setup{Log: slog.New(slog.NewTextHandler(&r.log, nil))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

// logged numbers records from 1, a microsecond apart.
func logged(records ...*record.Record) (events []connect.Event) {
	for i, r := range records {
		r.Seq, r.Time = uint64(i+1), int64(i+1)
		events = append(events, connect.Event{Record: r})
	}
	return events
}

func tagged(tags ...string) []connect.Event {
	var records []*record.Record
	for _, tag := range tags {
		records = append(records, &record.Record{Body: &record.Event{Name: tag, Fields: value.NewDict()}})
	}
	return logged(records...)
}

func mustSend(t *testing.T, s connect.Sink, events []connect.Event) {
	t.Helper()
	if sent, err := s.Send(t.Context(), events); sent != len(events) || err != nil {
		t.Fatalf("%d of %d were sent: %v", sent, len(events), err)
	}
}

func TestOnlyTheSpanAtFaultIsRefused(t *testing.T) {
	r := &receiver{answer: func(w http.ResponseWriter, body []byte) bool {
		bad := bytes.Contains(body, []byte("event bad"))
		if bad {
			w.WriteHeader(http.StatusBadRequest)
		}
		return bad
	}}
	sent, err := r.open(t).Send(t.Context(), tagged("a", "b\xff", "c", "bad", "d"))
	if sent != 3 || len(r.spans) != 3 || !isRefusal(err) || r.resource != "site" {
		t.Errorf("%d were sent and %d arrived from %q: %v", sent, len(r.spans), r.resource, err)
	}
}

func TestNothingIsLostToAReceiverThatTakesNothing(t *testing.T) {
	for want, answer := range map[string]func(http.ResponseWriter){
		"empty request": func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadRequest) },
		"401":           func(w http.ResponseWriter) { w.WriteHeader(http.StatusUnauthorized) },
		"web page":      func(w http.ResponseWriter) { fmt.Fprint(w, "<html></html>") },
		"429": func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "7")
			w.WriteHeader(http.StatusTooManyRequests)
		},
	} {
		r := &receiver{answer: func(w http.ResponseWriter, _ []byte) bool {
			answer(w)
			return true
		}}
		sent, err := r.open(t).Send(t.Context(), tagged("a", "b"))
		busy := new(connect.BusyError)
		if sent != 0 || isRefusal(err) || !strings.Contains(fmt.Sprint(err), want) || (errors.As(err, &busy) && busy.Wait == 7*time.Second) != (want == "429") {
			t.Errorf("%d were sent with the error %v, want none and %s", sent, err, want)
		}
	}
}

func TestAPartialSuccessIsLogged(t *testing.T) {
	partial := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), 2)
	partial = protowire.AppendString(protowire.AppendTag(partial, 2, protowire.BytesType), "too old")
	response := protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), partial)
	r := &receiver{answer: func(w http.ResponseWriter, _ []byte) bool {
		_, _ = w.Write(response)
		return true
	}}
	mustSend(t, r.open(t), tagged("a", "b"))
	if !strings.Contains(r.log.String(), `count=2 cause="too old"`) {
		t.Errorf("the log is %q", r.log.String())
	}
	for cut := range response {
		if rejected, _ := partialSuccess(response[:cut]); rejected != 0 {
			t.Errorf("%d bytes of the response were read as %d rejected spans", cut, rejected)
		}
	}
}

func TestRequestsAndMemoryAreLimited(t *testing.T) {
	r := &receiver{}
	s := r.open(t)
	mustSend(t, s, tagged(slices.Repeat([]string{strings.Repeat("x", 1000)}, 3*maxRemembered)...))
	if kept := len(s.(*sink).recent) + len(s.(*sink).older); kept > 2*maxRemembered || len(r.spans) != 3*maxRemembered {
		t.Errorf("%d records are remembered, and %d spans arrived", kept, len(r.spans))
	}
}

func TestSpansOfWhatIsNoEvent(t *testing.T) {
	const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	after := func(seq uint64) record.Cause { return record.Cause{Seq: seq, Root: 1} }
	r := &receiver{}
	mustSend(t, r.open(t), logged(
		&record.Record{Sender: "web1", Body: &record.Event{Name: "alarm", Fields: value.NewDict("traceparent", traceparent)}},
		&record.Record{Cause: after(1), Body: &record.Match{Rule: "dropped"}},
		&record.Record{Body: &record.Withdrawn{Reaction: 2, Rule: "dropped"}},
		&record.Record{Cause: after(1), Body: &record.ReactionFailed{Reaction: 4, Rule: "undecided", Message: "when failed"}},
		&record.Record{Cause: after(1), Body: &record.Job{JID: "1", Spec: wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}}}},
		// The wall clock has been stepped by a second meanwhile.
		&record.Record{Cause: after(5), Offset: 1e6, Body: &record.Return{Return: wire.Return{Minion: "web2", Verdict: wire.Lost}}},
		&record.Record{Cause: after(5), Offset: 1e6, Body: &record.JobEnd{JID: "1"}},
	))
	names := map[string]string{}
	for _, span := range r.spans {
		names[string(span.SpanId)] = span.Name
	}
	var got []string
	for _, span := range r.spans {
		got = append(got, fmt.Sprintf("%s < %s %d-%d %s", span.Name, names[string(span.ParentSpanId)],
			span.StartTimeUnixNano/1000, span.EndTimeUnixNano/1000, span.Status.GetMessage()))
		if !bytes.Equal(span.TraceId, r.spans[0].TraceId) || strings.Contains(traceparent, fmt.Sprintf("%x", span.TraceId)) {
			t.Errorf("%s is in another trace, or in the one that a minion has named", span.Name)
		}
	}
	want := []string{
		"event alarm <  1-1 ", "rule dropped < event alarm 2-3 ", "rule undecided < event alarm 4-4 when failed",
		"return web2 < job test.ping 1000005-1000006 lost", "job test.ping < event alarm 1000005-1000007 a target failed or did not return",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the spans are\n%q, want\n%q", got, want)
	}
}
