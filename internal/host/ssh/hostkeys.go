package ssh

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	hostdb "github.com/skeema/knownhosts"
	xssh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/natronhq/natron/internal/host/platform"
)

// The reasons for which a host's key is refused.
var (
	ErrUnknownKey = errors.New("the host key is not known")
	ErrChangedKey = errors.New("the host key has changed")
)

// hostKeyCheck also returns the kinds of key to ask for. The recorded kinds come first: a host has several keys, and
// another than the recorded one would look like a change.
func (t Target) hostKeyCheck() (xssh.HostKeyCallback, []string, error) {
	if len(t.KnownHosts) == 0 {
		return nil, nil, errors.New("there is no known_hosts file to check the host key against")
	}
	known, err := readKnownHosts(t.KnownHosts)
	if err != nil {
		return nil, nil, err
	}
	plain := []string{xssh.KeyAlgoED25519, xssh.KeyAlgoECDSA256, xssh.KeyAlgoECDSA384, xssh.KeyAlgoECDSA521, xssh.KeyAlgoRSASHA512, xssh.KeyAlgoRSASHA256}
	var accepted xssh.PublicKey
	return func(_ string, remote net.Addr, key xssh.PublicKey) error {
		if accepted != nil && slices.Equal(accepted.Marshal(), key.Marshal()) {
			return nil // A long connection exchanges keys again.
		}
		err := t.checkKey(known, remote, key)
		if errors.Is(err, ErrUnknownKey) && t.RecordKey && accepted == nil {
			err = t.recordKey(remote, key)
		}
		if err == nil {
			accepted = key
		}
		return err
	}, append(known.HostKeyAlgorithms(t.knownAs(known)), plain...), nil
}

// recordedName is the host and port under which a new key is recorded. Behind a bastion the host includes the way
// there, as in 10.0.0.5/via/gate.example.com/22, since other networks have the same private addresses and names.
func (t Target) recordedName() string {
	host, port, _ := net.SplitHostPort(t.address())
	if t.Via != nil && t.Instance != "" {
		host += "/" + url.QueryEscape(t.Instance)
	}
	for hop := t.Via; hop != nil; hop = hop.Via {
		hopHost, hopPort, _ := net.SplitHostPort(hop.address())
		host += "/via/" + hopHost + "/" + hopPort
	}
	return net.JoinHostPort(host, port)
}

// knownAs is the name whose keys count: the recorded one if it has any, or else the address, as OpenSSH writes it.
func (t Target) knownAs(known *hostdb.HostKeyDB) string {
	if t.Via != nil && len(ownKeys(known, t.recordedName())) > 0 {
		return t.recordedName()
	}
	return t.address()
}

// ownKeys leaves out those of @cert-authority lines, which the library takes for the host's own.
func ownKeys(known *hostdb.HostKeyDB, name string) []hostdb.PublicKey {
	return slices.DeleteFunc(known.HostKeys(name), func(k hostdb.PublicKey) bool { return k.Cert })
}

func (t Target) checkKey(known *hostdb.HostKeyDB, remote net.Addr, key xssh.PublicKey) error {
	name := t.knownAs(known)
	err := checkKey(known, name, remote, key)
	if errors.Is(err, ErrChangedKey) && name != t.recordedName() {
		return fmt.Errorf("%w; if that is the key of a machine in another network, add this one's under the name %s",
			err, knownhosts.Normalize(t.recordedName()))
	}
	return err
}

func readKnownHosts(files []string) (*hostdb.HostKeyDB, error) {
	return hostdb.NewDB(slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		_, err := os.Stat(file)
		return errors.Is(err, fs.ErrNotExist)
	})...)
}

func checkKey(known *hostdb.HostKeyDB, address string, remote net.Addr, key xssh.PublicKey) error {
	err := known.HostKeyCallback()(address, remote, key)
	mismatch, differs := errors.AsType[*knownhosts.KeyError](err)
	if _, certified := key.(*xssh.Certificate); certified || err != nil && !differs {
		return err
	}
	own := ownKeys(known, address)
	isOwn := func(key xssh.PublicKey) bool {
		return slices.ContainsFunc(own, func(k hostdb.PublicKey) bool { return slices.Equal(k.Marshal(), key.Marshal()) })
	}
	switch {
	case len(own) == 0:
		return fmt.Errorf("%w: %s %s", ErrUnknownKey, key.Type(), xssh.FingerprintSHA256(key))
	case isOwn(key):
		return err
	case differs:
		for _, old := range mismatch.Want {
			if isOwn(old.Key) {
				return fmt.Errorf("%w to %s; if the machine was replaced, remove the old key at %s:%d",
					ErrChangedKey, xssh.FingerprintSHA256(key), old.Filename, old.Line)
			}
		}
	}
	return fmt.Errorf("%w to %s", ErrChangedKey, xssh.FingerprintSHA256(key))
}

// recordKey looks again under a lock, so that of several first contacts with a host only one decides its key.
func (t Target) recordKey(remote net.Addr, key xssh.PublicKey) error {
	files := t.KnownHosts
	if err := os.MkdirAll(filepath.Dir(files[0]), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(files[0], os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := platform.Lock(file); err != nil {
		return fmt.Errorf("locking %s: %w", files[0], err)
	}
	known, err := readKnownHosts(files)
	if err != nil {
		return err
	}
	if err := t.checkKey(known, remote, key); !errors.Is(err, ErrUnknownKey) {
		return err
	}
	old, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	line := knownhosts.Line([]string{t.recordedName()}, key) + "\n"
	if len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	_, err = file.WriteString(line)
	return err
}
