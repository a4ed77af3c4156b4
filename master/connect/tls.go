package connect

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Credentials are the options for a user's name and password. A driver's options embed them.
type Credentials struct {
	Username string `arg:"username" doc:"User to sign in as."`
	Password string `arg:"password" doc:"That user's password."`
}

// TLS is the type of a driver's option "tls", which is True, False or a map.
type TLS struct {
	// Enabled is set by True and by a map.
	Enabled    bool
	CA         string `arg:"ca" doc:"Authorities to trust in place of the system's: a file, or PEM text."`
	Cert       string `arg:"cert" doc:"The client's certificate: a file, or PEM text."`
	Key        string `arg:"key" doc:"Its private key: a file, or PEM text."`
	ServerName string `arg:"server_name" doc:"Name that the server's certificate must have, if not that of its address."`
	Insecure   bool   `arg:"insecure_skip_verify" default:"False" doc:"Accept any certificate."`
}

// SetArg takes True, False or a map.
func (t *TLS) SetArg(e value.Entry) (err error) {
	given, isMap := value.Repack(e.Value)
	if !isMap {
		if t.Enabled, err = fn.Convert[bool](e.Value); err != nil {
			return errors.New("want True, False or a map with ca, cert, key or server_name")
		}
		return nil
	}
	if *t, err = fn.Bind[TLS](fn.Args{Keywords: given}); err != nil {
		return fmt.Errorf("in which %w", err)
	}
	if (t.Cert == "") != (t.Key == "") {
		return errors.New("want both cert and key, or neither")
	}
	t.Enabled = true
	return nil
}

// Config reads the files. It returns nil if TLS is not enabled.
func (t TLS) Config() (*tls.Config, error) {
	if !t.Enabled {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: t.ServerName, InsecureSkipVerify: t.Insecure}
	ca, caErr := readPEM("ca", t.CA)
	cert, certErr := readPEM("cert", t.Cert)
	key, keyErr := readPEM("key", t.Key)
	if err := errors.Join(caErr, certErr, keyErr); err != nil {
		return nil, err
	}
	if t.CA != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, errors.New("tls: ca holds no certificate in PEM form")
		}
	}
	if t.Cert != "" {
		pair, err := tls.X509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func isPEM(text string) bool { return strings.Contains(text, "-----BEGIN ") }

func readPEM(option, fileOrText string) ([]byte, error) {
	if fileOrText == "" || isPEM(fileOrText) {
		return []byte(fileOrText), nil
	}
	text, err := os.ReadFile(fileOrText)
	if err != nil {
		return nil, fmt.Errorf("tls: %s: %w", option, err)
	}
	return text, nil
}
