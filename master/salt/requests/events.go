package requests

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/salt/pack"
)

// events commits one event, or a list of them as beacons send it. One that is refused is acknowledged too, since the minion
// would only send it again.
func (s *Service) events(ctx context.Context, r *request) (any, error) {
	sent, err := r.resendable()
	if err != nil {
		return nil, err
	}
	sent.Member, sent.Others = r.member, s.otherMembers(r)
	list, isList := value.Items(r.load.Get("events"))
	if !isList {
		// The event is the whole request, with the sender's data under "data".
		r.load.Delete("_stamp")
		event := &wire.Event{Tag: r.load.Str("tag"), Data: value.Box{V: r.load.Clone()}, JID: r.load.Str("jid"), Flat: true}
		sent.Items = []wire.Item{{Event: event}}
	}
	for _, item := range list {
		fields, isMap := item.(*value.Dict)
		if !isMap {
			s.refuse(r, errors.New("an event is not a map"))
			continue
		}
		data, hasData := fields.Lookup("data")
		if !hasData {
			data = fields
		}
		tag := fields.Str("tag")
		if prefix := r.load.Str("pretag"); prefix != "" {
			tag = prefix + "/" + tag
		}
		_, flat := data.(*value.Dict)
		sent.Items = append(sent.Items, wire.Item{Event: &wire.Event{Tag: tag, Data: value.Box{V: data}, Flat: flat}})
	}
	return true, s.commit(ctx, r, sent)
}

// otherMembers returns the members that get a copy of an event: a minion sends one to each of its masters. One that has moved
// on to another member, or whose requests a load balancer spreads, sends none.
func (s *Service) otherMembers(r *request) []string {
	if r.member == "" {
		return nil
	}
	members := s.services.Members(r.caller)
	at := slices.Index(members, r.member)
	if at < 0 {
		return nil
	}
	return slices.Delete(members, at, at+1)
}

// attempt returns what tells this sending of a request from a recording of it.
func (r *request) attempt() intake.Attempt {
	a := intake.Attempt{Caller: r.caller, Nonce: r.nonce}
	if r.sent != 0 {
		a.Sent = time.Unix(r.sent, 0)
	}
	return a
}

// resendable returns a request without items that says how a repeat of r is known. A minion gives each attempt a new nonce, so
// only the content is the same. That has a time in it if it came through the minion's own event bus.
func (r *request) resendable() (intake.Request, error) {
	packed, err := pack.Encode(r.load)
	digest := sha256.Sum256(packed)
	content := base64.RawStdEncoding.EncodeToString(digest[:18])
	return intake.Request{Content: content, Attempt: r.attempt(), Unique: r.load.Has("_stamp")}, err
}

// commit commits what a request holds, with its secrets marked, and logs the items that are refused.
func (s *Service) commit(ctx context.Context, r *request, sent intake.Request) error {
	for _, item := range sent.Items {
		if err := s.services.Secrets.Mask(ctx, r.caller, item); err != nil {
			return err
		}
	}
	receipt, err := s.services.Intake.SendUnnumbered(ctx, r.caller, sent)
	for _, why := range receipt.Refused {
		s.refuse(r, errors.New(why))
	}
	return err
}
