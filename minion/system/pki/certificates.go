package pki

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Profile is what a certificate says of its subject. Extensions are written as in OpenSSL's configuration.
type Profile struct {
	C                string   `arg:"C" doc:"Country."`
	ST               string   `arg:"ST" doc:"State or province."`
	L                string   `arg:"L" doc:"Locality."`
	O                string   `arg:"O" doc:"Organisation."`
	OU               string   `arg:"OU" doc:"Organisational unit."`
	CN               string   `arg:"CN" doc:"Common name."`
	GN               string   `arg:"GN" doc:"Given name."`
	SN               string   `arg:"SN" doc:"Surname."`
	Email            string   `arg:"Email" doc:"E-mail address."`
	BasicConstraints string   `arg:"basicConstraints" doc:"Such as \"critical CA:true, pathlen:0\"."`
	KeyUsage         fn.Names `arg:"keyUsage" doc:"Such as \"critical cRLSign, keyCertSign\"."`
	ExtendedKeyUsage fn.Names `arg:"extendedKeyUsage" doc:"Such as \"serverAuth, clientAuth\"."`
	SubjectAltName   fn.Names `arg:"subjectAltName" doc:"Such as \"DNS:example.org, IP:192.0.2.1\"."`
	DaysValid        int      `arg:"days_valid" default:"365" doc:"Days for which a new certificate is valid."`
	Algorithm        string   `arg:"algorithm" default:"sha256" doc:"Hash of the signature: sha256, sha384 or sha512."`
	Digest           string   `arg:"digest" doc:"The same as algorithm."`
	// KeyIDs has the identifiers.
	_ fn.Ignores `arg:"subjectKeyIdentifier,authorityKeyIdentifier,serial_bits,version"`
	_ fn.Lacks   `arg:"subject,serial_number,not_before,not_after,issuerAltName,authorityInfoAccess,crlDistributionPoints,issuingDistributionPoint,certificatePolicies,policyConstraints,inhibitAnyPolicy,nameConstraints,noCheck,nsComment,nsCertType,tlsfeature"`
}

// Certificate reads the first certificate in a text.
func Certificate(text string) (*x509.Certificate, error) {
	b, err := block(text, "CERTIFICATE")
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(b.Bytes)
}

// items returns an extension's values without the word critical.
func items(values []string) []string {
	var kept []string
	for _, item := range values {
		item = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(item), "critical"))
		if item != "" {
			kept = append(kept, item)
		}
	}
	return kept
}

func (p Profile) subject() (name pkix.Name) {
	attribute := func(last int) asn1.ObjectIdentifier { return asn1.ObjectIdentifier{2, 5, 4, last} }
	oids := []asn1.ObjectIdentifier{
		attribute(6), attribute(8), attribute(7), attribute(10), attribute(11), attribute(3), attribute(42), attribute(4), {1, 2, 840, 113549, 1, 9, 1},
	}
	for i, text := range []string{p.C, p.ST, p.L, p.O, p.OU, p.CN, p.GN, p.SN, p.Email} {
		var v any = text
		if len(oids[i]) > 4 {
			v = asn1.RawValue{Tag: asn1.TagIA5String, Bytes: []byte(text)}
		}
		if text != "" {
			name.ExtraNames = append(name.ExtraNames, pkix.AttributeTypeAndValue{Type: oids[i], Value: v})
		}
	}
	return name
}

