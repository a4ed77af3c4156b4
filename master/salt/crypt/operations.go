package crypt

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	_ "crypto/sha1" //nolint:gosec // Salt's default
	"errors"
	"fmt"
	"math/big"
)

// Algorithms are the hashes that a minion wants with OAEP and with PKCS #1 v1.5.
type Algorithms struct{ Encryption, Signing crypto.Hash }

// The errors of ParseAlgorithms.
var (
	ErrEncryptionAlgorithm = errors.New("want OAEP-SHA1 or OAEP-SHA224")
	ErrSigningAlgorithm    = errors.New("want PKCS1v15-SHA1 or PKCS1v15-SHA224")
)

// ParseAlgorithms reads a request's enc_algo and sig_algo. An empty name means SHA-1.
func ParseAlgorithms(encryption, signing string) (Algorithms, error) {
	a := Algorithms{hashNamed(encryption, "OAEP-"), hashNamed(signing, "PKCS1v15-")}
	switch {
	case a.Encryption == 0:
		return a, fmt.Errorf("encryption_algorithm is %.40q, %w", encryption, ErrEncryptionAlgorithm)
	case a.Signing == 0:
		return a, fmt.Errorf("signing_algorithm is %.40q, %w", signing, ErrSigningAlgorithm)
	}
	return a, nil
}

func hashNamed(name, scheme string) crypto.Hash {
	switch name {
	case "", scheme + "SHA1":
		return crypto.SHA1
	case scheme + "SHA224":
		return crypto.SHA224
	}
	return 0
}

// Encrypt encrypts a short text, such as a key.
func (a Algorithms) Encrypt(key *rsa.PublicKey, plain []byte) ([]byte, error) {
	return rsa.EncryptOAEP(a.Encryption.New(), rand.Reader, key, plain, nil)
}

// Decrypt returns what Encrypt was given.
func (a Algorithms) Decrypt(key *rsa.PrivateKey, encrypted []byte) ([]byte, error) {
	return rsa.DecryptOAEP(a.Encryption.New(), nil, key, encrypted, nil)
}

func (a Algorithms) digest(message []byte) []byte {
	hash := a.Signing.New()
	hash.Write(message)
	return hash.Sum(nil)
}

// Sign returns a message's signature.
func (a Algorithms) Sign(key *rsa.PrivateKey, message []byte) ([]byte, error) {
	return rsa.SignPKCS1v15(nil, key, a.Signing, a.digest(message))
}

// Verify checks what Sign returned.
func (a Algorithms) Verify(key *rsa.PublicKey, message, signature []byte) error {
	return rsa.VerifyPKCS1v15(key, a.Signing, a.digest(message), signature)
}

// SignX931 signs a short text as it is, with the padding of ANSI X9.31.
func SignX931(key *rsa.PrivateKey, text []byte) ([]byte, error) {
	filler := key.Size() - len(text) - 3
	if filler < 0 {
		return nil, rsa.ErrMessageTooLong
	}
	padded := bytes.Join([][]byte{{0x6b}, bytes.Repeat([]byte{0xbb}, filler), {0xba}, text, {0xcc}}, nil)
	signature, err := privateOperation(key, new(big.Int).SetBytes(padded))
	if err != nil {
		return nil, err
	}
	if other := new(big.Int).Sub(key.N, signature); other.Cmp(signature) < 0 {
		signature = other
	}
	return signature.FillBytes(make([]byte, key.Size())), nil
}

// privateOperation is raw RSA, which crypto/rsa does not offer. The time that math/big takes depends on its operands, so
// both the message and the exponents are blinded. The result is checked, since a wrong one would give the key away.
func privateOperation(key *rsa.PrivateKey, message *big.Int) (*big.Int, error) {
	if len(key.Primes) != 2 || key.Precomputed.Qinv == nil {
		return nil, errors.New("the RSA key does not have two primes")
	}
	p, q, e := key.Primes[0], key.Primes[1], big.NewInt(int64(key.E))
	var blind, unblind *big.Int
	for unblind == nil {
		blind = randomNumber(key.Size() - 1)
		unblind = new(big.Int).ModInverse(blind, key.N)
	}
	blinded := new(big.Int).Exp(blind, e, key.N)
	blinded.Mul(blinded, message).Mod(blinded, key.N)

	modP, modQ := blindedPower(blinded, key.Precomputed.Dp, p), blindedPower(blinded, key.Precomputed.Dq, q)
	result := new(big.Int).Sub(modP, modQ)
	result.Mul(result, key.Precomputed.Qinv).Mod(result, p)
	result.Mul(result, q).Add(result, modQ)
	result.Mul(result, unblind).Mod(result, key.N)
	if new(big.Int).Exp(result, e, key.N).Cmp(message) != 0 {
		return nil, errors.New("the RSA signature does not verify")
	}
	return result, nil
}

// blindedPower is modular exponentiation, with a random multiple of prime-1 added to the exponent.
func blindedPower(base, exponent, prime *big.Int) *big.Int {
	blinded := new(big.Int).Sub(prime, big.NewInt(1))
	blinded.Mul(blinded, randomNumber(8)).Add(blinded, exponent)
	return new(big.Int).Exp(base, blinded, prime)
}

func randomNumber(size int) *big.Int {
	raw := make([]byte, size)
	rand.Read(raw)
	return new(big.Int).SetBytes(raw)
}
