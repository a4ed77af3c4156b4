package pki

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha1"
	"crypto/x509"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestKeyIDs(t *testing.T) {
	signer := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	key := signer.Public().(ed25519.PublicKey)
	sum := sha1.Sum(key)
	hash := hex.EncodeToString(sum[:])
	issue := func(name string, ids KeyIDs, issuer *x509.Certificate) (*x509.Certificate, error) {
		return Profile{CN: name, DaysValid: 1, Algorithm: "sha256", BasicConstraints: "CA:true, pathlen:1"}.Issue(key, ids, issuer, signer)
	}
	must := func(c *x509.Certificate, err error) *x509.Certificate {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	ca, bare := must(issue("ca", KeyIDs{Subject: "0A:0b"}, nil)), must(issue("ca", KeyIDs{}, nil))
	for _, c := range []struct {
		ids                KeyIDs
		issuer             *x509.Certificate
		subject, authority string
		serial             bool
	}{
		{KeyIDs{}, ca, "", "", false},
		{UsualKeyIDs(nil, key), ca, hash, "0a0b", false},
		{UsualKeyIDs(nil, key).Under(value.NewDict("authorityKeyIdentifier", nil)), ca, hash, "", false},
		{KeyIDs{Authority: "keyid:always, issuer"}, bare, "", hash, false},
		{KeyIDs{Authority: "keyid,issuer:always"}, ca, "", "0a0b", true},
		{KeyIDs{Authority: value.NewDict("issuer", "always")}, ca, "", "", true},
	} {
		got := must(issue("web", c.ids, c.issuer))
		if hex.EncodeToString(got.SubjectKeyId) != c.subject || hex.EncodeToString(got.AuthorityKeyId) != c.authority || (issuerSerial(got) != nil) != c.serial {
			t.Errorf("%v gives %x, %x and the serial number %v", c.ids, got.SubjectKeyId, got.AuthorityKeyId, issuerSerial(got))
		}
	}
	for name, ids := range map[string]KeyIDs{"subjectKeyIdentifier": {Subject: "hush"}, "authorityKeyIdentifier": {Authority: true}} {
		if _, err := issue("web", ids, ca); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%v gives the error %v", ids, err)
		}
	}

	if aspect := Differs(ca, must(issue("ca", UsualKeyIDs(nil, key), nil)), key); aspect != "" {
		t.Errorf("a certificate with another identifier differs in its %s", aspect)
	}
	renewed := must(issue("ca", UsualKeyIDs(ca, key), nil))
	if !bytes.Equal(renewed.SubjectKeyId, ca.SubjectKeyId) {
		t.Errorf("a renewed authority has the identifier %x", renewed.SubjectKeyId)
	}
	bySerial := KeyIDs{Authority: "keyid,issuer:always"}
	old := must(issue("web", bySerial, ca))
	if Differs(old, must(issue("web", bySerial, ca)), key) != "" || Differs(old, must(issue("web", bySerial, renewed)), key) == "" {
		t.Error("a certificate that names its issuer's serial number must differ when that does, and only then")
	}
}
