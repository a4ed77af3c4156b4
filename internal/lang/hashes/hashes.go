// Package hashes has the hash functions that users choose by name.
package hashes

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"hash"
	"strings"
)

var all = [...]struct {
	name string
	size int
	make func() hash.Hash
}{
	{"md5", md5.Size, md5.New}, {"sha1", sha1.Size, sha1.New}, {"sha224", sha256.Size224, sha256.New224},
	{"sha256", sha256.Size, sha256.New}, {"sha384", sha512.Size384, sha512.New384}, {"sha512", sha512.Size, sha512.New},
}

// New returns the hash that Python's hashlib has under a name. The error leaves the name out, since it may be a secret.
func New(name string) (hash.Hash, error) {
	for _, h := range all {
		if h.name == strings.ToLower(name) {
			return h.make(), nil
		}
	}
	return nil, errors.New("the hash is not md5, sha1, sha224, sha256, sha384 or sha512")
}

// OfDigits returns the name of the hash whose sum has so many digits in hex, or "".
func OfDigits(count int) string {
	for _, h := range all {
		if 2*h.size == count {
			return h.name
		}
	}
	return ""
}
