package api

import (
	"net/http"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

const mostFoundEvents = 1000

// searchEvents answers one request of a search. The caller goes on with before set to the answer's next.
func (x *exchange) searchEvents() error {
	search, err := x.eventSearch()
	if err != nil {
		return err
	}
	found, err := ask(x, wire.SearchEvents, search)
	events := value.NewList()
	for _, event := range found.Events {
		events.Items = append(events.Items, event.Document())
	}
	answer := value.NewDict("events", events, "first", found.First, "next", found.Next, "end", found.End, "reached", nil, "damaged", found.Damaged)
	if found.Reached != 0 {
		answer.Set("reached", wire.Stamp(found.Reached))
	}
	return x.answer(answer, err)
}

func (x *exchange) eventSearch() (search wire.Search, err error) {
	query := x.r.URL.Query()
	search.Tag, search.Where = query.Get("tag"), query.Get("where")
	for name, micros := range map[string]*int64{"since": &search.Since, "until": &search.Until} {
		if text := query.Get(name); text != "" {
			at, err := time.Parse(time.RFC3339, text)
			if err != nil {
				return search, refuse(http.StatusBadRequest, "%s is %.40q, want a time such as 2026-05-01T12:00:00Z", name, text)
			}
			*micros = max(at.UnixMicro(), 1)
		}
	}
	if search.Until != 0 && search.Until < search.Since {
		return search, refuse(http.StatusBadRequest, "the time range ends before it begins")
	}
	before, err := x.number("before", 0)
	if err != nil {
		return search, err
	}
	limit, err := x.number("limit", 100)
	search.Before, search.Limit = uint64(before), min(limit, mostFoundEvents)
	return search, err
}