func (p Profile) constrain(c *x509.Certificate) error {
	for _, item := range items(strings.Split(strings.ToLower(p.BasicConstraints), ",")) {
		name, v, _ := strings.Cut(strings.ReplaceAll(item, " ", ""), ":")
		if length, err := strconv.Atoi(v); name == "pathlen" && err == nil {
			c.MaxPathLen, c.MaxPathLenZero = length, length == 0
		} else if name == "ca" && (v == "true" || v == "false") {
			c.BasicConstraintsValid, c.IsCA = true, v == "true"
		} else {
			return fmt.Errorf("basicConstraints has %q, want CA:true, CA:false or pathlen:N", item)
		}
	}
	// Both lists are in the order of Go's constants.
	usages := strings.Fields("digitalSignature nonRepudiation keyEncipherment dataEncipherment keyAgreement keyCertSign cRLSign encipherOnly decipherOnly")
	purposes := strings.Fields("anyExtendedKeyUsage serverAuth clientAuth codeSigning emailProtection ipsecEndSystem ipsecTunnel ipsecUser timeStamping OCSPSigning")
	for _, item := range items(p.KeyUsage) {
		if !slices.Contains(usages, item) {
			return fmt.Errorf("keyUsage has %q, want some of %s", item, strings.Join(usages, ", "))
		}
		c.KeyUsage |= 1 << slices.Index(usages, item)
	}
	for _, item := range items(p.ExtendedKeyUsage) {
		if !slices.Contains(purposes, item) {
			return fmt.Errorf("extendedKeyUsage has %q, want some of %s", item, strings.Join(purposes, ", "))
		}
		c.ExtKeyUsage = append(c.ExtKeyUsage, x509.ExtKeyUsage(slices.Index(purposes, item)))
	}
	return nil
}

func (p Profile) name(c *x509.Certificate) error {
	for _, item := range items(p.SubjectAltName) {
		kind, v, _ := strings.Cut(item, ":")
		kind = strings.ToLower(strings.TrimSpace(kind))
		v = strings.TrimSpace(v)
		switch uri, err := url.Parse(v); {
		case kind == "dns":
			c.DNSNames = append(c.DNSNames, v)
		case kind == "email":
			c.EmailAddresses = append(c.EmailAddresses, v)
		case (kind == "ip" || kind == "ip address") && net.ParseIP(v) != nil:
			c.IPAddresses = append(c.IPAddresses, net.ParseIP(v))
		case kind == "uri" && err == nil:
			c.URIs = append(c.URIs, uri)
		default:
			return fmt.Errorf("subjectAltName has %q, want DNS:, IP:, email: or URI: and a name", item)
		}
	}
	return nil
}

func (p Profile) signatureAlgorithm(signer crypto.PublicKey) (x509.SignatureAlgorithm, error) {
	hash := slices.Index([]string{"sha256", "sha384", "sha512"}, cmp.Or(p.Digest, p.Algorithm))
	if hash < 0 || p.DaysValid < 1 {
		return 0, errors.New("want an algorithm of sha256, sha384 or sha512, and days_valid above 0")
	}
	switch algorithm, _ := Kind(signer); algorithm {
	case "rsa":
		return x509.SHA256WithRSA + x509.SignatureAlgorithm(hash), nil
	case "ec":
		return x509.ECDSAWithSHA256 + x509.SignatureAlgorithm(hash), nil
	}
	return x509.PureEd25519, nil
}

// Issue makes a certificate for a key. With no issuer it is its own.
func (p Profile) Issue(key crypto.PublicKey, ids KeyIDs, issuer *x509.Certificate, signer crypto.Signer) (*x509.Certificate, error) {
	now := time.Now()
	c := &x509.Certificate{Subject: p.subject(), NotBefore: now, NotAfter: now.AddDate(0, 0, p.DaysValid)}
	var err error
	if c.SignatureAlgorithm, err = p.signatureAlgorithm(signer.Public()); err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(key)
	if err = cmp.Or(err, p.constrain(c), p.name(c)); err != nil {
		return nil, err
	}
	identifiers, err := ids.extensions(public, issuer)
	if err != nil {
		return nil, err
	}
	parent := *cmp.Or(issuer, c)
	parent.SubjectKeyId = nil // or Go's library adds an authorityKeyIdentifier
	sign := func(template *x509.Certificate) (*x509.Certificate, error) {
		der, err := x509.CreateCertificate(rand.Reader, template, &parent, key, signer)
		if err != nil {
			return nil, err
		}
		return x509.ParseCertificate(der)
	}
	// Go's library encodes the extensions but chooses which are critical, and gives every authority a
	// subjectKeyIdentifier, so they are taken from a draft.
	draft, err := sign(c)
	if err != nil {
		return nil, err
	}
	extensions := slices.DeleteFunc(p.markCritical(draft.Extensions), func(e pkix.Extension) bool { return e.Id.Equal(oidSubjectKeyID) })
	return sign(&x509.Certificate{
		Subject: c.Subject, NotBefore: c.NotBefore, NotAfter: c.NotAfter, SignatureAlgorithm: c.SignatureAlgorithm,
		ExtraExtensions: append(extensions, identifiers...),
	})
}

