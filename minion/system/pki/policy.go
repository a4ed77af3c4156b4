package pki

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
)

// Load returns PEM that is given as text or as a path, read by a function. Errors name the argument and never quote it.
func Load[T any](argument, given string, read func(string) (T, error)) (result T, err error) {
	if !strings.Contains(given, "-----BEGIN") {
		if !filepath.IsAbs(given) {
			return result, fmt.Errorf("%s is neither PEM text nor an absolute path", argument)
		}
		data, err := os.ReadFile(given)
		if err != nil {
			return result, fmt.Errorf("%s: %w", argument, err)
		}
		given = string(data)
	}
	if result, err = read(given); err != nil {
		err = fmt.Errorf("%s: %w", argument, err)
	}
	return result, err
}

// Encode returns a certificate in PEM.
func Encode(c *x509.Certificate) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
}

// Authority is who signs a certificate.
type Authority struct {
	SigningKey           string `arg:"signing_private_key" doc:"Key that signs it, as a path or PEM text."`
	SigningKeyPassphrase string `arg:"signing_private_key_passphrase" doc:"That key's passphrase."`
	SigningCert          string `arg:"signing_cert" doc:"The issuer's certificate. With none, it is self-signed."`
	CopyPath             string `arg:"copypath" doc:"A folder of the signing machine that gets a copy, as SERIAL.crt."`
	PrependCN            bool   `arg:"prepend_cn" doc:"Name that copy CN-SERIAL.crt."`
}

// Open reads the signing key, and the issuer's certificate if there is one.
func (a Authority) Open() (signer crypto.Signer, issuer *x509.Certificate, err error) {
	signer, err = Load("signing_private_key", a.SigningKey, func(text string) (crypto.Signer, error) { return PrivateKey(text, a.SigningKeyPassphrase) })
	if err == nil && a.SigningCert != "" {
		issuer, err = Load("signing_cert", a.SigningCert, Certificate)
	}
	return signer, issuer, err
}

// KeepCopy writes a certificate to the folder for copies, if there is one.
func (a Authority) KeepCopy(c *x509.Certificate) error {
	if a.CopyPath == "" {
		return nil
	}
	name := fmt.Sprintf("%x.crt", c.SerialNumber)
	if a.PrependCN {
		name = strings.NewReplacer("/", "_", `\`, "_").Replace(c.Subject.CommonName) + "-" + name
	}
	if err := safefile.Write(filepath.Join(a.CopyPath, name), []byte(Encode(c)), safefile.Attrs{}); err != nil {
		return fmt.Errorf("copypath: %w", err)
	}
	return nil
}

// Terms are all that decides a certificate but the subject's key.
type Terms struct {
	Authority
	Profile
}

// Arguments returns those fields of a Profile or an Authority that are set, as they would be written in an SLS.
func Arguments[T Profile | Authority](fields T) *value.Dict {
	arguments := value.NewDict()
	for field, v := range reflect.ValueOf(fields).Fields() {
		if !field.IsExported() || v.IsZero() {
			continue
		}
		given := v.Interface()
		if names, ok := given.(fn.Names); ok {
			given = strings.Join(names, ", ")
		}
		arguments.Set(field.Tag.Get("arg"), value.From(given))
	}
	return arguments
}

// Under returns the terms with all that a signing policy sets in place of their own.
func (t Terms) Under(policy *value.Dict) (Terms, error) {
	merged := Arguments(t.Profile)
	merged.Update(Arguments(t.Authority))
	if policy.Has("algorithm") {
		merged.Delete("digest")
	}
	merged.Update(policy)
	merged.Delete("minions")
	terms, err := fn.Bind[Terms](fn.Args{Keywords: merged})
	if err != nil {
		return terms, fmt.Errorf("in the signing policy, %w", err)
	}
	return terms, nil
}

// Draft returns what Issue would, but for the signature, without the issuer's private key.
func (p Profile) Draft(key crypto.PublicKey, ids KeyIDs, issuer *x509.Certificate) (*x509.Certificate, error) {
	if issuer == nil {
		return nil, errors.New("the signing policy has no signing_cert")
	}
	public, signer, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	standIn := *issuer
	standIn.PublicKey = public
	draft, err := p.Issue(key, ids, &standIn, signer)
	if err != nil {
		return nil, err
	}
	draft.SignatureAlgorithm, err = p.signatureAlgorithm(issuer.PublicKey)
	return draft, err
}
