package record

import "github.com/natronhq/natron/internal/wire"

var apiKinds = []func() Body{kind[Granted], kind[Revoked], kind[Delivery], kind[APIExpire]}

// Granted is a new login or API token.
type Granted struct {
	Credential wire.Credential `cbor:"1,keyasint"`
}

// Revoked ends logins or API tokens, by their hashes.
type Revoked struct {
	Hashes []string `cbor:"1,keyasint"`
}

// Delivery says that a webhook with an id has been stored. Its event is in the same frame.
type Delivery struct {
	ID string `cbor:"1,keyasint"`
	// Until is the time up to which the id is remembered, in Unix microseconds.
	Until int64 `cbor:"2,keyasint"`
	// Digest is a hash of the body. Older records have none.
	Digest string `cbor:"3,keyasint,omitempty"`
}

// APIExpire has the fold forget a bounded slice of the credentials and delivery ids whose time has passed.
type APIExpire struct{}

func (*Granted) Kind() string   { return "api.granted" }
func (*Revoked) Kind() string   { return "api.revoked" }
func (*Delivery) Kind() string  { return "api.delivery" }
func (*APIExpire) Kind() string { return "api.lapse" }
