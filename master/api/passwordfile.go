package api

import (
	"crypto"
	_ "crypto/md5" // a hashtype that Salt reads
	_ "crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

// FileOptions are the settings of the file back end, each of which is written with "^" before it.
type FileOptions struct {
	Name          string `arg:"filename,required" doc:"File of users and passwords. It is read again when it changes."`
	Type          string `arg:"filetype" default:"text" doc:"htpasswd, whose hashes must be bcrypt, or text."`
	Hash          string `arg:"hashtype" default:"plaintext" doc:"How a text file holds passwords: bcrypt, sha512, sha256, md5 or plaintext."`
	Separator     string `arg:"field_separator" default:":" doc:"What parts the fields of a text file."`
	UserField     int    `arg:"username_field" default:"1" doc:"Field of the user, counted from 1."`
	PasswordField int    `arg:"password_field" default:"2" doc:"Field of the password."`
}

type passwordFile struct {
	FileOptions
	// digest is 0 unless the file holds digests.
	digest crypto.Hash
	users  reloadable[map[string]string]
}

func openPasswordFile(settings *value.Dict) (*passwordFile, error) {
	if kind := settings.Str("filetype"); kind != "" && kind != "text" && kind != "htpasswd" {
		return nil, fmt.Errorf("Natron lacks the ^filetype %q; want htpasswd or text", kind)
	}
	options, err := fn.Bind[FileOptions](fn.Args{Keywords: settings})
	if err != nil {
		return nil, err
	}
	if options.Type == "htpasswd" {
		options.Hash, options.Separator, options.UserField, options.PasswordField = "bcrypt", ":", 1, 2
	}
	f := &passwordFile{FileOptions: options}
	f.digest = map[string]crypto.Hash{"md5": crypto.MD5, "sha256": crypto.SHA256, "sha512": crypto.SHA512}[f.Hash]
	switch {
	case f.digest == 0 && f.Hash != "bcrypt" && f.Hash != "plaintext":
		return nil, fmt.Errorf("^hashtype is %q, want bcrypt, sha512, sha256, md5 or plaintext", f.Hash)
	case f.Separator == "" || f.UserField < 1 || f.PasswordField < 1 || f.UserField == f.PasswordField:
		return nil, errors.New("want a ^field_separator, and a ^username_field and ^password_field that differ and count from 1")
	}
	f.users.paths, f.users.load = []string{f.Name}, f.read
	return f, nil
}

// read returns the first entry of each user. A line that lacks a field lets nobody in.
func (f *passwordFile) read() (map[string]string, error) {
	data, err := os.ReadFile(f.Name)
	users := map[string]string{}
	for line := range strings.Lines(source.Decode(data)) {
		fields := strings.Split(strings.TrimSpace(line), f.Separator)
		if strings.HasPrefix(fields[0], "#") || len(fields) < max(f.UserField, f.PasswordField) {
			continue
		}
		if _, seen := users[fields[f.UserField-1]]; !seen {
			users[fields[f.UserField-1]] = fields[f.PasswordField-1]
		}
	}
	return users, err
}

func (f *passwordFile) stored(user string) (string, error) {
	users, err := f.users.get()
	return users[user], err
}

func isBcrypt(stored string) bool {
	return len(stored) == 60 && slices.Contains([]string{"$2a$", "$2b$", "$2y$"}, stored[:4])
}

func (f *passwordFile) matches(stored, password string) (bool, error) {
	switch {
	case stored == "":
		users, _ := f.users.get() // stored has just reported a failure
		for _, other := range users {
			if isBcrypt(other) {
				_ = bcrypt.CompareHashAndPassword([]byte(other), []byte(password)) // for the time that it takes
				break
			}
		}
		return false, nil
	case isBcrypt(stored): // whatever the hashtype, so that a hash never serves as the password
		return bcrypt.CompareHashAndPassword([]byte(stored), []byte(password)) == nil, nil
	case f.Hash == "bcrypt":
		return false, fmt.Errorf("%s has a password that is not hashed with bcrypt; set it again with htpasswd -B", f.Name)
	case f.digest != 0:
		digest := f.digest.New()
		digest.Write([]byte(password))
		return sameSecret(strings.ToLower(stored), hex.EncodeToString(digest.Sum(nil))), nil
	}
	return sameSecret(stored, password), nil
}