// markCritical makes those extensions critical that are written so.
func (p Profile) markCritical(extensions []pkix.Extension) []pkix.Extension {
	critical := func(values ...string) bool {
		return slices.ContainsFunc(values, func(item string) bool { return strings.HasPrefix(strings.TrimSpace(item), "critical") })
	}
	for i := range extensions {
		switch e := &extensions[i]; e.Id.String() {
		case "2.5.29.15":
			e.Critical = critical(p.KeyUsage...)
		case "2.5.29.17": // RFC 5280 requires it of a certificate without a subject
			e.Critical = e.Critical || critical(p.SubjectAltName...)
		case "2.5.29.19":
			e.Critical = critical(strings.Split(strings.ToLower(p.BasicConstraints), ",")...)
		case "2.5.29.37":
			e.Critical = critical(p.ExtendedKeyUsage...)
		}
	}
	return extensions
}

func sorted[T any](list []T) []string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = fmt.Sprint(item)
	}
	slices.Sort(texts)
	return texts
}

// Differs names the first thing, other than dates and serial number, in which a certificate is not like a new one from
// the same signer, or returns "".
func Differs(old, fresh *x509.Certificate, signer crypto.PublicKey) string {
	aspects := func(c *x509.Certificate) []string {
		return []string{
			fmt.Sprint(sorted(c.Subject.Names)), fmt.Sprint(sorted(c.Issuer.Names)), string(c.RawSubjectPublicKeyInfo),
			fmt.Sprint(sorted(c.DNSNames), sorted(c.IPAddresses), sorted(c.EmailAddresses), sorted(c.URIs)),
			fmt.Sprint(c.IsCA, max(c.MaxPathLen, 0), c.MaxPathLenZero), fmt.Sprint(c.KeyUsage, sorted(c.ExtKeyUsage)), c.SignatureAlgorithm.String(),
		}
	}
	have, want := aspects(old), aspects(fresh)
	for i, name := range []string{"subject", "issuer", "key", "subjectAltName", "basicConstraints", "usage", "algorithm"} {
		if have[i] != want[i] {
			return name
		}
	}
	for _, e := range fresh.Extensions {
		if e.Critical && !slices.ContainsFunc(old.Extensions, func(o pkix.Extension) bool { return o.Critical && o.Id.Equal(e.Id) }) {
			return "set of critical extensions"
		}
	}
	if was, is := issuerSerial(old), issuerSerial(fresh); was != nil && is != nil && was.Cmp(is) != 0 {
		return "authorityKeyIdentifier"
	}
	if (&x509.Certificate{PublicKey: signer}).CheckSignature(old.SignatureAlgorithm, old.RawTBSCertificate, old.Signature) != nil {
		return "signer"
	}
	return ""
}

// Describe returns the main fields of a certificate under the names that Salt gives them.
func Describe(c *x509.Certificate) *value.Dict {
	colons := func(b []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", b), " ", ":") }
	name := func(n pkix.Name) *value.Dict {
		d := value.NewDict()
		for _, attribute := range n.Names {
			label, _, _ := strings.Cut(pkix.RDNSequence{{attribute}}.String(), "=")
			d.Set(label, fmt.Sprint(attribute.Value))
		}
		return d
	}
	_, bits := Kind(c.PublicKey)
	sum := sha256.Sum256(c.Raw)
	return value.NewDict("Version", c.Version, "Key Size", bits, "Serial Number", colons(c.SerialNumber.Bytes()), "SHA-256 Finger Print", colons(sum[:]),
		"Subject", name(c.Subject), "Issuer", name(c.Issuer), "Not Before", c.NotBefore.Format(time.DateTime), "Not After", c.NotAfter.Format(time.DateTime))
}
