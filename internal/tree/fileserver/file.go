package fileserver

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// smallFile is the size up to which a file's bytes travel with its Info.
const smallFile = 64 << 10

// Info describes a file.
type Info struct {
	Size int64
	// Mode holds the permission bits.
	Mode fs.FileMode
	// Hash is the SHA-256 of the bytes, in hex.
	Hash string
	// data is the bytes of a small file, if the source had them at hand.
	data []byte
}

func infoOf(data []byte, mode fs.FileMode) Info {
	sum := sha256.Sum256(data)
	info := Info{Size: int64(len(data)), Mode: mode, Hash: hex.EncodeToString(sum[:])}
	if len(data) <= smallFile {
		info.data = append([]byte{}, data...)
	}
	return info
}

func hashOf(r io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, r)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Opener is a source that knows modes, and need not hold a file in memory.
type Opener interface {
	Stat(ctx context.Context, env, path string) (Info, error)
	Open(ctx context.Context, env, path string) (io.ReadSeekCloser, error)
}

// Stat describes a file. A large one is not fetched for that.
func Stat(ctx context.Context, source Source, env, path string) (Info, error) {
	if opener, ok := source.(Opener); ok {
		return opener.Stat(ctx, env, path)
	}
	data, err := source.Read(ctx, env, path)
	return infoOf(data, 0o644), err
}

// Open returns a file of any size.
func Open(ctx context.Context, source Source, env, path string) (io.ReadSeekCloser, error) {
	if opener, ok := source.(Opener); ok {
		return opener.Open(ctx, env, path)
	}
	return inMemory(source.Read(ctx, env, path))
}

type memoryFile struct{ *bytes.Reader }

func (memoryFile) Close() error { return nil }

func inMemory(data []byte, err error) (io.ReadSeekCloser, error) {
	if err != nil {
		return nil, err
	}
	return memoryFile{bytes.NewReader(data)}, nil
}

func readAll(file io.ReadSeekCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Entry is a file or a folder.
type Entry struct {
	Path string
	Dir  bool
	// Link is what the entry points to, if it is a symbolic link. Links are followed, so Dir tells of their target.
	Link string
}

// Walker is a source that knows of empty folders and of links.
type Walker interface {
	// Entries returns the files and folders whose paths begin with a prefix, sorted by path.
	Entries(ctx context.Context, env, prefix string) ([]Entry, error)
}

// Entries returns the files and folders whose paths begin with a prefix, sorted by path.
func Entries(ctx context.Context, source Source, env, prefix string) ([]Entry, error) {
	if walker, ok := source.(Walker); ok {
		return walker.Entries(ctx, env, prefix)
	}
	paths, err := source.List(ctx, env, prefix)
	var entries []Entry
	for _, file := range paths {
		entries = withParents(entries, Entry{Path: file}, prefix)
	}
	return sorted(entries), err
}

func withParents(entries []Entry, e Entry, prefix string) []Entry {
	for ; e.Path != "." && e.Path != "/" && strings.HasPrefix(e.Path, prefix); e = (Entry{Path: path.Dir(e.Path), Dir: true}) {
		entries = append(entries, e)
	}
	return entries
}

// sorted keeps the first entry of each path and kind.
func sorted(entries []Entry) []Entry {
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Path == b.Path && a.Dir == b.Dir })
}

func filesOf(entries []Entry, err error) ([]string, error) {
	var paths []string
	for _, e := range entries {
		if !e.Dir {
			paths = append(paths, e.Path)
		}
	}
	return slices.Compact(paths), err
}

// EmptyDirs returns the folders among the entries that hold none of the others.
func EmptyDirs(entries []Entry) []string {
	parents := map[string]bool{}
	for _, e := range entries {
		parents[path.Dir(e.Path)] = true
	}
	var empty []string
	for _, e := range entries {
		if e.Dir && !parents[e.Path] {
			empty = append(empty, e.Path)
		}
	}
	return empty
}
