// Package sshtest serves SSH inside a test's process. Commands run on this machine, as the user of the test.
package sshtest

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/pkg/sftp"
	xssh "golang.org/x/crypto/ssh"

	"github.com/natronhq/natron/internal/host/ssh"
)

// Options shape a server.
type Options struct {
	// Password is accepted beside the key, if it is set.
	Password string
	// Login is shell text that runs before each command, as a login script does.
	Login string
	// Env is added to the environment of commands.
	Env []string
	// NoSFTP refuses that subsystem.
	NoSFTP bool
	// Routes makes the server a bastion. It connects a client that asks for one of these addresses to that server.
	Routes map[string]*Server
}

// Server listens on loopback until the test ends.
type Server struct {
	// Target reaches it with a key, records its host key and keeps binaries in a folder of the test.
	Target ssh.Target

	options  Options
	mu       sync.Mutex
	hostKey  xssh.Signer
	commands []string
	logins   int
}

// NewKey writes a private key to a new file.
func NewKey(t testing.TB) (file string, signer xssh.Signer) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := xssh.MarshalPrivateKey(key, "")
	must(t, err)
	file = filepath.Join(t.TempDir(), "key")
	must(t, os.WriteFile(file, pem.EncodeToMemory(block), 0o600))
	signer, err = xssh.NewSignerFromKey(key)
	must(t, err)
	return file, signer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Start starts a server.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	// The folders of t.TempDir follow the umask, and Install refuses those that a group can write.
	dir, err := os.MkdirTemp("", "sshtest")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	keyFile, key := NewKey(t)
	s := &Server{options: options, Target: ssh.Target{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, User: "tester", Keys: []string{keyFile},
		KnownHosts: []string{filepath.Join(dir, "known_hosts")}, RecordKey: true, CacheDir: dir,
	}}
	s.ChangeHostKey(t)
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(socket, key.PublicKey())
		}
	}()
	return s
}

// ChangeHostKey makes the server look like another machine.
func (s *Server) ChangeHostKey(t testing.TB) {
	_, key := NewKey(t)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hostKey = key
}

// Commands returns the command lines so far, with "sftp" for each use of that subsystem.
func (s *Server) Commands() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// Logins returns how many clients have signed in.
func (s *Server) Logins() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.logins
}

// Address returns the host and port that it listens on.
func (s *Server) Address() string {
	return net.JoinHostPort(s.Target.Host, strconv.Itoa(s.Target.Port))
}

func (s *Server) forward(opened xssh.NewChannel) {
	var to struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	if xssh.Unmarshal(opened.ExtraData(), &to) != nil || s.options.Routes == nil {
		_ = opened.Reject(xssh.Prohibited, "open failed")
		return
	}
	server := s.options.Routes[net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port)))]
	if server == nil {
		_ = opened.Reject(xssh.ConnectionFailed, "No route to host")
		return
	}
	socket, err := net.Dial("tcp", server.Address())
	if err != nil {
		_ = opened.Reject(xssh.ConnectionFailed, err.Error())
		return
	}
	defer socket.Close()
	channel, requests, err := opened.Accept()
	if err != nil {
		return
	}
	go xssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(channel, socket)
		_ = channel.Close()
	}()
	_, _ = io.Copy(socket, channel)
}

func (s *Server) serve(socket net.Conn, authorized xssh.PublicKey) {
	defer socket.Close()
	verdict := func(ok bool) (*xssh.Permissions, error) {
		if !ok {
			return nil, errors.New("denied")
		}
		return &xssh.Permissions{}, nil
	}
	config := &xssh.ServerConfig{
		PublicKeyCallback: func(_ xssh.ConnMetadata, key xssh.PublicKey) (*xssh.Permissions, error) {
			return verdict(slices.Equal(key.Marshal(), authorized.Marshal()))
		},
		PasswordCallback: func(_ xssh.ConnMetadata, password []byte) (*xssh.Permissions, error) {
			return verdict(s.options.Password != "" && string(password) == s.options.Password)
		},
		AuthLogCallback: func(_ xssh.ConnMetadata, _ string, err error) { // which comes before the client is told
			s.mu.Lock()
			defer s.mu.Unlock()
			if err == nil {
				s.logins++
			}
		},
	}
	s.mu.Lock()
	config.AddHostKey(s.hostKey)
	s.mu.Unlock()
	_, channels, requests, err := xssh.NewServerConn(socket, config)
	if err != nil {
		return
	}
	go xssh.DiscardRequests(requests)
	for opened := range channels {
		if opened.ChannelType() == "direct-tcpip" {
			go s.forward(opened)
		} else if channel, requests, err := opened.Accept(); err == nil {
			go s.session(channel, requests)
		}
	}
}

func (s *Server) session(channel xssh.Channel, requests <-chan *xssh.Request) {
	defer channel.Close()
	for request := range requests {
		var payload struct{ Text string }
		ok := xssh.Unmarshal(request.Payload, &payload) == nil && (request.Type == "exec" || request.Type == "subsystem" && !s.options.NoSFTP)
		_ = request.Reply(ok, nil)
		if !ok {
			continue
		}
		go xssh.DiscardRequests(requests)
		s.mu.Lock()
		s.commands = append(s.commands, payload.Text)
		s.mu.Unlock()
		if request.Type == "exec" {
			_, _ = channel.SendRequest("exit-status", false, xssh.Marshal(struct{ Code uint32 }{s.run(channel, payload.Text)}))
		} else if server, err := sftp.NewServer(channel); err == nil {
			_ = server.Serve()
		}
		return
	}
}

func (s *Server) run(channel xssh.Channel, line string) uint32 {
	cmd := exec.Command("/bin/sh", "-c", s.options.Login+"\n"+line)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), s.options.Env...), channel, channel.Stderr()
	stdin, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return 127
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	_ = cmd.Wait()
	return uint32(cmd.ProcessState.ExitCode() & 0xff)
}
