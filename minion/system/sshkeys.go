package system

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// SSHKey is a line of authorized_keys or known_hosts.
type SSHKey struct {
	// Prefix is the options of an authorised key, or the hosts of a known one.
	Prefix, Type, Key, Comment string
}

func isKeyType(word string) bool {
	return slices.ContainsFunc([]string{"ssh-", "ecdsa-", "sk-"}, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
}

// CutSSHWord splits off a line's first word, in which quoted text may have spaces. It fails on an open quote.
func CutSSHWord(line string) (word, rest string, ok bool) {
	quoted := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case strings.HasPrefix(line[i:], `\"`):
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ' ' || c == '\t'):
			return line[:i], strings.TrimSpace(line[i:]), true
		}
	}
	return line, "", !quoted
}

// ParseSSHKey reads a line that has a key's type.
func ParseSSHKey(line string) (k SSHKey, ok bool) {
	k.Type, line, _ = CutSSHWord(strings.TrimSpace(line))
	// A host's name may itself look like a type.
	if next, rest, _ := CutSSHWord(line); isKeyType(next) {
		k.Prefix, k.Type, line = k.Type, next, rest
	}
	k.Key, k.Comment, _ = CutSSHWord(line)
	return k, isKeyType(k.Type) && k.Key != "" && !strings.HasPrefix(k.Prefix, "#")
}

// SSHKeyType returns the type that a key names inside itself, or else the full name of enc.
func SSHKeyType(key, enc string) string {
	if blob, _ := base64.StdEncoding.DecodeString(key); len(blob) > 4 && len(blob) > 4+int(blob[3]) {
		if inside := string(blob[4 : 4+int(blob[3])]); isKeyType(inside) && checkWord(inside) == nil {
			return inside
		}
	}
	switch enc {
	case "rsa", "dss", "ed25519":
		return "ssh-" + enc
	case "dsa":
		return "ssh-dss"
	case "ecdsa":
		return "ecdsa-sha2-nistp256"
	}
	return enc
}

func (k SSHKey) String() string {
	return strings.Join(argv(when(k.Prefix != "", k.Prefix), k.Type, k.Key, when(k.Comment != "", k.Comment)), " ")
}

// Keys returns the keys in a table.
func (t *Table) Keys() []SSHKey {
	var keys []SSHKey
	for _, line := range t.Lines {
		if k, ok := ParseSSHKey(line); ok {
			keys = append(keys, k)
		}
	}
	return keys
}

func keyLine(holds func(SSHKey) bool) func(string) bool {
	return func(line string) bool {
		k, ok := ParseSSHKey(line)
		return ok && holds(k)
	}
}

// PutKey authorises a key, and returns "new", "update" or "".
func (t *Table) PutKey(k SSHKey) string {
	return t.put(k.String(), keyLine(func(o SSHKey) bool { return o.Key == k.Key }), keyLine(func(o SSHKey) bool { return o == k }))
}

// DropKeys removes keys, and reports whether there were any.
func (t *Table) DropKeys(matches func(SSHKey) bool) bool { return t.drop(keyLine(matches)) }

func hashedHost(host string, salt []byte) string {
	mac := hmac.New(sha1.New, salt)
	mac.Write([]byte(host))
	return "|1|" + base64.StdEncoding.EncodeToString(salt) + "|" + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// HashHost hides a host's name as ssh's HashKnownHosts does.
func HashHost(host string) string { return hashedHost(host, []byte(rand.Text()[:sha1.Size])) }

// IsFor reports whether a known key is a host's.
func (k SSHKey) IsFor(host string) bool {
	if parts := strings.Split(k.Prefix, "|"); len(parts) == 4 {
		salt, _ := base64.StdEncoding.DecodeString(parts[2])
		return hashedHost(host, salt) == k.Prefix
	}
	return slices.Contains(strings.Split(strings.ToLower(k.Prefix), ","), host)
}

// Fingerprint returns the key's SHA-256 fingerprint as Salt writes it.
func (k SSHKey) Fingerprint() string {
	blob, _ := base64.StdEncoding.DecodeString(k.Key)
	return strings.ReplaceAll(fmt.Sprintf("% x", sha256.Sum256(blob)), " ", ":")
}

// HasFingerprint checks a fingerprint in hexadecimal, or in base64 as ssh prints it.
func (k SSHKey) HasFingerprint(fingerprint string) bool {
	blob, _ := base64.StdEncoding.DecodeString(k.Key)
	md, one, two, five := md5.Sum(blob), sha1.Sum(blob), sha256.Sum256(blob), sha512.Sum512(blob)
	fingerprint = strings.TrimPrefix(strings.TrimPrefix(fingerprint, "MD5:"), "SHA256:")
	return slices.ContainsFunc([][]byte{md[:], one[:], two[:], five[:]}, func(sum []byte) bool {
		return strings.EqualFold(strings.ReplaceAll(fingerprint, ":", ""), hex.EncodeToString(sum)) ||
			strings.TrimRight(fingerprint, "=") == base64.RawStdEncoding.EncodeToString(sum)
	})
}

// ScanHost asks a host for its keys, of one type if enc is given.
func (m Machine) ScanHost(ctx context.Context, host, enc Word, port, seconds int) ([]SSHKey, error) {
	out, err := m.Exec(ctx, command("ssh-keyscan", "-T", seconds, "-p", port, when(enc != "", "-t", enc), "--", host))
	keys := (&Table{Lines: splitLines(out.Stdout)}).Keys()
	if err == nil && keys == nil {
		err = fmt.Errorf("%s gave no key on port %d: %s", host, port, strings.TrimSpace(out.Stderr))
	}
	return keys, err
}

// IsBase64 reports whether a word has only the characters of a public key.
func IsBase64(word string) bool {
	_, rest := span(word, func(r rune) bool { return isDigit(r) || isLetter(r) || strings.ContainsRune("+/=", r) })
	return word != "" && rest == ""
}
