package system

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"hash"
	"slices"
	"strconv"
	"strings"
)

// HashPassword returns the SHA-crypt hash of a password. It returns current if that is already such a hash of it.
func HashPassword(password, current string) string {
	if parts := strings.Split(current, "$"); len(parts) >= 4 && parts[0] == "" && (parts[1] == "5" || parts[1] == "6") {
		rounds := 5000
		if n, ok := strings.CutPrefix(parts[2], "rounds="); ok {
			rounds, _ = strconv.Atoi(n)
		}
		if rounds <= 10_000_000 && shaCrypt(parts[1], []byte(password), []byte(parts[len(parts)-2]), rounds) == parts[len(parts)-1] {
			return current
		}
	}
	salt := rand.Text()[:16]
	return "$6$" + salt + "$" + shaCrypt("6", []byte(password), []byte(salt), 5000)
}

// shaCrypt returns the last field of a hash of crypt(3)'s method 5 or 6.
func shaCrypt(method string, key, salt []byte, rounds int) string {
	var h hash.Hash
	h = sha512.New()
	if method == "5" {
		h = sha256.New()
	}
	sum := func(parts ...[]byte) []byte {
		h.Reset()
		for _, part := range parts {
			h.Write(part)
		}
		return h.Sum(nil)
	}
	stretch := func(b []byte, n int) []byte { return bytes.Repeat(b, n/len(b)+1)[:n] }
	pick := func(first bool, a, b []byte) []byte {
		if first {
			return a
		}
		return b
	}
	alternate := sum(key, salt, key)
	parts := [][]byte{key, salt, stretch(alternate, len(key))}
	for n := len(key); n > 0; n >>= 1 {
		parts = append(parts, pick(n&1 == 1, alternate, key))
	}
	digest := sum(parts...)
	p := stretch(sum(slices.Repeat([][]byte{key}, len(key))...), len(key))
	s := stretch(sum(bytes.Repeat(salt, 16+int(digest[0]))), len(salt))
	for i := range rounds {
		digest = sum(pick(i&1 == 1, p, digest), pick(i%3 != 0, s, nil), pick(i%7 != 0, p, nil), pick(i&1 == 1, digest, p))
	}

	var out []byte
	emit := func(bits, digits int) {
		for ; digits > 0; digits, bits = digits-1, bits>>6 {
			out = append(out, "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"[bits&63])
		}
	}
	// Bytes a third of the digest apart go together, in an order that turns one way or the other with the method.
	third := len(digest) / 3
	for i := range third {
		turn := i
		if method == "5" {
			turn = 2 * i
		}
		at := func(k int) int { return int(digest[i+(turn+k)%3*third]) }
		emit(at(0)<<16|at(1)<<8|at(2), 4)
	}
	if method == "5" {
		emit(int(digest[31])<<8|int(digest[30]), 3)
	} else {
		emit(int(digest[63]), 2)
	}
	return string(out)
}
