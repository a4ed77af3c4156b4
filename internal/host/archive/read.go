// Package archive lists and extracts tar and zip archives. Nothing in one can write outside its folder.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/glob"
)

// Kind is the type of an entry.
type Kind byte

// The kinds. They are stored.
const (
	File     Kind = 'f'
	Folder   Kind = 'd'
	Symlink  Kind = 'l'
	hardLink Kind = 'h'
)

// Entry is something that an archive makes.
type Entry struct {
	// Name is a clean relative path.
	Name string
	Kind Kind
}

// Is reports whether what exists has the entry's type. A link may stand for a folder, as /bin does on many systems.
func (e Entry) Is(info fs.FileInfo) bool {
	if info.Mode()&fs.ModeSymlink != 0 {
		return true
	}
	return info.IsDir() == (e.Kind == Folder) && e.Kind != Symlink
}

// Selection chooses entries and renames them.
type Selection struct {
	// Strip is how many leading parts are taken off each name.
	Strip int
	// Exclude holds globs. One that matches a name, or any run of its parts, leaves it out.
	Exclude []string
}

type member struct {
	Entry
	target   string
	mode     safefile.Mode
	modified time.Time
	tar      *tar.Header
	content  io.Reader
}

// List returns the entries. An archive with a name that leads outside is an error.
func List(ctx context.Context, r *io.SectionReader, s Selection) ([]Entry, error) {
	var entries []Entry
	leadsOut := map[string]bool{}
	err := walk(ctx, r, s, func(m member) error {
		for dir := path.Dir(m.Name); dir != "."; dir = path.Dir(dir) {
			if leadsOut[dir] {
				return outside(m.Name)
			}
		}
		if m.Kind == Symlink && (path.IsAbs(m.target) || !filepath.IsLocal(path.Join(path.Dir(m.Name), m.target))) {
			leadsOut[m.Name] = true
		} else if m.Kind == hardLink {
			m.Kind = File
		}
		entries = append(entries, m.Entry)
		return nil
	})
	return entries, err
}

// TopLevel returns the first parts of the entries' names, sorted.
func TopLevel(entries []Entry) []Entry {
	var top []Entry
	for _, e := range entries {
		if first, _, deeper := strings.Cut(e.Name, "/"); deeper {
			e = Entry{first, Folder}
		}
		top = append(top, e)
	}
	slices.SortStableFunc(top, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(top, func(a, b Entry) bool { return a.Name == b.Name })
}

func outside(name string) error { return fmt.Errorf("the entry %q leads outside the folder", name) }

// rename returns the name under which an entry is extracted, or "" if it is not.
func (s Selection) rename(name string) (string, error) {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' })
	if path.IsAbs(name) || slices.Contains(parts, "..") {
		return "", outside(name)
	} else if len(name) > 4096 {
		return "", errors.New("an entry's name is longer than 4096 bytes")
	}
	for _, pattern := range s.Exclude {
		for i := range parts {
			if rest := strings.Join(parts[i:], "/"); glob.Match(pattern, rest) || glob.Match(strings.TrimSuffix(pattern, "/")+"/*", rest+"/") {
				return "", nil
			}
		}
	}
	name = path.Join(parts[min(s.Strip, len(parts)):]...)
	if name == "." {
		return "", nil
	}
	return name, nil
}

func walk(ctx context.Context, r *io.SectionReader, s Selection, visit func(member) error) error {
	chosen := func(m member) (err error) {
		if m.Name, err = s.rename(m.Name); err != nil || m.Name == "" {
			return err
		}
		if m.Kind == hardLink {
			if m.target, err = s.rename(m.target); err != nil {
				return err
			} else if m.target == "" {
				return fmt.Errorf("%q is a hard link to an entry that is left out", m.Name)
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(m)
	}
	in := bufio.NewReaderSize(io.NewSectionReader(r, 0, r.Size()), 256<<10)
	magic, _ := in.Peek(262)
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	var plain io.Reader = in
	var err error
	switch {
	case len(magic) == 0:
		return errors.New("the archive is an empty file")
	case len(magic) == 262 && string(magic[257:]) == "ustar":
	case starts("PK"):
		return walkZip(r, chosen)
	case starts("\x1f\x8b"):
		plain, err = gzip.NewReader(in)
	case starts("BZh"):
		plain = bzip2.NewReader(in)
	case starts("\xfd7zXZ"):
		plain, err = xz.NewReader(in)
	case starts("\x28\xb5\x2f\xfd"):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(in, zstd.WithDecoderConcurrency(1)); err == nil {
			defer decoder.Close()
			plain = decoder
		}
	}
	if err != nil {
		return err
	}
	return walkTar(plain, chosen)
}

func walkTar(plain io.Reader, visit func(member) error) error {
	for r := tar.NewReader(plain); ; {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			// The compression's checksum comes after the archive's end.
			if _, err = io.CopyN(io.Discard, plain, 16<<20); err == nil || errors.Is(err, io.EOF) || errors.Is(err, gzip.ErrHeader) {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("it is damaged, or not a tar or zip archive: %w", err)
		}
		m := member{Entry: Entry{h.Name, File}, target: h.Linkname, mode: safefile.Bits(uint32(h.Mode)), modified: h.ModTime, tar: h, content: r}
		switch h.Typeflag {
		case tar.TypeReg, tar.TypeGNUSparse, tar.TypeCont:
		case tar.TypeDir:
			m.Kind = Folder
		case tar.TypeSymlink:
			m.Kind = Symlink
		case tar.TypeLink:
			m.Kind = hardLink
		case tar.TypeXGlobalHeader:
			continue
		default:
			return fmt.Errorf("the entry %q is a device or a pipe, which are not extracted", h.Name)
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}

func walkZip(r *io.SectionReader, visit func(member) error) error {
	z, err := zip.NewReader(r, r.Size())
	if err != nil {
		return err
	}
	z.RegisterDecompressor(12, func(r io.Reader) io.ReadCloser { return io.NopCloser(bzip2.NewReader(r)) })
	for _, f := range z.File {
		if err := visitZipped(f, visit); err != nil {
			return err
		}
	}
	return nil
}

func visitZipped(f *zip.File, visit func(member) error) error {
	const encrypted, madeOnUnix = 1, 3
	if f.Flags&encrypted != 0 {
		return errors.New("Natron lacks encrypted zip archives")
	}
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	m := member{Entry: Entry{f.Name, File}, modified: f.Modified, content: content}
	if f.CreatorVersion>>8 == madeOnUnix && f.Mode().Perm() != 0 {
		m.mode = safefile.Bits(uint32(f.Mode().Perm()))
	}
	if f.Mode().IsDir() {
		m.Kind = Folder
	} else if f.Mode()&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, 4096))
		m.Kind, m.target = Symlink, string(target)
		if err != nil {
			return err
		}
	}
	return visit(m)
}
