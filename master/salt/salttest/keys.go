package salttest

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1" //nolint:gosec // Salt's choice
	"math/big"
	"sync"
)

var sharedKeys sync.Map

// Key returns the same RSA key for the same number, throughout one process. Making one is slow, so minions share a few.
func Key(number int) *rsa.PrivateKey {
	key, _ := sharedKeys.LoadOrStore(number, sync.OnceValue(func() *rsa.PrivateKey {
		key, _ := rsa.GenerateKey(rand.Reader, 2048) // the size is valid
		return key
	}))
	return key.(func() *rsa.PrivateKey)()
}

// What follows is written apart from the master's own RSA code, so that each checks the other.

var tokens sync.Map

// token returns the "tok" by which a request proves its key: the word "salt" under raw RSA.
func token(key *rsa.PrivateKey) string {
	text, _ := tokens.LoadOrStore(key, sync.OnceValue(func() string {
		signed := new(big.Int).Exp(padX931(&key.PublicKey, "salt"), key.D, key.N)
		if other := new(big.Int).Sub(key.N, signed); other.Cmp(signed) < 0 {
			signed = other
		}
		return string(signed.FillBytes(make([]byte, key.Size())))
	}))
	return text.(func() string)()
}

func padX931(key *rsa.PublicKey, text string) *big.Int {
	padded := append([]byte{0x6b}, bytes.Repeat([]byte{0xbb}, key.Size()-len(text)-3)...)
	return new(big.Int).SetBytes(append(padded, "\xba"+text+"\xcc"...))
}

func verifyX931(key *rsa.PublicKey, text, signature string) bool {
	got := new(big.Int).Exp(new(big.Int).SetBytes([]byte(signature)), big.NewInt(int64(key.E)), key.N)
	want := padX931(key, text)
	return got.Cmp(want) == 0 || got.Sub(key.N, got).Cmp(want) == 0
}

func verify(key *rsa.PublicKey, text, signature string) bool {
	sum := sha1.Sum([]byte(text)) //nolint:gosec // Salt's choice
	return rsa.VerifyPKCS1v15(key, crypto.SHA1, sum[:], []byte(signature)) == nil
}

func wrap(key *rsa.PublicKey, text string) (string, error) {
	wrapped, err := rsa.EncryptOAEP(crypto.SHA1.New(), rand.Reader, key, []byte(text), nil)
	return string(wrapped), err
}

func unwrap(key *rsa.PrivateKey, wrapped string) (string, error) {
	text, err := rsa.DecryptOAEP(crypto.SHA1.New(), nil, key, []byte(wrapped), nil)
	return string(text), err
}
