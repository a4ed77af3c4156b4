package bus

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"

	"github.com/nats-io/nkeys"
)

// Voucher is a minion's statement, signed with its accepted key, that another key may take that one's place.
type Voucher struct {
	// Next is the public key that may follow.
	Next      string
	signature []byte
}

var errVoucherSignature = errors.New("the voucher is not signed with the minion's accepted key")

func voucherDigest(id, next string) []byte {
	digest := sha256.Sum256([]byte("natron next key\n" + id + "\n" + next))
	return digest[:]
}

// Vouch returns a voucher from Natron's minion.
func (k Key) Vouch(id, next string) (Voucher, error) {
	signature, err := k.pair.Sign(voucherDigest(id, next))
	return Voucher{next, signature}, err
}

// VouchRSA returns a voucher from Salt's minion.
func VouchRSA(key *rsa.PrivateKey, id, next string) (Voucher, error) {
	signature, err := rsa.SignPSS(rand.Reader, key, crypto.SHA256, voucherDigest(id, next), nil)
	return Voucher{next, signature}, err
}

// Verify refuses a voucher that Natron's minion with this id and key did not sign.
func (v Voucher) Verify(id, public string) error {
	key, err := nkeys.FromPublicKey(public)
	if err != nil || key.Verify(voucherDigest(id, v.Next), v.signature) != nil {
		return errVoucherSignature
	}
	return nil
}

// VerifyRSA is Verify for Salt's minion.
func (v Voucher) VerifyRSA(id string, key *rsa.PublicKey) error {
	if rsa.VerifyPSS(key, crypto.SHA256, voucherDigest(id, v.Next), v.signature, nil) != nil {
		return errVoucherSignature
	}
	return nil
}

// String returns the voucher as one word, which needs no quoting in a shell or in YAML.
func (v Voucher) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(v.Next)) + "." + base64.RawURLEncoding.EncodeToString(v.signature)
}

// ParseVoucher reads what String returns.
func ParseVoucher(text string) (Voucher, error) {
	first, second, found := strings.Cut(text, ".")
	next, badKey := base64.RawURLEncoding.DecodeString(first)
	signature, badSignature := base64.RawURLEncoding.DecodeString(second)
	if !found || badKey != nil || badSignature != nil {
		return Voucher{}, errors.New("the voucher is not one that key.vouch returns")
	}
	return Voucher{string(next), signature}, nil
}
