package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// DefaultDir is a master's data folder, unless its configuration has a root_dir.
const DefaultDir = "/var/lib/natron/master"

// Connect signs in to the master at host:port with the credential in its data folder, which only the master's user can
// read. The client reconnects by itself, and its calls wait for that.
func Connect(address, dir string) (*Client, error) {
	options, err := CommandOptions(address, dir)
	if err != nil {
		return nil, err
	}
	return Dial(options)
}

// CommandOptions returns the options with which Connect dials.
func CommandOptions(address, dir string) (ClientOptions, error) {
	key, err := ReadKey(filepath.Join(dir, CommandFile))
	if err != nil {
		return ClientOptions{}, err
	}
	authority, err := ReadKey(filepath.Join(dir, AuthorityFile))
	return ClientOptions{Addresses: []string{address}, Key: key, Trust: Pin(Fingerprint(authority.public))}, err
}

// Send returns once the master has the event on disk. It is stored once, even across a restart of the master. The data
// is nil, or anything that encoding/json turns into an object.
func (c *Client) Send(ctx context.Context, tag string, data any) error {
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	parsed, err := value.ParseJSON(text)
	if err != nil {
		return err
	}
	if parsed == nil {
		parsed = value.NewDict()
	}
	if err := c.peer.Caller().CheckEvent(tag, parsed); err != nil {
		return err
	}
	event := &wire.Event{Tag: tag, Data: value.Box{V: parsed}, JID: os.Getenv(wire.JIDVariable)}
	batch := wire.Batch{First: wire.Number{Epoch: rand.Uint64(), Counter: 1}, Items: []wire.Item{{Event: event}}, User: CommandUser()}
	receipt, err := Call(ctx, c, wire.Send, batch)
	if why := receipt.Refused[0]; why != "" {
		return errors.New(why)
	}
	return err
}

// Event is an event as a subscriber gets it. Secrets in it are masked.
type Event struct {
	// Seq rises from one event to the next, by one or more.
	Seq  uint64
	Time time.Time
	Tag  string
	// Data is a JSON object.
	Data json.RawMessage
	// Sender is the minion whose key the event came under, or empty for the master and its commands.
	Sender string
	// Cause is the seq of what led to the event, or 0.
	Cause uint64
	// User is the person, token or webhook that the event came from, or empty.
	User string
}

// Subscription says which events to follow. The zero value is all of them, from now on.
type Subscription struct {
	// Tag is a glob, and Where an expr-lang condition over tag, data, id, user and grains. The master applies both.
	Tag, Where string
	// User, if set, is a glob of the events' user.
	User string
	// Until, if set, ends the subscription after the events of that time.
	Until time.Time
	// After begins behind that seq, and Since at that time or with the oldest event that is kept.
	After uint64
	Since time.Time
	// Ago, if above 0, takes the place of Since: it begins so long ago, whatever any wall clock shows.
	Ago time.Duration
	// Name has the master keep the position. If it already has one of that name, After and Since are not used.
	Name string
	// NoWait ends the subscription at the log's present end.
	NoWait bool
	// OnGap, if set, is told when retention or damage has taken events, and the subscription goes on with the next event
	// that is kept. Otherwise it ends with that error.
	OnGap func(*GapError)
}

// GapError says that retention or damage took events before the subscriber had read them.
type GapError struct {
	// From and To are the first and last seq that are gone.
	From, To uint64
	// Damaged is set if they are damaged in the log.
	Damaged bool
}

func (g *GapError) Error() string {
	if g.Damaged {
		return fmt.Sprintf("the log is damaged here: the events from seq %d to %d are gone", g.From, g.To)
	}
	return fmt.Sprintf("retention has passed this cursor: the events from seq %d to %d are gone", g.From, g.To)
}

// Subscribe calls f with each event in order, until f fails or the context ends. It resumes after a lost connection
// with no loss or repeat. A named subscription that is begun again gets the event on which f failed again; after a
// crash of the subscriber it may also get those of the page that it was in.
func (c *Client) Subscribe(ctx context.Context, s Subscription, f func(Event) error) error {
	return Follow(ctx, c, s, func(events []wire.Logged) (int, error) {
		for i, e := range events {
			if err := ctx.Err(); err != nil {
				return i, err
			}
			data := value.JSON{Compact: true}.Append(nil, e.Data)
			if err := f(Event{e.Seq, time.UnixMicro(e.Time), e.Tag, data, e.Sender, e.Cause, e.User}); err != nil {
				return i, err
			}
		}
		return len(events), nil
	})
}

// Follow is Subscribe for Natron's own commands. It calls f with each page, which may be empty, and with the first as
// soon as the position is fixed. If f fails, it returns how many of the events it has handled.
func Follow(ctx context.Context, c *Client, s Subscription, f func([]wire.Logged) (int, error)) error {
	cursor := wire.Cursor{Tag: s.Tag, Where: s.Where, User: s.User, NoWait: s.NoWait}
	if !s.Until.IsZero() {
		cursor.Until = max(s.Until.UnixMicro(), 1)
	}
	page, err := firstPage(ctx, c, s, cursor)
	if err != nil {
		return err
	}
	for end := page.End; ; {
		handled, failure := f(page.Events)
		if failure != nil && handled < len(page.Events) {
			page.After = page.Events[handled].Seq - 1
		}
		if err := cmp.Or(remember(ctx, c, s.Name, page.After), failure); err != nil || page.Ended || s.NoWait && page.After >= end {
			return err
		}
		cursor.After = page.After
		if page, err = Call(ctx, c, wire.Follow, cursor); err != nil {
			return err
		}
		if gap := (&GapError{cursor.After + 1, page.After, page.Damaged}); page.Gap && s.OnGap == nil {
			return gap
		} else if page.Gap {
			s.OnGap(gap)
		}
	}
}

// firstPage finds where a subscription begins, and has the master check its filter.
func firstPage(ctx context.Context, c *Client, s Subscription, cursor wire.Cursor) (wire.Page, error) {
	after, resumes := s.After, s.After != 0
	if s.Name != "" {
		marks, err := Call(ctx, c, wire.Bookmarks, wire.Nothing{})
		if err != nil {
			return wire.Page{}, err
		}
		for _, mark := range marks {
			if mark.Name == s.Name {
				after, resumes = mark.After, true
			}
		}
	}
	switch {
	case resumes || s.Since.IsZero() && s.Ago <= 0:
		cursor.Latest = true
	case s.Ago > 0:
		cursor.Since = min(-s.Ago.Microseconds(), -1)
	default:
		cursor.Since = max(s.Since.UnixMicro(), 1)
	}
	page, err := Call(ctx, c, wire.Follow, cursor)
	if resumes {
		page.After = after
	}
	if err == nil && page.After > page.End {
		err = fmt.Errorf("the log ends at seq %d, before %d; was the master restored from a backup?", page.End, page.After)
	}
	return page, err
}

// remember saves a named position. It outlasts the context by a moment, so that an orderly stop repeats nothing.
func remember(ctx context.Context, c *Client, name string, after uint64) error {
	if name == "" {
		return nil
	}
	grace, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(5*time.Second, cancel) })()
	_, err := Call(grace, c, wire.Remember, wire.Bookmark{Name: name, After: after})
	return err
}
