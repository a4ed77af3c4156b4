package install

import (
	"errors"
	"io"
	"io/fs"
)

func writeAtomically(string, io.Reader, fs.FileMode) error {
	return errors.New("a machine is not deployed to or from Windows")
}
