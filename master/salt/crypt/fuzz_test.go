package crypt

import (
	"crypto/aes"
	"crypto/cipher"
	"slices"
	"testing"
)

func FuzzOpen(f *testing.F) {
	own, other := Derive([]byte("secret"), "a", "key").AES, Derive([]byte("secret"), "b", "key").AES
	f.Add([]byte{})
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff"))
	f.Add(other.Seal("", []byte("text")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := own.Open(data); err == nil {
			t.Error("a message was opened that the key has not made")
		}
		var scratch [aes.BlockSize]byte
		own.MayOpen(data, &scratch)

		sealed := own.Seal("nonce", data)
		if plain, err := own.Open(sealed); err != nil || string(plain) != "nonce"+string(data) || !own.MayOpen(sealed, &scratch) {
			t.Errorf("got %q, %v", plain, err)
		}
		if _, err := other.Open(sealed); err == nil || other.MayOpen(sealed, &scratch) {
			t.Error("another minion's key fits")
		}
		sealed[len(data)] ^= 1
		if _, err := own.Open(sealed); err == nil {
			t.Error("a changed message was opened")
		}

		// An accepted minion has the key, and can send any padding.
		forged := slices.Concat(make([]byte, aes.BlockSize), []byte(marker), data)
		forged = forged[:len(forged)-len(forged)%aes.BlockSize]
		cipher.NewCBCEncrypter(own.block, forged[:aes.BlockSize]).CryptBlocks(forged[aes.BlockSize:], forged[aes.BlockSize:])
		if plain, _ := own.Open(own.appendSum(forged, forged)); len(plain) > len(data) {
			t.Errorf("got %d bytes of %d", len(plain), len(data))
		}
	})
}
