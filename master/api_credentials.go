package master

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// lapseInterval is how often what has expired is taken out of the store. It is refused from the moment that it expires.
const lapseInterval = 10 * time.Minute

// credentials keeps the logins and tokens of the HTTP API for one term.
type credentials struct {
	*master
	// polls holds the hash of the credential of each request that waits for events, by the *context.CancelFunc that ends it.
	polls sync.Map
}

func (m *master) wireCredentials() {
	c := &credentials{master: m}
	m.observers = append(m.observers, c.observe)
	bus.Handle(m.bus, wire.Grant, bus.Commands, c.grant)
	bus.Handle(m.bus, wire.Identify, bus.Commands, c.identify)
	bus.Handle(m.bus, wire.Revoke, bus.Commands, c.revoke)
	bus.Handle(m.bus, wire.ResumeToken, bus.Commands, c.resume)
	bus.Handle(m.bus, wire.ListTokens, bus.Commands, c.listTokens)
	bus.Handle(m.bus, wire.FollowAs, bus.Commands, c.followAs)
	m.Store.Go(c.lapse)
	go m.every(lapseInterval, func() { m.Store.Go(c.lapse) })
}

// lapse forgets what has expired, one slice to a commit.
func (c *credentials) lapse(tx *store.Tx) {
	if tx.Lapsed(tx.Now) {
		tx.Append(record.Cause{}, &record.Lapse{})
		tx.After(func() { c.Store.Go(c.lapse) })
	}
}

func (c *credentials) observe(tx *store.Tx, r *record.Record) {
	if revoked, ok := r.Body.(*record.Revoked); ok {
		tx.After(func() {
			for cancel, hash := range c.polls.Range {
				if slices.Contains(revoked.Hashes, hash.(string)) {
					(*cancel.(*context.CancelFunc))()
				}
			}
		})
	}
}

func tokenNamed(tx *store.Tx, name string) *wire.Credential {
	for _, token := range tx.Tokens.All() {
		if token.Name == name && token.ValidAt(tx.Now) {
			return token
		}
	}
	return nil
}

func (c *credentials) grant(_ context.Context, _ bus.Peer, g wire.Granting) (wire.Nothing, error) {
	return wire.Nothing{}, c.Store.Do(func(tx *store.Tx) error {
		if committedBefore(tx, g.Number) {
			return nil
		}
		if g.Credential.Token && tokenNamed(tx, g.Credential.Name) != nil {
			return fmt.Errorf("there is already a token %s; revoke it first", g.Credential.Name)
		}
		if g.Credential.Expire != 0 { // only its lifetime counts, since the sender's clock is not the log's
			g.Credential.Expire += tx.Now - g.Credential.Start
		}
		g.Credential.Start = tx.Now
		tx.AppendRecord(&record.Record{Number: g.Number, Body: &record.Granted{Credential: g.Credential}})
		return nil
	})
}

func (c *credentials) identify(_ context.Context, _ bus.Peer, hash string) (found *wire.Credential, err error) {
	err = c.Store.View(func(s *store.State) {
		now := max(s.Time, c.Store.Now())
		if stored := s.Credential(hash, now); stored != nil {
			found = new(byWallClock(s, *stored, now))
		}
	})
	return found, err
}

// byWallClock converts the times of a stored credential for a client.
func byWallClock(s *store.State, c wire.Credential, now int64) wire.Credential {
	c.Start = s.Clock.Wall(c.Start)
	if c.Expire != 0 {
		c.Remaining = duration(c.Expire - now)
		c.Expire += s.Clock.Offset()
	}
	return c
}

func (c *credentials) revoke(_ context.Context, _ bus.Peer, r wire.Revocation) (wire.Nothing, error) {
	return wire.Nothing{}, c.Store.Do(func(tx *store.Tx) error {
		if committedBefore(tx, r.Number) {
			return nil
		}
		hashes, err := hashesToRevoke(tx, r)
		if err == nil {
			tx.AppendRecord(&record.Record{Number: r.Number, Body: &record.Revoked{Hashes: hashes}})
		}
		return err
	})
}

func (c *credentials) resume(_ context.Context, _ bus.Peer, r wire.Resumption) (wire.Nothing, error) {
	return wire.Nothing{}, c.Store.Do(func(tx *store.Tx) error {
		if committedBefore(tx, r.Number) {
			return nil
		}
		token := tokenNamed(tx, r.Token)
		if token == nil {
			return fmt.Errorf("there is no token %q", r.Token)
		}
		resumed := &record.Granted{Credential: *token}
		resumed.Credential.Suspended = false
		tx.AppendRecord(&record.Record{Number: r.Number, Body: resumed})
		return nil
	})
}

func hashesToRevoke(tx *store.Tx, r wire.Revocation) (hashes []string, err error) {
	switch {
	case r.Hash != "":
		return []string{r.Hash}, nil
	case r.User != "":
		for hash, login := range tx.Logins.Scan("", false) {
			if login.Name == r.User && login.ValidAt(tx.Now) {
				hashes = append(hashes, hash)
			}
		}
		if hashes == nil {
			err = fmt.Errorf("the user %q is not logged in", r.User)
		}
		return hashes, err
	}
	if token := tokenNamed(tx, r.Token); token != nil {
		return []string{token.Hash}, nil
	}
	return nil, fmt.Errorf("there is no token %q", r.Token)
}

func (c *credentials) listTokens(context.Context, bus.Peer, wire.Nothing) (tokens []wire.Credential, err error) {
	err = c.Store.View(func(s *store.State) {
		now := c.Store.Now()
		for _, token := range s.Tokens.All() {
			if token.ValidAt(now) {
				tokens = append(tokens, byWallClock(s, *token, now))
			}
		}
	})
	slices.SortFunc(tokens, func(a, b wire.Credential) int { return cmp.Compare(a.Name, b.Name) })
	return tokens, err
}

// followAs looks at the credential again when the page is full, so that no event from after its end is handed out.
func (c *credentials) followAs(ctx context.Context, peer bus.Peer, limited wire.LimitedCursor) (*wire.Page, error) {
	poll, cancel := context.WithCancel(ctx)
	defer cancel()
	c.polls.Store(&cancel, limited.Credential)
	defer c.polls.Delete(&cancel)
	credential, err := c.identify(ctx, peer, limited.Credential)
	if credential == nil {
		return nil, err
	}
	if credential.Expire != 0 {
		defer time.AfterFunc(credential.Remaining, cancel).Stop()
	}
	page, failure := c.follow(poll, limited.Cursor)
	if credential, err = c.identify(ctx, peer, limited.Credential); credential == nil {
		return nil, err
	}
	return &page, failure
}
