package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/net/proxy"
)

// maxStderr is how much of what a server's program writes to standard error is kept for an error.
const maxStderr = 1 << 10

// dialSSH opens a session over SSH.
func dialSSH(ctx context.Context, endpoint *transport.Endpoint, access Access) (session, error) {
	address := sshAddress(endpoint)
	config, err := sshConfig(ctx, endpoint.User, address, access)
	if err != nil {
		return nil, err
	}
	socket, err := proxy.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	closeWith(ctx, socket)
	conn, channels, requests, err := ssh.NewClientConn(socket, address, config)
	if err != nil {
		return nil, err
	}
	program, err := ssh.NewClient(conn, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	in, inErr := program.StdinPipe()
	out, outErr := program.StdoutPipe()
	stderr, stderrErr := program.StderrPipe()
	if err := cmp.Or(inErr, outErr, stderrErr); err != nil {
		return nil, err
	}
	complaint := sync.OnceValue(func() string {
		text, _ := io.ReadAll(io.LimitReader(stderr, maxStderr)) // it only explains another error
		_, _ = io.Copy(io.Discard, stderr)
		return strings.Join(strings.Fields(string(text)), " ")
	})
	go complaint() // what is not read would fill the channel's window
	// This is the quoting that git-shell undoes.
	path := strings.NewReplacer(`'`, `'\''`, `!`, `'\!'`).Replace(endpoint.Path)
	return &streamSession{in: in, out: out, stderr: complaint}, program.Start(transport.UploadPackServiceName + " '" + path + "'")
}

// sshAddress follows the Hostname of a host in ssh_config, and then its Port.
func sshAddress(endpoint *transport.Endpoint) string {
	port := cmp.Or(endpoint.Port, gitssh.DefaultPort)
	host := gitssh.DefaultSSHConfig.Get(endpoint.Host, "Hostname")
	if host == "" {
		return hostPort(endpoint.Host, port)
	}
	if configured, err := strconv.Atoi(gitssh.DefaultSSHConfig.Get(endpoint.Host, "Port")); err == nil && port == gitssh.DefaultPort {
		port = configured
	}
	return hostPort(host, port)
}

func sshConfig(ctx context.Context, name, address string, access Access) (*ssh.ClientConfig, error) {
	if name == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("the URL names no user: %w", err)
		}
		name = current.Username
	}
	auth, err := sshKeys(ctx, access)
	if err != nil {
		return nil, err
	}
	known, err := gitssh.NewKnownHostsDb()
	if err != nil {
		return nil, err
	}
	return &ssh.ClientConfig{
		User: name, Auth: []ssh.AuthMethod{auth}, HostKeyCallback: known.HostKeyCallback(), HostKeyAlgorithms: known.HostKeyAlgorithms(address),
	}, nil
}

// sshKeys returns the configured key, or the agent's if there is an agent, or else the user's usual key.
func sshKeys(ctx context.Context, access Access) (ssh.AuthMethod, error) {
	if access.Privkey != "" {
		return readKey(access.Privkey, access.Passphrase)
	}
	if socket := os.Getenv("SSH_AUTH_SOCK"); socket != "" {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err != nil {
			return nil, fmt.Errorf("cannot reach the SSH agent: %w", err)
		}
		closeWith(ctx, conn)
		return ssh.PublicKeysCallback(agent.NewClient(conn).Signers), nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			if key, err := readKey(filepath.Join(home, ".ssh", name), access.Passphrase); err == nil {
				return key, nil
			}
		}
	}
	return nil, errors.New("there is no SSH key: set privkey")
}

func readKey(file, passphrase string) (ssh.AuthMethod, error) {
	key, err := gitssh.NewPublicKeysFromFile("", file, passphrase)
	if err != nil {
		return nil, err
	}
	return ssh.PublicKeys(key.Signer), nil
}
