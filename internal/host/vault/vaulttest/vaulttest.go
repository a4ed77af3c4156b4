// Package vaulttest runs a real Vault for tests, on loopback. The program vault must be on the PATH.
package vaulttest

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/lang/value"
)

// RootToken may do everything.
const RootToken = "root-of-the-test"

// Server is a Vault in development mode, with TLS and a KV 2 store at secret/. It keeps its data in memory.
type Server struct {
	// URL is its address, and CA the file with the certificate of its authority.
	URL, CA string
	t       testing.TB
	process *exec.Cmd
}

// Start returns a server that is ready, and that ends with the test.
func Start(t testing.TB) *Server {
	t.Helper()
	port, err := freeport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	address, dir := net.JoinHostPort("127.0.0.1", fmt.Sprint(port)), t.TempDir()
	s := &Server{URL: "https://" + address, CA: filepath.Join(dir, "vault-ca.pem"), t: t}
	settings := filepath.Join(dir, "vault.hcl") // without this, it also takes the next port
	if err := os.WriteFile(settings, []byte("disable_clustering = true\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s.process = exec.Command("vault", "server", "-dev-tls", "-dev-tls-cert-dir="+dir, "-dev-listen-address="+address,
		"-dev-root-token-id="+RootToken, "-dev-no-store-token", "-config="+settings)
	s.process.Env = []string{"HOME=" + dir}
	if err := s.process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		_, err := s.try("POST", "secret/data/ready", `{"data": {}}`)
		if err == nil {
			return s
		}
		if time.Now().After(deadline) {
			t.Fatalf("Vault does not start: %v", err)
		}
	}
}

// Do makes a request as root, with a body in JSON, and returns the answer.
func (s *Server) Do(method, path, body string) *value.Dict {
	s.t.Helper()
	answer, err := s.try(method, path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer
}

func (s *Server) try(method, path, body string) (*value.Dict, error) {
	certificate, err := os.ReadFile(s.CA)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(certificate)
	request, err := http.NewRequest(method, s.URL+"/v1/"+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("X-Vault-Token", RootToken)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	parsed, _ := value.ParseJSON(text) // some answers are empty
	answer, _ := parsed.(*value.Dict)
	return answer, err
}

// Kill ends the server at once.
func (s *Server) Kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}
