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

// AptSource is a line of sources.list, or one of the sources of a stanza in a .sources file.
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
	return ok && s.overlaps(o)
}

func (s AptSource) overlaps(o AptSource) bool {
	return o.Type == s.Type && sameURI(o.URI, s.URI) && o.Dist == s.Dist &&
		(len(s.Comps) == 0 || slices.ContainsFunc(o.Comps, func(c string) bool { return slices.Contains(s.Comps, c) }))
}

func (s AptSource) equal(o AptSource) bool {
	return s.overlaps(o) && o.Disabled == s.Disabled && maps.Equal(o.Options, s.Options) && slices.Equal(Set(o.Comps), Set(s.Comps))
}

// matchesIn returns the sources of a table that are for the same suite of the same repository, and share a component.
func (s AptSource) matchesIn(t *Table) []AptSource {
	var matches []AptSource
	if t.hasStanzas() {
		for _, st := range t.stanzas() {
			if o, ok := st.find(s); ok {
				matches = append(matches, o)
			}
		}
		return matches
	}
	for _, line := range t.Lines {
		if o, ok := ParseAptSource(line); ok && s.overlaps(o) {
			matches = append(matches, o)
		}
	}
	return matches
}

// Find returns the first table that has the source in use, or else has it disabled, and the source as it is there.
func (s AptSource) Find(tables []*Table) (*Table, AptSource) {
	for _, disabled := range []bool{false, true} {
		for _, t := range tables {
			for _, o := range s.matchesIn(t) {
				if o.Disabled == disabled {
					return t, o
				}
			}
		}
	}
	return nil, AptSource{}
}

// Alone reports whether a table has the source and no other.
func (s AptSource) Alone(t *Table) bool {
	if !t.hasStanzas() {
		return len(t.Lines) == 1 && s.Matches(t.Lines[0])
	}
	all := t.stanzas()
	if len(all) != 1 {
		return false
	}
	found, ok := all[0].find(s)
	return ok && all[0].without(found, nil) == nil
}

// Put sets the source where Find finds it, or else in the first table. It returns the table if it has changed, and the
// source that was there, as a line.
func (s AptSource) Put(tables []*Table) (changed *Table, old string) {
	t, was := s.Find(tables)
	switch {
	case t == nil && tables[0].hasStanzas():
		tables[0].setStanzas(append(tables[0].stanzas(), stanza{}.rewritten(AptSource{}, s)))
		return tables[0], ""
	case t == nil:
		tables[0].Lines = append(tables[0].Lines, s.String())
		return tables[0], ""
	case t.hasStanzas():
		if !s.putStanza(t, was, t == tables[0]) {
			t = nil
		}
		return t, was.String()
	}
	matches := func(line string) bool {
		o, ok := ParseAptSource(line)
		return ok && s.overlaps(o) && o.Disabled == was.Disabled
	}
	same := func(line string) bool {
		o, _ := ParseAptSource(line)
		return s.equal(o)
	}
	old = t.Lines[slices.IndexFunc(t.Lines, matches)]
	if t.put(s.String(), matches, same) == "" {
		return nil, old
	}
	return t, old
}

// Drop takes the source's components out of a table's lines or stanzas, and with the last of them the source.
func (s AptSource) Drop(t *Table) (changed bool) {
	if t.hasStanzas() {
		return s.dropStanzas(t)
	}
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
