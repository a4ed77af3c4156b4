// Package credentials keeps the logins and tokens of the HTTP API.
package credentials

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/events"
)

// ExpiryInterval is how often what has expired is taken out of the store. It is refused from the moment that it expires.
const ExpiryInterval = 10 * time.Minute

// Service keeps the credentials for one term.
type Service struct {
	store  *store.Store
	events *events.Service
	// polls holds the hash of the credential of each request that waits for events, by the *context.CancelFunc that ends it.
	polls sync.Map
}

// New returns the service for one term.
func New(st *store.Store, eventService *events.Service) *Service {
	return &Service{store: st, events: eventService}
}

// RemoveExpired forgets what has expired, one slice to a commit.
func (s *Service) RemoveExpired(tx *store.Tx) {
	if tx.HasExpired(tx.Now) {
		tx.Append(record.Cause{}, &record.APIExpire{})
		tx.After(func() { s.store.Go(s.RemoveExpired) })
	}
}

// Observe ends the requests that wait for events with a credential that is revoked.
func (s *Service) Observe(tx *store.Tx, r *record.Record) {
	if revoked, ok := r.Body.(*record.Revoked); ok {
		tx.After(func() {
			for cancel, hash := range s.polls.Range {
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

// Grant stores a new login or token.
func (s *Service) Grant(_ context.Context, g wire.Granting) (wire.Nothing, error) {
	return wire.Nothing{}, s.store.Do(func(tx *store.Tx) error {
		if tx.IsRepeat(g.Number) {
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
		if c := byWallClock(tx.State, g.Credential, tx.Now); c.Token {
			data := value.NewDict("name", c.Name, "allow", c.Permissions, "expires", nil)
			if c.Expire != 0 {
				data.Set("expires", wire.Stamp(c.Expire))
			}
			tx.AppendChange(g.By, record.Cause{}, "natron/tokens/added", data)
		}
		return nil
	})
}

// Identify returns the valid credential with a hash, or nil.
func (s *Service) Identify(_ context.Context, hash string) (found *wire.Credential, err error) {
	err = s.store.View(func(state *store.State) {
		now := max(state.Time, s.store.Now())
		if stored := state.Credential(hash, now); stored != nil {
			found = new(byWallClock(state, *stored, now))
		}
	})
	return found, err
}

// byWallClock converts the times of a stored credential for a client.
func byWallClock(s *store.State, c wire.Credential, now int64) wire.Credential {
	c.Start = s.Clock.Wall(c.Start)
	if c.Expire != 0 {
		c.Remaining = time.Duration(c.Expire-now) * time.Microsecond
		c.Expire += s.Clock.Offset()
	}
	return c
}

// Revoke ends a token, a login, or all of a user's logins.
func (s *Service) Revoke(_ context.Context, r wire.Revocation) (wire.Nothing, error) {
	return wire.Nothing{}, s.store.Do(func(tx *store.Tx) error {
		if tx.IsRepeat(r.Number) {
			return nil
		}
		hashes, err := hashesToRevoke(tx, r)
		if err != nil {
			return err
		}
		tx.AppendRecord(&record.Record{Number: r.Number, Body: &record.Revoked{Hashes: hashes}})
		switch {
		case r.User != "":
			tx.AppendChange(r.By, record.Cause{}, "natron/logins/revoked", value.NewDict("name", r.User))
		case r.Token != "":
			tx.AppendChange(r.By, record.Cause{}, "natron/tokens/revoked", value.NewDict("name", r.Token))
		}
		return nil
	})
}

// Resume makes a suspended token valid again.
func (s *Service) Resume(_ context.Context, r wire.Resumption) (wire.Nothing, error) {
	return wire.Nothing{}, s.store.Do(func(tx *store.Tx) error {
		if tx.IsRepeat(r.Number) {
			return nil
		}
		token := tokenNamed(tx, r.Token)
		if token == nil {
			return fmt.Errorf("there is no token %q", r.Token)
		}
		resumed := &record.Granted{Credential: *token}
		resumed.Credential.Suspended = false
		tx.AppendRecord(&record.Record{Number: r.Number, Body: resumed})
		tx.AppendChange(r.By, record.Cause{}, "natron/tokens/resumed", value.NewDict("name", r.Token))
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

// ListTokens returns the valid tokens, by name.
func (s *Service) ListTokens(context.Context, wire.Nothing) (tokens []wire.Credential, err error) {
	err = s.store.View(func(state *store.State) {
		now := s.store.Now()
		for _, token := range state.Tokens.All() {
			if token.ValidAt(now) {
				tokens = append(tokens, byWallClock(state, *token, now))
			}
		}
	})
	slices.SortFunc(tokens, func(a, b wire.Credential) int { return cmp.Compare(a.Name, b.Name) })
	return tokens, err
}

// FollowAs returns the next events for the holder of a credential.
// It looks at the credential again when the page is full, so that no event from after its end is handed out.
func (s *Service) FollowAs(ctx context.Context, limited wire.LimitedCursor) (*wire.Page, error) {
	poll, cancel := context.WithCancel(ctx)
	defer cancel()
	s.polls.Store(&cancel, limited.Credential)
	defer s.polls.Delete(&cancel)
	credential, err := s.Identify(ctx, limited.Credential)
	if credential == nil {
		return nil, err
	}
	if credential.Expire != 0 {
		defer time.AfterFunc(credential.Remaining, cancel).Stop()
	}
	page, failure := s.events.Next(poll, limited.Cursor)
	if credential, err = s.Identify(ctx, limited.Credential); credential == nil {
		return nil, err
	}
	return &page, failure
}
