package pki

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"fmt"
	"math/big"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

var (
	oidSubjectKeyID   = asn1.ObjectIdentifier{2, 5, 29, 14}
	oidAuthorityKeyID = asn1.ObjectIdentifier{2, 5, 29, 35}
)

// KeyIDs are subjectKeyIdentifier and authorityKeyIdentifier, as written in an SLS. One that is nil is left out.
type KeyIDs struct{ Subject, Authority any }

// UsualKeyIDs returns those of a state's certificate, which replaces old unless that is nil. An authority keeps its
// identifier for as long as its key, because the certificates that it has signed name it by that.
func UsualKeyIDs(old *x509.Certificate, key crypto.PublicKey) KeyIDs {
	ids := KeyIDs{Subject: "hash", Authority: "keyid"}
	public, err := x509.MarshalPKIXPublicKey(key)
	if err == nil && old != nil && old.IsCA && len(old.SubjectKeyId) > 0 && bytes.Equal(public, old.RawSubjectPublicKeyInfo) {
		ids.Subject = hex.EncodeToString(old.SubjectKeyId)
	}
	return ids
}

// Under returns the identifiers with those that a request or a signing policy sets in place of their own.
func (ids KeyIDs) Under(arguments *value.Dict) KeyIDs {
	if arguments.Has("subjectKeyIdentifier") {
		ids.Subject = arguments.Get("subjectKeyIdentifier")
	}
	if arguments.Has("authorityKeyIdentifier") {
		ids.Authority = arguments.Get("authorityKeyIdentifier")
	}
	return ids
}

// keyHash is the first method of RFC 5280, 4.2.1.2: the SHA-1 of the key's bits, without its algorithm.
func keyHash(publicKeyInfo []byte) ([]byte, error) {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Key       asn1.BitString
	}
	_, err := asn1.Unmarshal(publicKeyInfo, &info)
	sum := sha1.Sum(info.Key.Bytes)
	return sum[:], err
}

func (ids KeyIDs) subject(publicKeyInfo []byte) ([]byte, error) {
	text, _ := value.String(ids.Subject)
	if text == "hash" {
		return keyHash(publicKeyInfo)
	}
	id, err := hex.DecodeString(strings.ReplaceAll(text, ":", ""))
	if err != nil || len(id) == 0 {
		return nil, fmt.Errorf("subjectKeyIdentifier is %s, want hash or hexadecimal digits", value.Show(ids.Subject))
	}
	return id, nil
}

// authorityKeyID is the extension of RFC 5280, 4.2.1.1.
type authorityKeyID struct {
	Key    []byte          `asn1:"optional,tag:0"`
	Issuer []asn1.RawValue `asn1:"optional,tag:1"`
	Serial *big.Int        `asn1:"optional,tag:2"`
}

func (ids KeyIDs) authority(issuer *x509.Certificate) (id authorityKeyID, err error) {
	parts, isMap := ids.Authority.(*value.Dict)
	if !isMap {
		parts = value.NewDict()
		for item := range strings.SplitSeq(value.Str(ids.Authority), ",") {
			name, v, _ := strings.Cut(item, ":")
			parts.Set(strings.TrimSpace(name), strings.TrimSpace(v))
		}
	}
	if !parts.Has("keyid") && !parts.Has("issuer") {
		return id, fmt.Errorf("authorityKeyIdentifier is %s, want keyid, issuer or both", value.Show(ids.Authority))
	}
	if !parts.Has("keyid") || parts.Str("issuer") == "always" {
		const directoryName = 4
		id.Issuer = []asn1.RawValue{{Class: asn1.ClassContextSpecific, Tag: directoryName, IsCompound: true, Bytes: issuer.RawIssuer}}
		id.Serial = issuer.SerialNumber
	}
	if parts.Has("keyid") {
		if id.Key = issuer.SubjectKeyId; len(id.Key) == 0 {
			id.Key, err = keyHash(issuer.RawSubjectPublicKeyInfo)
		}
	}
	return id, err
}

// extensions encodes the identifiers. A certificate with no issuer has only the subject's.
func (ids KeyIDs) extensions(publicKeyInfo []byte, issuer *x509.Certificate) ([]pkix.Extension, error) {
	var extensions []pkix.Extension
	if ids.Subject != nil {
		id, failure := ids.subject(publicKeyInfo)
		der, err := asn1.Marshal(id)
		if err = cmp.Or(failure, err); err != nil {
			return nil, err
		}
		extensions = append(extensions, pkix.Extension{Id: oidSubjectKeyID, Value: der})
	}
	if ids.Authority != nil && issuer != nil {
		id, failure := ids.authority(issuer)
		der, err := asn1.Marshal(id)
		if err = cmp.Or(failure, err); err != nil {
			return nil, err
		}
		extensions = append(extensions, pkix.Extension{Id: oidAuthorityKeyID, Value: der})
	}
	return extensions, nil
}

// issuerSerial returns the serial number by which a certificate names its issuer's, or nil.
func issuerSerial(c *x509.Certificate) *big.Int {
	for _, e := range c.Extensions {
		if e.Id.Equal(oidAuthorityKeyID) {
			var id authorityKeyID
			if _, err := asn1.Unmarshal(e.Value, &id); err == nil {
				return id.Serial
			}
		}
	}
	return nil
}
