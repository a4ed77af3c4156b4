package wire

import (
	"errors"
	"fmt"
	"strings"
)

// ErrRefused is wrapped by the error for a key that the master has not accepted.
var ErrRefused = errors.New("the master has not accepted this key")

// ErrNotAllowed is the error for a caller of a kind that may not make a request at all.
var ErrNotAllowed = errors.New("the caller may not make this request")

type callerKind uint8

const (
	noCaller callerKind = iota
	minionCaller
	operatorCaller
	tokenCaller
	webhookCaller
	sourceCaller
)

// Caller is who makes a request of the master, as verified by the door that it came through. The zero Caller may do
// nothing, and is what an empty id, hash or name gives.
type Caller struct {
	kind callerKind
	// id is a minion's id, a token's hash, or the user of a webhook, a source or an operator.
	id string
	// key is the public key that a minion has proved.
	key string
}

// Operator returns the caller for a command on the master, and for the master's own jobs.
func Operator() Caller { return Caller{kind: operatorCaller} }

// NamedOperator is Operator for a command or a job whose user is known.
func NamedOperator(user string) Caller { return Caller{kind: operatorCaller, id: user} }

// Name returns the user of an operator, a source or a webhook without a token, and "" for any other caller.
func (c Caller) Name() string {
	if c.kind != operatorCaller && c.kind != webhookCaller && c.kind != sourceCaller {
		return ""
	}
	return c.id
}

// MinionCaller returns the caller for a minion that has proved a key.
func MinionCaller(id, key string) Caller { return named(minionCaller, id, key) }

// TokenCaller returns the caller for the holder of a login or token of the HTTP API.
func TokenCaller(hash string) Caller { return named(tokenCaller, hash, "") }

// sourceUser begins the user of a source's events, and its name follows.
const sourceUser = "source:"

// SourceCaller returns the caller for an entry of the master's option "sources". A name with a slash, whose tags would lie
// among another's, gives the zero Caller.
func SourceCaller(name string) Caller {
	if name == "" || strings.Contains(name, "/") {
		return Caller{}
	}
	return Caller{kind: sourceCaller, id: sourceUser + name}
}

// SourceOfUser returns the name of the source whose events are recorded under a user.
func SourceOfUser(user string) (name string, ok bool) { return strings.CutPrefix(user, sourceUser) }

// sourceTags begins the tags of all sources.
const sourceTags = "natron/source/"

// SourceTagPrefix returns how every tag of a source begins.
func SourceTagPrefix(name string) string { return sourceTags + name + "/" }

// IsSourceTag reports whether a tag is one of those that only sources have in the log.
func IsSourceTag(tag string) bool { return strings.HasPrefix(tag, sourceTags) }

// IsSource reports whether the caller is a source.
func (c Caller) IsSource() bool { return c.kind == sourceCaller }

func named(kind callerKind, id, key string) Caller {
	if id == "" {
		return Caller{}
	}
	return Caller{kind: kind, id: id, key: key}
}

// IsMinion reports whether the caller is a minion.
func (c Caller) IsMinion() bool { return c.kind == minionCaller }

// IsOperator reports whether the caller is a command on the master, or the master itself.
func (c Caller) IsOperator() bool { return c.kind == operatorCaller }

// Minion returns a minion's id, and "" for any other caller. That is also the sender under which its records are stored.
func (c Caller) Minion() string {
	if !c.IsMinion() {
		return ""
	}
	return c.id
}

// Key returns the public key that a minion has proved.
func (c Caller) Key() string { return c.key }

// Token returns the hash of the caller's token, if it is the holder of one.
func (c Caller) Token() (hash string, ok bool) {
	if c.kind != tokenCaller {
		return "", false
	}
	return c.id, true
}

// CheckEvent refuses an event that nobody may send, or that a caller may not.
func (c Caller) CheckEvent(tag string, data any) error {
	if err := CheckTag(tag); err != nil {
		return err
	}
	switch {
	case c.kind == noCaller:
		return ErrNotAllowed
	case !c.maySend(tag) && c.IsMinion():
		return fmt.Errorf("the minion %s may not send the tag %q, which is reserved for the master or another minion", c.id, tag)
	case !c.maySend(tag) && c.IsSource():
		return fmt.Errorf("%s may not send the tag %q, which is not below its own prefix", c.id, tag)
	case !c.maySend(tag):
		return fmt.Errorf("the tag %q is reserved for the master or a minion", tag)
	case c.kind == tokenCaller, c.kind == webhookCaller: // a webhook's event holds the body twice
		return CheckValue("the webhook's event", data, MaxReturn)
	}
	return CheckValue("the event's data", data, MaxEvent)
}

// maySend is the rule of who may send which tag.
func (c Caller) maySend(tag string) bool {
	if c.IsOperator() {
		return true
	}
	if c.IsSource() {
		rest, isSources := strings.CutPrefix(tag, sourceTags)
		name, _, isBelow := strings.Cut(rest, "/")
		return isSources && isBelow && name == c.id[len(sourceUser):]
	}
	first, rest, _ := strings.Cut(tag, "/")
	if first != "salt" {
		return first != "natron"
	}
	second, rest, _ := strings.Cut(rest, "/")
	switch second {
	case "job", "run", "wheel", "auth", "key", "presence", "cloud":
		return false
	case "netapi":
		return !c.IsMinion()
	case "minion", "beacon":
		id, _, _ := strings.Cut(rest, "/")
		return c.IsMinion() && id == c.id
	}
	return true
}

// WebhookCaller returns who sends a webhook: the holder of the token with a hash, or else a sender that needs none.
func WebhookCaller(hash string, signed bool) Caller {
	switch {
	case hash != "":
		return TokenCaller(hash)
	case signed:
		return named(webhookCaller, SignedWebhook, "")
	}
	return named(webhookCaller, AnonymousWebhook, "")
}
