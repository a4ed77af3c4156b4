package system

import (
	"cmp"
	"os"

	"github.com/natronhq/natron/internal/host/safefile"
)

// UserFile is a file in a folder that a user may control, and may change while it is being worked on. Every folder on the
// way is held open, and only those links are followed that the user cannot have made.
type UserFile struct {
	Path string
	// Owner gets the file if it is new, and the folders that are made for it, if they are in its home. It may be nil.
	Owner *User
}

// TempFileFor puts data in a temporary file that one user, or by default this process's, can read. The caller removes it.
func TempFileFor(data []byte, user Account) (string, error) {
	attrs, err := safefile.Owner(string(user), "")
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp("", "natron")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	if err == nil && attrs.User.Given() {
		err = file.Chown(attrs.User.Int(), -1)
	}
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}
