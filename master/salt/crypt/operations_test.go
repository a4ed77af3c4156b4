package crypt

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"math/big"
	"strings"
	"testing"
)

func TestX931SignatureOpensWithThePublicKey(t *testing.T) {
	generated, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	key, err := ParsePrivate(PrivateText(generated))
	if err != nil {
		t.Fatal(err)
	}
	for i := range 16 { // about half are stored as their difference from the modulus
		text := fmt.Sprintf("%064x", i)
		signature, err := SignX931(key, []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		number := new(big.Int).SetBytes(signature)
		opened := new(big.Int).Exp(number, big.NewInt(int64(key.E)), key.N)
		if opened.Bit(0) == 1 {
			opened.Sub(key.N, opened)
		}
		if want := "\x6b" + strings.Repeat("\xbb", 189) + "\xba" + text + "\xcc"; string(opened.Bytes()) != want {
			t.Errorf("the signature opens to %x, want %x", opened, want)
		}
		if len(signature) != 256 || number.Lsh(number, 1).Cmp(key.N) > 0 {
			t.Errorf("the signature %x is not the lesser of the two", signature)
		}
	}
}
