package wire

import (
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Requests of the HTTP API, which reaches the master as a command does.
const (
	// Grant stores a login or an API token.
	Grant Method[Granting, Nothing] = "api.grant"
	// Identify returns the credential of a hash, or nil if it is unknown, revoked, suspended or expired.
	Identify Method[string, *Credential] = "api.identify"
	// Revoke ends credentials, and the streams that they opened.
	Revoke Method[Revocation, Nothing] = "api.revoke"
	// ResumeToken lets a suspended API token in again.
	ResumeToken Method[Resumption, Nothing] = "api.resume"
	// ListTokens returns the API tokens that have not expired, by name.
	ListTokens Method[Nothing, []Credential] = "api.tokens"
	// SubmitAs starts a job if its credential and its limits allow that, in the commit that resolves its target.
	SubmitAs Method[LimitedOrder, Ruling] = "api.submit"
	// FollowAs is Follow for as long as a credential is valid. It returns nil once that has ended.
	FollowAs Method[LimitedCursor, *Page] = "api.follow"
	// Consult calls a runner or a wheel function that changes nothing, and makes no job of it.
	Consult Method[Spec, value.Box] = "api.consult"
	// Deliver commits a webhook's event.
	Deliver Method[Delivery, Delivered] = "api.deliver"
)

// Credential is what is stored of a login or an API token. Times are Unix microseconds.
type Credential struct {
	// Hash is the SHA-256 of the token, which itself is stored nowhere.
	Hash string `cbor:"1,keyasint"`
	// Name is a login's user, or an API token's name.
	Name string `cbor:"2,keyasint"`
	// Token is set for an API token.
	Token bool `cbor:"3,keyasint,omitempty"`
	// Eauth is the back end that checked a login's password. The configuration then gives the permissions, and
	// otherwise Permissions does.
	Eauth       string      `cbor:"4,keyasint,omitempty"`
	Permissions *value.List `cbor:"5,keyasint,omitempty"`
	Start       int64       `cbor:"6,keyasint"`
	// Expire is 0 for never.
	Expire int64 `cbor:"7,keyasint,omitempty"`
	// Seal ties a login to the password that it was made with. Its key is the token.
	Seal []byte `cbor:"8,keyasint,omitempty"`
	// Remaining is the time until it expires. It is set only in an answer of the master.
	Remaining time.Duration `cbor:"9,keyasint,omitempty"`
	// Suspended is set for an API token from a restored backup, which may have been revoked since.
	Suspended bool `cbor:"10,keyasint,omitempty"`
	// Groups are those that a Python back end gave the user at the login.
	Groups []string `cbor:"11,keyasint,omitempty"`
	// OwnPermissions is set if it also gave Permissions, which then take the place of the configuration's.
	OwnPermissions bool `cbor:"12,keyasint,omitempty"`
}

// ValidAt reports whether there is a credential, and it has not expired by a time.
func (c *Credential) ValidAt(now int64) bool { return c != nil && (c.Expire == 0 || now < c.Expire) }

// Granting asks for a credential to be stored.
type Granting struct {
	Number     Number
	Credential Credential
	// By is the user who asks for an API token.
	By string
}

// Revocation names what to revoke, by one of a credential's hash, an API token's name and the user of logins.
type Revocation struct {
	Number            Number
	Hash, Token, User string
	// By is the user who asks.
	By string
}

// Resumption names a suspended API token.
type Resumption struct {
	Number Number
	Token  string
	// By is the user who asks.
	By string
}

// LimitedOrder is the request for a job of a caller of the API.
type LimitedOrder struct {
	Order Order
	// Credential is the hash of the caller's token, or empty if the request came with a password.
	Credential string
	// Unless Anywhere is set, one of the compound targets in Within must select every minion that the job's does.
	Anywhere bool
	Within   []string
	// Trial asks for the ruling, and starts nothing.
	Trial bool
}

// Ruling is the answer to a LimitedOrder.
type Ruling struct {
	Started Started
	// Ended says that the credential is no longer valid, and Outside that the target is not within the limits.
	Ended, Outside bool
}

// LimitedCursor is a cursor, and the hash of its reader's token.
type LimitedCursor struct {
	Cursor     Cursor
	Credential string
}

// Delivery is a webhook's request.
type Delivery struct {
	Number Number
	// ID is a hash of what identifies the delivery, or empty if its sender gave it no id.
	ID string
	// Digest is a hash of the body, if there is an ID.
	Digest string
	// Credential is the hash of the sender's token, if it came with one.
	Credential string
	// Signed says that it came with a right signature instead.
	Signed bool
	Tag    string
	// Events are committed together.
	Events []HookEvent
}

// HookEvent is one event of a delivery.
type HookEvent struct {
	// ID and Digest are as in Delivery, for an event that has an id of its own.
	ID, Digest string
	Data       *value.Dict
}

// Delivered is what became of a delivery. The zero value means that it is committed.
type Delivered struct {
	// Repeat says that its id was stored before, and Ended that its credential is no longer valid.
	Repeat, Ended bool
	// Conflict says that its id was stored before with another body.
	Conflict bool
	// ConflictingEvent, counted from 1, is the event whose own id was stored before with other content.
	ConflictingEvent int
	// Full is why the master takes no new events.
	Full string
}
