package ssh

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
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
func (t Target) hostKeyCheck(address string) (xssh.HostKeyCallback, []string, error) {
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
		err := checkKey(known, address, remote, key)
		if errors.Is(err, ErrUnknownKey) && t.RecordKey && accepted == nil {
			err = recordKey(t.KnownHosts, address, remote, key)
		}
		if err == nil {
			accepted = key
		}
		return err
	}, append(known.HostKeyAlgorithms(address), plain...), nil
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
	// The library takes the key of a @cert-authority line for one of the host's own.
	own := slices.DeleteFunc(known.HostKeys(address), func(k hostdb.PublicKey) bool { return k.Cert })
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
func recordKey(files []string, address string, remote net.Addr, key xssh.PublicKey) error {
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
	if err := checkKey(known, address, remote, key); !errors.Is(err, ErrUnknownKey) {
		return err
	}
	old, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	line := knownhosts.Line([]string{address}, key) + "\n"
	if len(old) > 0 && old[len(old)-1] != '\n' {
		line = "\n" + line
	}
	_, err = file.WriteString(line)
	return err
}
