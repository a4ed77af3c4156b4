package connect

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// CursorPrefix and a sink's name make the name of its cursor. No subscriber can take a name with a slash.
const CursorPrefix = "sink/"

const (
	// saveInterval is the least time between two commits of the cursors. What was delivered in it is sent again after a crash.
	saveInterval = 100 * time.Millisecond
	// skipInterval is that time when sinks have only passed over records. Retention takes those for unread until then.
	skipInterval = 5 * time.Second
)

// cursors stores the positions of all sinks, in one commit.
type cursors struct {
	ctx   context.Context
	store *store.Store
	all   []*cursor

	mu sync.Mutex
	// saved is when the last commit was made, and due when timer proposes the next, if there is a timer.
	saved, due time.Time
	timer      *time.Timer
}

// cursor is one sink's position.
type cursor struct {
	group *cursors
	name  string
	// after is the seq up to which every event is delivered, refused or not wanted. It is ahead of what is stored.
	after atomic.Uint64
}

func (c *cursors) add(sink string) *cursor {
	added := &cursor{group: c, name: CursorPrefix + sink}
	c.all = append(c.all, added)
	return added
}

// open reads the stored position, or stores the first.
func (c *cursor) open(tx *store.Tx, options sinkOptions) {
	if kept := tx.Bookmarks.Get(c.name); kept != nil {
		c.after.Store(kept.After)
		return
	}
	if previous := tx.Bookmarks.Get(CursorPrefix + options.PreviousName); previous != nil {
		c.after.Store(previous.After)
		tx.Append(record.Cause{}, &record.Bookmark{Bookmark: wire.Bookmark{Name: previous.Name}, Dropped: true})
	} else if options.Start == "now" {
		c.after.Store(tx.Seq)
	}
	c.write(tx, c.after.Load())
}

func (c *cursor) write(tx *store.Tx, after uint64) {
	tx.Append(record.Cause{}, &record.Bookmark{Bookmark: wire.Bookmark{Name: c.name, After: after}})
}

// advance moves the position, and has it stored once an interval has passed since the last commit.
func (c *cursor) advance(after uint64, interval time.Duration) {
	c.after.Store(after)
	c.group.schedule(interval)
}

func (c *cursors) schedule(interval time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := c.saved.Add(interval)
	if interval == skipInterval {
		due = time.Now().Add(interval) // a lone record on a quiet master is not followed at once by a second commit
	}
	if c.timer != nil {
		if !due.Before(c.due) {
			return
		}
		c.timer.Stop()
	}
	c.due = due
	c.timer = time.AfterFunc(time.Until(due), func() {
		if c.ctx.Err() == nil {
			c.store.Go(c.save)
		}
	})
}

// save stores the positions that have moved.
func (c *cursors) save(tx *store.Tx) {
	c.mu.Lock()
	c.saved, c.timer = time.Now(), nil
	c.mu.Unlock()
	// Those that have read everything are written too, and placed after these very records. Else retention would take
	// them for unread for as long as the master is idle.
	end, anyMoved := tx.Seq, false
	var chosen []*cursor
	for _, one := range c.all {
		kept, after := tx.Bookmarks.Get(one.name), one.after.Load()
		moved := kept == nil || kept.After < after
		anyMoved = anyMoved || moved
		if moved || after == end {
			chosen = append(chosen, one)
		}
	}
	if !anyMoved {
		return
	}
	for _, one := range chosen {
		after := one.after.Load()
		if after == end {
			after += uint64(len(chosen))
		}
		one.write(tx, after)
	}
}
