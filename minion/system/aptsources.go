package system

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// AptSource is a line of sources.list.
type AptSource struct {
	Type, URI, Dist string
	Comps           []string
	Options         map[string]string
	Disabled        bool
}

// ParseAptSource reads a line, which may be commented out.
func ParseAptSource(line string) (s AptSource, ok bool) {
	line, s.Disabled = strings.CutPrefix(strings.TrimSpace(line), "#")
	line, _, _ = strings.Cut(strings.TrimLeft(line, "# \t"), " #")
	s.Type, line = span(line, func(r rune) bool { return isLetter(r) || r == '-' })
	s.Options = map[string]string{}
	if rest, ok := strings.CutPrefix(strings.TrimSpace(line), "["); ok {
		rest, line, _ = strings.Cut(rest, "]")
		for _, word := range strings.Fields(rest) {
			name, v, _ := strings.Cut(word, "=")
			s.Options[name] = v
		}
	}
	fields := strings.Fields(line)
	if s.Type != "deb" && s.Type != "deb-src" || len(fields) < 2 || !strings.Contains(fields[0], ":") {
		return s, false
	}
	s.URI, s.Dist, s.Comps = fields[0], fields[1], fields[2:]
	return s, true
}

func (s AptSource) String() string {
	var options []string
	for _, name := range slices.Sorted(maps.Keys(s.Options)) {
		options = append(options, name+"="+s.Options[name])
	}
	return strings.Join(argv(when(s.Disabled, "#"), s.Type, when(options != nil, "["+strings.Join(options, " ")+"]"), s.URI, s.Dist, s.Comps), " ")
}

// Matches reports whether a line is for the same suite of the same repository, and shares a component.
func (s AptSource) Matches(line string) bool {
	o, ok := ParseAptSource(line)
	return ok && o.Type == s.Type && strings.TrimRight(o.URI, "/") == strings.TrimRight(s.URI, "/") && o.Dist == s.Dist &&
		(len(s.Comps) == 0 || slices.ContainsFunc(o.Comps, func(c string) bool { return slices.Contains(s.Comps, c) }))
}

func (s AptSource) same(line string) bool {
	o, _ := ParseAptSource(line)
	return s.Matches(line) && o.Disabled == s.Disabled && maps.Equal(o.Options, s.Options) && slices.Equal(Set(o.Comps), Set(s.Comps))
}

// Put sets the source in the first table that has it in use, or else has it commented out, or else in the first of
// all. It returns the table if it has changed, and the line that was there.
func (s AptSource) Put(tables []*Table) (changed *Table, old string) {
	inUse := func(line string) bool { return s.Matches(line) && !strings.HasPrefix(strings.TrimSpace(line), "#") }
	for _, matches := range []func(string) bool{inUse, s.Matches} {
		for _, t := range tables {
			if at := slices.IndexFunc(t.Lines, matches); at >= 0 {
				old = t.Lines[at]
				if t.put(s.String(), matches, s.same) == "" {
					return nil, old
				}
				return t, old
			}
		}
	}
	tables[0].Lines = append(tables[0].Lines, s.String())
	return tables[0], ""
}

// Drop takes the source's components out of a table's lines, and with the last of them the line.
func (s AptSource) Drop(t *Table) (changed bool) {
	var kept []string
	for _, line := range t.Lines {
		o, _ := ParseAptSource(line)
		if s.Matches(line) {
			changed = true
			o.Comps = slices.DeleteFunc(o.Comps, func(c string) bool { return slices.Contains(s.Comps, c) })
			if len(o.Comps) == 0 || len(s.Comps) == 0 {
				continue
			}
			line = o.String()
		}
		kept = append(kept, line)
	}
	t.Lines = kept
	return changed
}

// AptDir returns the folder of apt's configuration.
func (m Machine) AptDir(ctx context.Context) (string, error) {
	out, err := m.output(ctx, command("apt-config", "shell", "DIR", "Dir::Etc/d"))
	dir := strings.Trim(strings.TrimPrefix(out, "DIR="), "'\n")
	if err == nil && !filepath.IsAbs(dir) {
		err = fmt.Errorf("apt-config gives %q for apt's folder", dir)
	}
	return dir, err
}

// ReadTables reads a file, which need not exist, and then the others that match patterns.
func ReadTables(first string, patterns ...string) ([]*Table, error) {
	paths := []string{filepath.Clean(first)}
	for _, pattern := range patterns {
		found, err := filepath.Glob(pattern)
		if err != nil {
			return nil, err
		}
		paths = append(paths, slices.DeleteFunc(found, func(path string) bool { return path == paths[0] })...)
	}
	tables := make([]*Table, len(paths))
	for i, path := range paths {
		var err error
		if tables[i], err = ReadTable(path); err != nil {
			return nil, err
		}
	}
	return tables, nil
}

const (
	armourBegin = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
	armourEnd   = "-----END PGP PUBLIC KEY BLOCK-----"
)

// Keyring returns OpenPGP keys in the form that apt expects of a file's name: armoured in .asc, and otherwise binary.
func Keyring(path string, key []byte) ([]byte, error) {
	binary := key
	if bytes.Contains(key, []byte(armourBegin)) {
		binary = nil
		for _, block := range strings.Split(string(key), armourBegin)[1:] {
			block, _, _ = strings.Cut(block, armourEnd)
			lines := slices.DeleteFunc(splitLines(block), func(line string) bool {
				line = strings.TrimSpace(line)
				return strings.Contains(line, ":") || len(line) == 5 && line[0] == '='
			})
			data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(strings.Join(lines, "")), ""))
			if err != nil {
				return nil, errors.New("the key's armour is damaged")
			}
			binary = append(binary, data...)
		}
	}
	// A public key's packet has the tag 6, in the old format or the new.
	if len(binary) == 0 || binary[0]&0xfc != 0x98 && binary[0] != 0xc6 {
		return nil, errors.New("the key is not an OpenPGP public key")
	}
	if filepath.Ext(path) != ".asc" {
		return binary, nil
	}
	if !bytes.Equal(binary, key) {
		return []byte(CleanText(key)), nil
	}
	lines := []string{armourBegin, ""}
	for chunk := range slices.Chunk(binary, 48) {
		lines = append(lines, base64.StdEncoding.EncodeToString(chunk))
	}
	return []byte(joinLines(append(lines, armourEnd))), nil
}

// ReceiveKeys gets public keys from a key server, through gpg.
func (m Machine) ReceiveKeys(ctx context.Context, server Word, ids []Word) ([]byte, error) {
	home, err := os.MkdirTemp("", "natron-gpg")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(home)
	gpg := argv("gpg", "--batch", "--homedir", home)
	if err := m.run(ctx, gpg, option("--keyserver", server), "--recv-keys", ids); err != nil {
		return nil, err
	}
	out, err := m.output(ctx, command(gpg, "--export", ids))
	return []byte(out), err
}
