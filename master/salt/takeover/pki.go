package takeover

import (
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/crypt"
)

// newKeyBits is the default of Salt's keysize.
const newKeyBits = 2048

// keyFolders are the folders of minions' keys, in the order in which Salt's master looks for an id.
var keyFolders = []struct {
	name  string
	state record.KeyState
}{{"minions_rejected", record.Rejected}, {"minions", record.Accepted}, {"minions_pre", record.Pending}}

// pki is Salt's folder of keys, and the name of the master's pair in it.
type pki struct{ dir, name string }

func pkiOf(cfg *config.Master) pki {
	if value.Truth(cfg.Opts.Get("cluster_id")) && value.Truth(cfg.Opts.Get("cluster_pki_dir")) {
		return pki{cfg.SaltDir("cluster_pki_dir"), "cluster"}
	}
	return pkiIn(cfg.SaltDir("pki_dir"), strings.TrimSuffix(cfg.ID, "_master"))
}

// pkiIn finds the master's pair in a folder, under one of some names or else as master.pem. Salt 3008 names it after the
// master's id, and leaves links under the old names. Those are absolute, and so lead elsewhere in a copy of the folder.
func pkiIn(dir string, names ...string) pki {
	p := pki{dir, "master"}
	if target, err := os.Readlink(p.path(".pem")); err == nil {
		names = append(names, strings.TrimSuffix(filepath.Base(target), ".pem"))
	}
	for _, name := range names {
		named := pki{p.dir, name}
		if _, err := os.Stat(named.path(".pem")); err == nil {
			return named
		}
	}
	return p
}

func (p pki) path(extension string) string { return filepath.Join(p.dir, p.name+extension) }

// readIdentity returns the master's key pair, or nil if there is none.
func (p pki) readIdentity() (*record.SaltIdentity, error) {
	path := p.path(".pem")
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	text, err := readFile(path)
	if err != nil {
		return nil, err
	}
	if header, _, _ := strings.Cut(string(text), "\n\n"); strings.Contains(header, "ENCRYPTED") {
		return nil, fmt.Errorf("%s has a passphrase; remove that with `openssl rsa` in a copy of the folder, and set pki_dir to the copy", path)
	}
	private, err := crypt.ParsePrivate(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	identity := identityOf(private)
	if text, err = readFile(p.path(".pub")); errors.Is(err, fs.ErrNotExist) {
		return identity, nil
	} else if err != nil {
		return nil, err
	}
	public, _, err := crypt.ParsePublic(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.path(".pub"), err)
	}
	if !public.Equal(&private.PublicKey) {
		return nil, fmt.Errorf("%s is not the public half of %s", p.path(".pub"), path)
	}
	// Minions compare this text with the one that they stored, which Salt's master read with Python's universal newlines.
	identity.PublicKey = strings.ReplaceAll(string(text), "\r\n", "\n")
	return identity, nil
}

func identityOf(key *rsa.PrivateKey) *record.SaltIdentity {
	return &record.SaltIdentity{PrivateKey: crypt.PrivateText(key), PublicKey: crypt.PublicText(&key.PublicKey)}
}

func newIdentity() (*record.SaltIdentity, error) {
	key, err := rsa.GenerateKey(rand.Reader, newKeyBits)
	if err != nil {
		return nil, err
	}
	identity := identityOf(key)
	identity.Generated = true
	return identity, nil
}

// readKeys returns the minions' keys, and the number of their files. A file that holds no key is logged and skipped.
// Missing permission is an error, since the keys are read only once.
func (p pki) readKeys(log *slog.Logger) (keys []*record.Key, files int, err error) {
	seen := map[string]bool{}
	for _, folder := range keyFolders {
		entries, err := os.ReadDir(filepath.Join(p.dir, folder.name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, 0, err
		}
		for _, entry := range entries {
			id := entry.Name()
			if strings.HasPrefix(id, ".") || seen[id] {
				continue
			}
			seen[id] = true
			files++
			path := filepath.Join(p.dir, folder.name, id)
			public, err := readKey(id, path)
			if errors.Is(err, fs.ErrPermission) {
				return nil, 0, err
			}
			if err != nil {
				log.Error("a key of Salt's master is skipped", "file", path, "cause", err)
				continue
			}
			keys = append(keys, &record.Key{ID: id, Public: public, State: folder.state, Imported: true})
		}
	}
	return keys, files, nil
}

func readKey(id, path string) (string, error) {
	if err := wire.CheckID(id); err != nil {
		return "", err
	}
	text, err := readFile(path)
	if err != nil {
		return "", err
	}
	return StoredKey(string(text))
}

// StoredKey returns the text under which the public key of Salt's minion is stored.
func StoredKey(public string) (string, error) {
	_, stored, err := crypt.ParsePublic(public)
	return stored, err
}

// readFile reads a regular file of a size that a minion could have sent.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > wire.MaxReturn {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, wire.MaxReturn>>20)
	}
	return os.ReadFile(path)
}
