package bus

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nkeys"
)

// Voucher is a minion's statement, signed with its accepted key, that another key may take that one's place.
type Voucher struct {
	// Next is the public key that may follow.
	Next string
	// Made is when it was signed, by the minion's clock.
	Made      time.Time
	signature []byte
}

var errVoucherSignature = errors.New("the voucher is not signed with the minion's accepted key")

func (v Voucher) digest(id string) []byte {
	digest := sha256.Sum256(fmt.Appendf(nil, "natron next key at %d\n%s\n%s", v.Made.Unix(), id, v.Next))
	return digest[:]
}

// Vouch returns a voucher from Natron's minion.
func (k Key) Vouch(id, next string, now time.Time) (v Voucher, err error) {
	v = Voucher{Next: next, Made: now}
	v.signature, err = k.pair.Sign(v.digest(id))
	return v, err
}

// VouchRSA returns a voucher from Salt's minion.
func VouchRSA(key *rsa.PrivateKey, id, next string, now time.Time) (v Voucher, err error) {
	v = Voucher{Next: next, Made: now}
	v.signature, err = rsa.SignPSS(rand.Reader, key, crypto.SHA256, v.digest(id), nil)
	return v, err
}

// Verify refuses a voucher that Natron's minion with this id and key did not sign.
func (v Voucher) Verify(id, public string) error {
	key, err := nkeys.FromPublicKey(public)
	if err != nil || key.Verify(v.digest(id), v.signature) != nil {
		return errVoucherSignature
	}
	return nil
}

// VerifyRSA is Verify for Salt's minion.
func (v Voucher) VerifyRSA(id string, key *rsa.PublicKey) error {
	if rsa.VerifyPSS(key, crypto.SHA256, v.digest(id), v.signature, nil) != nil {
		return errVoucherSignature
	}
	return nil
}

// String returns the voucher as one word, which needs no quoting in a shell or in YAML.
func (v Voucher) String() string {
	encode := base64.RawURLEncoding.EncodeToString
	return fmt.Sprintf("%s.%d.%s", encode([]byte(v.Next)), v.Made.Unix(), encode(v.signature))
}

// ParseVoucher reads what String returns.
func ParseVoucher(text string) (Voucher, error) {
	first, rest, _ := strings.Cut(text, ".")
	second, third, found := strings.Cut(rest, ".")
	next, badKey := base64.RawURLEncoding.DecodeString(first)
	made, badTime := strconv.ParseInt(second, 10, 64)
	signature, badSignature := base64.RawURLEncoding.DecodeString(third)
	if !found || errors.Join(badKey, badTime, badSignature) != nil {
		return Voucher{}, errors.New("the voucher is not one that key.vouch of this release returns")
	}
	return Voucher{string(next), time.Unix(made, 0), signature}, nil
}
