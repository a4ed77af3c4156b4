package events

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// foundBytes is the size at which a reply to a search takes no further event.
const foundBytes = 1 << 20

// Search looks through stored events from the newest to the oldest, until its reply is full or pageTimeout has passed.
func (s *Service) Search(ctx context.Context, query wire.Search) (wire.Found, error) {
	chosen, err := NewFilter(s.store, wire.Cursor{Where: query.Where})
	if err != nil {
		return wire.Found{}, err
	}
	found, err := s.searchRange(ctx, query)
	if err != nil || found.Done() {
		return found, err
	}
	log, err := s.store.ReadBackward(ctx, found.End)
	if err != nil {
		return found, err
	}
	page := searchPage{Found: found, chosen: chosen, limit: query.Limit, deadline: time.Now().Add(pageTimeout)}
	for wanted := tagMatcher(query.Tag); !page.Done() && !page.full(); {
		frame, next, err := log.Events(ctx, wanted)
		if errors.Is(err, io.EOF) { // retention has taken the rest meanwhile
			page.First = page.Next
			break
		} else if err != nil {
			return found, err
		}
		if page.add(frame, next) {
			page.Reached = log.Wall(frame.Time)
		}
	}
	return page.Found, nil
}

// searchRange returns a reply that has looked at nothing yet, with the seqs of the query's times.
func (s *Service) searchRange(ctx context.Context, query wire.Search) (found wire.Found, err error) {
	if (query.Before == 0 || query.Before-1 > s.store.Latest()) && s.replica.Following() {
		if err := s.replica.CatchUp(ctx); err != nil {
			return found, err
		}
	}
	found.End = s.store.Latest()
	switch {
	case query.Before != 0:
		found.End = min(found.End, query.Before-1)
	case query.Until != 0:
		if found.End, err = s.store.Seek(ctx, max(query.Until+1, 1)); err != nil {
			return found, err
		}
	}
	after, err := s.store.Seek(ctx, max(query.Since, 1))
	found.Next = found.End + 1
	found.First = min(after+1, found.Next)
	return found, err
}

// tagMatcher returns what matches a glob, or all if that is empty. It is quick for a word between stars.
func tagMatcher(pattern string) func(tag string) bool {
	literal := glob.Prefix(strings.TrimLeft(pattern, "*"))
	return func(tag string) bool {
		return pattern == "" || strings.Contains(tag, literal) && glob.Match(pattern, tag)
	}
}

// searchPage is a reply that is being filled.
type searchPage struct {
	wire.Found
	chosen      Filter
	limit, size int
	deadline    time.Time
}

// full reports whether the reply is to be sent. That is never before it has looked at something.
func (p *searchPage) full() bool {
	return p.Next <= p.End && (len(p.Events) >= p.limit || p.size >= foundBytes || time.Now().After(p.deadline))
}

// add looks at the events of the next older frame, whose records end before next. It reports whether any of the
// frame's records is in the range.
func (p *searchPage) add(frame *record.Frame, next uint64) bool {
	if next = max(next, p.First); next < p.Next {
		p.Damaged += p.Next - next
		p.Next = next
	}
	if p.Done() || frame.First >= p.Next {
		return false
	}
	for _, r := range slices.Backward(frame.Records) {
		if r.Seq >= p.Next || r.Seq < p.First {
			continue
		}
		if event, ok, _ := p.chosen(r); ok {
			p.Events = append(p.Events, event)
			p.size += len(event.Tag) + wire.Size(event.Data)
		}
		if p.Next = r.Seq; p.full() {
			return true
		}
	}
	p.Next = max(frame.First, p.First)
	return true
}
