package pki

import (
	"crypto/ed25519"
	"crypto/x509"
	"slices"
	"testing"
)

func TestCriticalAsWritten(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	issue := func(word string, want ...string) *x509.Certificate {
		c, err := Profile{
			CN: "web", DaysValid: 1, Algorithm: "sha256", BasicConstraints: word + "CA:false",
			KeyUsage: []string{word + "digitalSignature"}, ExtendedKeyUsage: []string{word + "timeStamping"}, SubjectAltName: []string{word + "DNS:web"},
		}.Issue(public, KeyIDs{}, nil, private)
		if err != nil {
			t.Fatal(err)
		}
		var critical []string
		for _, e := range c.Extensions {
			if e.Critical {
				critical = append(critical, e.Id.String())
			}
		}
		slices.Sort(critical)
		if !slices.Equal(critical, want) {
			t.Errorf("with %q the critical extensions are %v, want %v", word, critical, want)
		}
		return c
	}
	plain, critical := issue(""), issue("critical ", "2.5.29.15", "2.5.29.17", "2.5.29.19", "2.5.29.37")
	if Differs(plain, critical, public) == "" {
		t.Error("a certificate without the critical extensions is kept")
	}
}
