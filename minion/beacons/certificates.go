package beacons

import (
	"cmp"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

type certOptions struct {
	Files      []any `arg:"files,required" doc:"PEM files, each a path or a map from the path to its own notify_days."`
	NotifyDays int   `arg:"notify_days" default:"45" doc:"Report a certificate with at most so many days left, or any for -1."`
}

type certInfo struct {
	with[certOptions]
	paths []string
	days  []int
}

func (c *certInfo) check() (err error) {
	for _, file := range c.options.Files {
		files, ok := file.(*value.Dict)
		if !ok {
			files = value.NewDict(file, nil)
		}
		for path := range files.All() {
			days := c.options.NotifyDays
			if own, ok := files.Dict(path).Lookup("notify_days"); ok {
				if days, err = fn.Convert[int](own); err != nil {
					return fmt.Errorf("notify_days of %s: %w", value.Show(path), err)
				}
			}
			c.paths = append(c.paths, value.Str(path))
			c.days = append(c.days, days)
		}
	}
	return nil
}

func (c *certInfo) poll(context.Context, Functions) (_ []*value.Dict, failures error) {
	var due []any
	for i, path := range c.paths {
		cert, err := readCertificate(path)
		if err != nil {
			failures = errors.Join(failures, err)
		} else if c.days[i] < 0 || math.Floor(time.Until(cert.NotAfter).Hours()/24) <= float64(c.days[i]) {
			due = append(due, describe(path, cert))
		}
	}
	if due == nil {
		return nil, failures
	}
	return []*value.Dict{value.NewDict("certificates", value.NewList(due...))}, failures
}

func readCertificate(path string) (*x509.Certificate, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode([]byte(source.Decode(data))); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			cert, err := x509.ParseCertificate(block.Bytes)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			return cert, nil
		}
	}
	return nil, fmt.Errorf("%s holds no PEM certificate", path)
}

func describe(path string, cert *x509.Certificate) *value.Dict {
	const raw, readable = "20060102150405Z", "2006-01-02 15:04:05Z"
	var serial any = cert.SerialNumber.String()
	if cert.SerialNumber.IsInt64() {
		serial = cert.SerialNumber.Int64()
	}
	algorithm := cert.SignatureAlgorithm.String()
	if hash, ok := strings.CutSuffix(algorithm, "-RSA"); ok {
		algorithm = strings.ToLower(hash) + "WithRSAEncryption"
	} else if hash, ok := strings.CutPrefix(algorithm, "ECDSA-"); ok {
		algorithm = "ecdsa-with-" + hash
	}
	issuer, issuerParts := nameOf(cert.Issuer)
	subject, subjectParts := nameOf(cert.Subject)
	return value.NewDict("cert_path", path, "issuer", issuer, "issuer_dict", issuerParts,
		"notAfter_raw", cert.NotAfter.UTC().Format(raw), "notAfter", cert.NotAfter.UTC().Format(readable),
		"notBefore_raw", cert.NotBefore.UTC().Format(raw), "notBefore", cert.NotBefore.UTC().Format(readable),
		"serial_number", serial, "signature_algorithm", algorithm, "subject", subject, "subject_dict", subjectParts,
		"version", cert.Version-1, "extensions", extensionsOf(cert), "has_expired", time.Now().After(cert.NotAfter))
}

func nameOf(name pkix.Name) (string, *value.Dict) {
	short := map[string]string{
		"2.5.4.3": "CN", "2.5.4.5": "serialNumber", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.10": "O", "2.5.4.11": "OU",
		"1.2.840.113549.1.9.1": "emailAddress", "0.9.2342.19200300.100.1.25": "DC",
	}
	var words []string
	parts := value.NewDict()
	for _, part := range name.Names {
		key, text := cmp.Or(short[part.Type.String()], part.Type.String()), fmt.Sprint(part.Value)
		words = append(words, key+`="`+text+`"`)
		parts.Set(key, text)
	}
	return strings.Join(words, ","), parts
}

// extensionsOf spells out the extensions that say whom a certificate is for. The others are given in hexadecimal.
func extensionsOf(cert *x509.Certificate) *value.List {
	hex := func(data []byte) string { return strings.ReplaceAll(fmt.Sprintf("% X", data), " ", ":") }
	var names []string
	for _, name := range cert.DNSNames {
		names = append(names, "DNS:"+name)
	}
	for _, address := range cert.IPAddresses {
		names = append(names, "IP Address:"+address.String())
	}
	for _, address := range cert.EmailAddresses {
		names = append(names, "email:"+address)
	}
	known := map[string][2]string{
		"2.5.29.14": {"subjectKeyIdentifier", hex(cert.SubjectKeyId)}, "2.5.29.35": {"authorityKeyIdentifier", hex(cert.AuthorityKeyId)},
		"2.5.29.17": {"subjectAltName", strings.Join(names, ", ")}, "2.5.29.19": {"basicConstraints", strings.ToUpper(fmt.Sprint("CA:", cert.IsCA))},
		"2.5.29.15": {"keyUsage"}, "2.5.29.37": {"extendedKeyUsage"},
	}
	list := value.NewList()
	for _, extension := range cert.Extensions {
		id := extension.Id.String()
		list.Items = append(list.Items, value.NewDict("ext_name", cmp.Or(known[id][0], id), "ext_data", cmp.Or(known[id][1], hex(extension.Value))))
	}
	return list
}
