package crypt

import (
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

// The sizes of a minion's key. The upper one bounds the work that a stranger can ask for.
const (
	minKeyBits = 2048
	maxKeyBits = 8192
)

// ParsePublic reads a minion's public key. It also returns the one text under which that key is stored and compared,
// whatever line ends it came with.
func ParsePublic(text string) (key *rsa.PublicKey, stored string, err error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, "", errors.New("the key is not in PEM")
	}
	if block.Type == "RSA PUBLIC KEY" {
		key, err = x509.ParsePKCS1PublicKey(block.Bytes)
	} else {
		var parsed any
		parsed, err = x509.ParsePKIXPublicKey(block.Bytes)
		key, _ = parsed.(*rsa.PublicKey)
	}
	if err != nil || key == nil {
		return nil, "", errors.New("the key is not a public RSA key")
	}
	if bits := key.N.BitLen(); bits < minKeyBits || bits > maxKeyBits {
		return nil, "", fmt.Errorf("the key has %d bits, want %d to %d", bits, minKeyBits, maxKeyBits)
	}
	return key, PublicText(key), nil
}

// PublicText returns a public key as Salt writes it.
func PublicText(key *rsa.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // an RSA key always encodes
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// ParsePrivate reads a master's private key.
func ParsePrivate(text string) (*rsa.PrivateKey, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("the key is not in PEM")
	}
	if block.Type == "RSA PRIVATE KEY" {
		return x509.ParsePKCS1PrivateKey(block.Bytes)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, isRSA := parsed.(*rsa.PrivateKey)
	if err == nil && !isRSA {
		err = errors.New("the key is not an RSA key")
	}
	return key, err
}

// PrivateText returns a private key as Salt writes it.
func PrivateText(key *rsa.PrivateKey) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
}
