// Package pki makes and compares private keys and X.509 certificates, as Salt's x509 states describe them.
package pki

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Blocks returns the PEM blocks in a text, which may have been indented or folded into one line.
func Blocks(text string) ([]*pem.Block, error) {
	var blocks []*pem.Block
	for _, part := range strings.Split(text, "-----BEGIN ")[1:] {
		kind, rest, _ := strings.Cut(part, "-----")
		body, _, ended := strings.Cut(rest, "-----END "+kind+"-----")
		lines := strings.Fields(strings.NewReplacer(": ", ":", `\n`, " ").Replace(body))
		block, _ := pem.Decode([]byte("-----BEGIN " + kind + "-----\n" + strings.Join(lines, "\n") + "\n-----END " + kind + "-----\n"))
		if block == nil || !ended {
			return nil, errors.New("a PEM block in it is damaged")
		}
		blocks = append(blocks, block)
	}
	if blocks == nil {
		return nil, errors.New("it has no PEM block")
	}
	return blocks, nil
}

func block(text, kind string) (*pem.Block, error) {
	blocks, err := Blocks(text)
	if at := slices.IndexFunc(blocks, func(b *pem.Block) bool { return strings.HasSuffix(b.Type, kind) }); at >= 0 {
		return blocks[at], nil
	} else if err == nil {
		err = fmt.Errorf("it has no %s", strings.ToLower(kind))
	}
	return nil, err
}

// PrivateKey reads a key, which may be encrypted in OpenSSL's traditional way.
func PrivateKey(text, passphrase string) (crypto.Signer, error) {
	b, err := block(text, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	der := b.Bytes
	if b.Headers["DEK-Info"] != "" {
		if der, err = x509.DecryptPEMBlock(b, []byte(passphrase)); err != nil { //nolint:staticcheck // the format of Salt's keys
			return nil, errors.New("the passphrase does not open it")
		}
	}
	var key any
	switch b.Type {
	case "RSA PRIVATE KEY":
		key, err = x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		key, err = x509.ParseECPrivateKey(der)
	case "PRIVATE KEY":
		key, err = x509.ParsePKCS8PrivateKey(der)
	}
	if signer, ok := key.(crypto.Signer); ok && err == nil {
		return signer, nil
	}
	return nil, fmt.Errorf("its %s cannot be read", b.Type)
}

// PublicKey reads a public key, or takes it from a private key or a certificate.
func PublicKey(text, passphrase string) (crypto.PublicKey, error) {
	if b, err := block(text, "PUBLIC KEY"); err == nil && b.Type == "RSA PUBLIC KEY" {
		return x509.ParsePKCS1PublicKey(b.Bytes)
	} else if err == nil {
		return x509.ParsePKIXPublicKey(b.Bytes)
	}
	if c, err := Certificate(text); err == nil {
		return c.PublicKey, nil
	}
	key, err := PrivateKey(text, passphrase)
	if err != nil {
		return nil, err
	}
	return key.Public(), nil
}

// Kind returns a key's algorithm and size.
func Kind(key crypto.PublicKey) (algorithm string, bits int) {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return "rsa", key.N.BitLen()
	case *ecdsa.PublicKey:
		return "ec", key.Params().BitSize
	}
	return "ed25519", 0
}

// Generator returns the function that makes a key in PEM. A size of 0 is the algorithm's default.
func Generator(algorithm string, bits int, passphrase string) (func() ([]byte, error), error) {
	curve := map[int]elliptic.Curve{0: elliptic.P256(), 256: elliptic.P256(), 384: elliptic.P384(), 521: elliptic.P521()}[bits]
	var generate func() (der []byte, err error)
	kind := strings.ToUpper(algorithm) + " PRIVATE KEY"
	switch {
	case algorithm == "rsa" && (bits == 0 || 1024 <= bits && bits <= 16384):
		generate = func() ([]byte, error) {
			key, err := rsa.GenerateKey(rand.Reader, cmp.Or(bits, 2048))
			if err != nil {
				return nil, err
			}
			return x509.MarshalPKCS1PrivateKey(key), nil
		}
	case algorithm == "ec" && curve != nil:
		generate = func() ([]byte, error) {
			key, err := ecdsa.GenerateKey(curve, rand.Reader)
			if err != nil {
				return nil, err
			}
			return x509.MarshalECPrivateKey(key)
		}
	case algorithm == "ed25519" && passphrase == "":
		kind, generate = "PRIVATE KEY", func() ([]byte, error) {
			_, key, err := ed25519.GenerateKey(rand.Reader)
			if err != nil {
				return nil, err
			}
			return x509.MarshalPKCS8PrivateKey(key)
		}
	default:
		return nil, errors.New("want rsa of 1024 to 16384 bits, ec of 256, 384 or 521, or ed25519 with no passphrase")
	}
	return func() ([]byte, error) {
		der, err := generate()
		b := &pem.Block{Type: kind, Bytes: der}
		if err == nil && passphrase != "" {
			b, err = x509.EncryptPEMBlock(rand.Reader, kind, der, []byte(passphrase), x509.PEMCipherAES256) //nolint:staticcheck // the format of Salt's keys
		}
		if err != nil {
			return nil, err
		}
		return pem.EncodeToMemory(b), nil
	}, nil
}
