//go:build integration

package mqtt

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect/mqtt/mosquittotest"
)

// selfSigned returns a certificate for loopback and its key, as PEM.
func selfSigned(t *testing.T) (cert, key string) {
	public, private, keyErr := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	template.Subject.CommonName, template.NotBefore = "test", time.Now().Add(-time.Hour)
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	keyDER, marshalErr := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(keyErr, certErr, marshalErr); err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func TestTLSAndPassword(t *testing.T) {
	cert, key := selfSigned(t)
	certFile, passwords, port := writeFile(t, cert), writeFile(t, ""), mosquittotest.Port(t)
	if output, err := exec.Command("mosquitto_passwd", "-b", passwords, "natron", "hunter2").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	broker := mosquittotest.Start(t, "listener "+port+" 127.0.0.1", "password_file "+passwords,
		"cafile "+certFile, "certfile "+certFile, "keyfile "+writeFile(t, key), "require_certificate true")
	s := newSite(t)
	try := func(password string, tls any) error {
		_, err := s.run(openSource(t, "broker", "127.0.0.1:"+port, "topics", "a", "username", "natron", "password", password, "tls", tls))
		return err
	}
	complete := value.NewDict("ca", certFile, "cert", cert, "key", key)
	wantError(t, try("hunter2", false), "does this port need TLS")
	wantError(t, try("hunter2", true), "unknown authority")
	wantError(t, try("hunter2", value.NewDict("ca", certFile)), "certificate")
	wantError(t, try("wrong", complete), "refused the username and password")
	if err := try("hunter2", complete); err != nil {
		t.Fatal(err)
	}
	broker.Publish("a", []byte("over TLS"))
	s.upTo("over TLS")
}
