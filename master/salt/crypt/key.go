// Package crypt is the cryptography of Salt's protocol. The algorithms are Salt's choice.
package crypt

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"hash"
	"slices"
	"sync"
)

const (
	cipherKeyBytes = 24
	keyBytes       = cipherKeyBytes + sha256.Size
	// marker begins every plain text.
	marker = "pickle::"
)

// ErrNotAuthentic is the error for a message that was not made with the key.
var ErrNotAuthentic = errors.New("the message was not made with this key")

// Key is a key for AES-192-CBC and one for HMAC-SHA256. A message is its IV, its ciphertext, and the HMAC of both.
type Key struct {
	raw   []byte
	block cipher.Block
	// mac is made at its first use and kept, since that costs more than the sum of a short message.
	mu  sync.Mutex
	mac hash.Hash
}

func keyOf(raw []byte) *Key {
	block, _ := aes.NewCipher(raw[:cipherKeyBytes]) // the length is valid
	return &Key{raw: raw, block: block}
}

// NewKey returns a random key.
func NewKey() *Key {
	raw := make([]byte, keyBytes)
	rand.Read(raw)
	return keyOf(raw)
}

// ParseKey reads what String returns.
func ParseKey(text string) (*Key, error) {
	raw, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(raw) != keyBytes {
		return nil, errors.New("it is not a key of Salt's")
	}
	return keyOf(raw), nil
}

// String returns the key as a minion is given it.
func (k *Key) String() string { return base64.StdEncoding.EncodeToString(k.raw) }

// MinionKeys are the keys of one minion. Jobs come under AES. Requests go under AES in version 2 of the protocol, and under
// Session in version 3.
type MinionKeys struct{ AES, Session *Key }

// Derive returns a minion's keys. They follow from the master's secret and the minion's id and public key, so they outlast a
// restart, are the same on every member, and are worth nothing to another minion.
func Derive(secret []byte, id, public string) MinionKeys {
	raw, _ := hkdf.Key(sha256.New, secret, nil, "natron salt minion\x00"+id+"\x00"+public, 2*keyBytes) // the length is valid
	return MinionKeys{keyOf(raw[:keyBytes]), keyOf(raw[keyBytes:])}
}

// appendSum appends the HMAC of data.
func (k *Key) appendSum(b, data []byte) []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.mac == nil {
		k.mac = hmac.New(sha256.New, k.raw[cipherKeyBytes:])
	}
	k.mac.Reset()
	k.mac.Write(data)
	return k.mac.Sum(b)
}

// Seal encrypts MessagePack. A reply gives the nonce of its request, and any other message "".
func (k *Key) Seal(nonce string, packed []byte) []byte {
	size := len(marker) + len(nonce) + len(packed)
	padding := aes.BlockSize - size%aes.BlockSize
	message := make([]byte, aes.BlockSize, aes.BlockSize+size+padding+sha256.Size)
	rand.Read(message)
	message = append(append(append(message, marker...), nonce...), packed...)
	message = append(message, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(k.block, message[:aes.BlockSize]).CryptBlocks(message[aes.BlockSize:], message[aes.BlockSize:])
	return k.appendSum(message, message)
}

func wellFormed(message []byte) bool {
	return len(message) >= 2*aes.BlockSize+sha256.Size && len(message)%aes.BlockSize == 0
}

// Open returns what Seal was given: the nonce, if any, and then the MessagePack.
func (k *Key) Open(message []byte) ([]byte, error) {
	if !wellFormed(message) {
		return nil, ErrNotAuthentic
	}
	body, sum := message[:len(message)-sha256.Size], message[len(message)-sha256.Size:]
	if !hmac.Equal(sum, k.appendSum(nil, body)) {
		return nil, ErrNotAuthentic
	}
	plain := slices.Clone(body[aes.BlockSize:])
	cipher.NewCBCDecrypter(k.block, body[:aes.BlockSize]).CryptBlocks(plain, plain)
	padding := int(plain[len(plain)-1])
	if padding > len(plain)-len(marker) || !bytes.HasPrefix(plain, []byte(marker)) {
		return nil, ErrNotAuthentic
	}
	return plain[len(marker) : len(plain)-padding], nil
}

// MayOpen reports, at the cost of one block, whether a message's beginning decrypts with the key. It finds the sender of a
// request that names none among thousands of keys; only Open proves it.
func (k *Key) MayOpen(message []byte, scratch *[aes.BlockSize]byte) bool {
	if !wellFormed(message) {
		return false
	}
	k.block.Decrypt(scratch[:], message[aes.BlockSize:2*aes.BlockSize])
	subtle.XORBytes(scratch[:], scratch[:], message[:aes.BlockSize])
	return subtle.ConstantTimeCompare(scratch[:len(marker)], []byte(marker)) == 1
}
