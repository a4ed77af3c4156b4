//go:build unix

package install

import (
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/google/renameio/v2"
)

func writeAtomically(path string, content io.Reader, mode fs.FileMode) error {
	to, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return fmt.Errorf("%w; log in as root, or set sudo", err)
	}
	defer func() { _ = to.Cleanup() }()
	if _, err := io.Copy(to, content); err != nil {
		return err
	}
	return to.CloseAtomicallyReplace()
}
