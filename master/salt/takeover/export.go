package takeover

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/wire"
)

// RemovedFolder is where Export moves the keys that are no longer in their folder's state.
const RemovedFolder = "removed"

// Export makes a folder a pki_dir with these keys, and returns the files that it has moved to RemovedFolder. New files get
// the folder's owner. It refuses a folder that has another master's key.
func Export(dir string, keys wire.SaltKeys) (moved []string, err error) {
	pki := pkiIn(dir)
	present, err := pki.readIdentity()
	if err != nil {
		return nil, err
	}
	if present != nil && present.PrivateKey != keys.PrivateKey {
		return nil, fmt.Errorf("%s is the key of another master, so nothing was written", pki.path(".pem"))
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	mode := func(bits uint32) safefile.Attrs {
		attrs := safefile.Of(info)
		attrs.Mode = safefile.Bits(bits)
		return attrs
	}
	if present == nil {
		if err := safefile.Write(pki.path(".pub"), []byte(keys.PublicKey), mode(0o644)); err != nil {
			return nil, err
		}
		if err := safefile.Write(pki.path(".pem"), []byte(keys.PrivateKey), mode(0o400)); err != nil {
			return nil, err
		}
	}
	for _, folder := range keyFolders {
		wanted := keys.Minions[string(folder.state)]
		if err := safefile.MkdirAll(safefile.Host, filepath.Join(dir, folder.name), mode(0o700)); err != nil {
			return moved, err
		}
		stale, err := moveStale(dir, folder.name, wanted)
		moved = append(moved, stale...)
		if err != nil {
			return moved, err
		}
		for id, public := range wanted {
			path := filepath.Join(dir, folder.name, id)
			if _, err := os.Lstat(path); err == nil {
				continue // it has this key, or moveStale would have taken it
			}
			if err := safefile.Write(path, []byte(public), mode(0o644)); err != nil {
				return moved, err
			}
		}
	}
	return moved, nil
}

// moveStale takes the keys that are not wanted out of a folder, so that Salt's master does not let a deleted minion in again.
func moveStale(dir, folder string, wanted map[string]string) (moved []string, err error) {
	entries, err := os.ReadDir(filepath.Join(dir, folder))
	if err != nil {
		return nil, err
	}
	aside := filepath.Join(dir, RemovedFolder, folder)
	for _, entry := range entries {
		id := entry.Name()
		path := filepath.Join(dir, folder, id)
		if public, err := readKey(id, path); strings.HasPrefix(id, ".") || err == nil && public == wanted[id] {
			continue
		}
		if err := os.MkdirAll(aside, 0o700); err != nil {
			return moved, err
		}
		if err := os.Rename(path, filepath.Join(aside, id)); err != nil {
			return moved, err
		}
		moved = append(moved, filepath.Join(folder, id))
	}
	return moved, nil
}
