package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// gapTag is that of the notice which takes the place of events that retention has removed.
const gapTag = "natron/gap"

// streamEvents sends events as server-sent events, until the caller leaves or its credential ends.
func (x *exchange) streamEvents() error {
	cursor, err := x.firstCursor()
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Type", "text/event-stream")
	x.w.Header().Set("X-Accel-Buffering", "no")
	if x.r.Method == http.MethodHead {
		return nil
	}
	// A lone id is no event. It moves the place at which a client resumes, and keeps proxies from closing a quiet stream.
	// Some of Salt's clients take it for one and fail on its empty data, so a request that could be theirs gets none.
	loneIDs := cursor.Tag != "" || cursor.Where != "" || cursor.User != "" || x.r.URL.Query().Has("after")
	text := []byte("retry: 400\n")
	if loneIDs {
		text = fmt.Appendf(text, "id: %d\n\n", cursor.After)
	}
	for x.write(text) == nil {
		page := x.nextPage(cursor)
		if page == nil {
			break
		}
		text = text[:0]
		if page.Gap {
			gap := value.NewDict("from", cursor.After+1, "to", page.After)
			text = appendEvent(text, wire.Logged{Seq: page.After, Time: clock.Now().UnixMicro(), Tag: gapTag, Data: gap})
		}
		for _, event := range page.Events {
			text = appendEvent(text, event)
		}
		cursor.After = page.After
		if len(text) == 0 && loneIDs {
			text = fmt.Appendf(text, "id: %d\n\n", cursor.After)
		}
	}
	return nil
}

// firstCursor finds where a stream begins, and has the master check its filter.
func (x *exchange) firstCursor() (wire.Cursor, error) {
	query := x.r.URL.Query()
	cursor := wire.Cursor{Tag: query.Get("tag"), Where: cmp.Or(query.Get("where"), query.Get("expr")), User: query.Get("user"), Latest: true}
	now, err := ask(x, wire.Follow, cursor)
	cursor.Latest, cursor.After = false, now.After
	last := cmp.Or(x.r.Header.Get("Last-Event-ID"), query.Get("after"))
	if err != nil || last == "" {
		return cursor, err
	}
	if cursor.After, err = strconv.ParseUint(last, 10, 64); err != nil {
		return cursor, refuse(http.StatusBadRequest, "the last event's id is %.40q, want a number", last)
	}
	if cursor.After > now.End {
		return cursor, refuse(http.StatusConflict, "the log ends at seq %d, before %d; was the master restored from a backup?", now.End, cursor.After)
	}
	return cursor, nil
}

// nextPage returns nil when the stream is to end. The client then connects again, and is told why if it is refused.
func (x *exchange) nextPage(cursor wire.Cursor) *wire.Page {
	ctx := x.r.Context()
	if x.caller.Remaining != 0 { // even while no master answers
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, x.caller.identified.Add(x.caller.Remaining))
		defer cancel()
	}
	page, err := bus.Call(ctx, x.client.Client, wire.FollowAs, wire.LimitedCursor{Cursor: cursor, Credential: x.caller.Hash})
	if err != nil || x.checkSeal(x.caller) != nil {
		return nil
	}
	return page
}

// appendEvent writes Salt's two lines and the id. A tag that names a step can have a line break, which would begin a field.
func appendEvent(text []byte, event wire.Logged) []byte {
	tag := strings.ReplaceAll(strings.ReplaceAll(event.Tag, "\n", " "), "\r", " ")
	text = append(append(append(text, "tag: "...), tag...), "\ndata: "...)
	text = append(value.JSON{}.Append(text, event.Document()), "\nid: "...)
	return append(strconv.AppendUint(text, event.Seq, 10), "\n\n"...)
}
