package modules

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/minion/runtime"
)

// FetchRequest names a file to get.
type FetchRequest struct {
	// Source is a salt://, file://, http:// or https:// URL or an absolute path, or a list of which the first that exists
	// is taken. An item of the list may be a map from a source to its hash.
	Source any
	// Hash is a digest, "sha256=digest", or the source of a file of digests. It may be a list as long as Source.
	Hash any
	// HashName and Name choose a line in a file of digests. Name is where the file is to go.
	HashName, Name string
	// SkipVerify allows a download without a hash. Insecure accepts any TLS certificate.
	SkipVerify, Insecure bool
	// UseETag also allows a download without a hash, and keeps the cached copy while the server says that it is current.
	UseETag bool
}

// Fetched is a file's content, in memory or on disk.
type Fetched struct {
	// Name is the source as a message may show it.
	Name string
	// Path is where the content is on this machine. It is empty for a file of the state tree.
	Path string
	// Downloaded is set if Path is in the cache of downloads.
	Downloaded    bool
	data          []byte
	file, saltenv string
	verified      Digest
	// info and openLarge are for files of the state tree. A large one is not held in memory.
	info      fileserver.Info
	openLarge func() (io.ReadSeekCloser, error)
}

// FetchedBytes returns content that is already in memory.
func FetchedBytes(data []byte) *Fetched { return &Fetched{data: data} }

// Bytes returns the whole content, which the caller does not change.
func (f *Fetched) Bytes() ([]byte, error) {
	if f.Path == "" && f.openLarge == nil {
		return f.data, nil
	}
	r, err := f.open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (f *Fetched) open() (io.ReadSeekCloser, error) {
	switch {
	case f.openLarge != nil:
		return f.openLarge()
	case f.Path != "":
		return os.Open(f.Path)
	}
	return fetchedMemory{bytes.NewReader(f.data)}, nil
}

type fetchedMemory struct{ *bytes.Reader }

func (fetchedMemory) Close() error { return nil }

// Read gives the content to a function, without holding all of it in memory.
func (f *Fetched) Read(use func(*io.SectionReader) error) error {
	r, err := f.open()
	if err != nil {
		return err
	}
	defer r.Close()
	size, err := r.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(seekingReader{r}, 0, size))
}

// seekingReader reads at offsets, for one goroutine.
type seekingReader struct{ io.ReadSeeker }

func (r seekingReader) ReadAt(p []byte, offset int64) (int, error) {
	if _, err := r.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := io.ReadFull(r, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// Save writes the content to a file, atomically.
func (f *Fetched) Save(tree safefile.Tree, name string, attrs safefile.Attrs) error {
	r, err := f.open()
	if err != nil {
		return err
	}
	defer r.Close()
	return safefile.Copy(tree, name, r, attrs)
}

// Fetch gets a file and checks its hash. The error for one that does not exist wraps fs.ErrNotExist.
func Fetch(ctx context.Context, env *runtime.Env, r FetchRequest) (*Fetched, error) {
	sources, isList := value.Items(r.Source)
	if !isList {
		return fetchOne(ctx, env, r)
	}
	hashes, hashEach := value.Items(r.Hash)
	if hashEach && len(hashes) != len(sources) {
		return nil, fmt.Errorf("there are %d sources and %d hashes", len(sources), len(hashes))
	}
	var tried []string
	for i, item := range sources {
		one := r
		one.Source = item
		if pair, ok := item.(*value.Dict); ok && pair.Len() == 1 {
			one.Source = pair.Entries()[0].Key
			one.Hash = pair.Entries()[0].Value
		} else if hashEach {
			one.Hash = hashes[i]
		} else if len(sources) > 1 && !IsDownload(item) {
			one.Hash = nil
		}
		fetched, err := fetchOne(ctx, env, one)
		if !errors.Is(err, fs.ErrNotExist) {
			return fetched, err
		}
		tried = append(tried, ShowURL(one.Source))
	}
	return nil, noSourceError("none of the sources exists: " + strings.Join(tried, ", "))
}

type noSourceError string

func (e noSourceError) Error() string { return string(e) }
func (noSourceError) Unwrap() error   { return fs.ErrNotExist }

// IsDownload reports whether a source is an http or https URL.
func IsDownload(src any) bool {
	s, _ := value.String(src)
	return strings.HasPrefix(s, "http://") || strings.HasPrefix(s, "https://")
}

// ShowURL returns a source for a message: without secrets, user, password or query.
func ShowURL(src any) string {
	s := value.Str(value.Mask(src))
	scheme, rest, ok := strings.Cut(s, "://")
	if !ok || scheme == "salt" || scheme == "file" {
		return s
	}
	authority, _, _ := strings.Cut(rest, "/")
	if _, port, _ := strings.Cut(authority, ":"); !strings.Contains(authority, "@") && strings.Trim(port, "0123456789") != "" {
		authority = rest // a password with a slash in it
	}
	rest, _, _ = strings.Cut(rest[strings.LastIndex(authority, "@")+1:], "?")
	return scheme + "://" + rest
}

func fetchOne(ctx context.Context, env *runtime.Env, r FetchRequest) (*Fetched, error) {
	src, ok := value.String(r.Source)
	if !ok {
		return nil, fmt.Errorf("the source is a %s, want a URL or a path", value.TypeName(r.Source))
	}
	want, err := SourceDigest(ctx, env, r)
	if err != nil {
		return nil, err
	}
	f := &Fetched{Name: ShowURL(r.Source), saltenv: env.Saltenv, verified: want}
	f.file = f.Name
	switch name, saltenv, inTree := fileserver.ParseURL(src, env.Saltenv); {
	case inTree:
		f.file = path.Clean(name)
		f.saltenv = saltenv
		f.info, err = fileserver.Stat(ctx, env.Files, saltenv, f.file)
		if f.info.Size > 1<<20 {
			f.openLarge = func() (io.ReadSeekCloser, error) { return fileserver.Open(ctx, env.Files, saltenv, f.file) }
		} else if err == nil {
			f.data, err = env.Files.Read(ctx, saltenv, f.file)
		}
	case IsDownload(src):
		if want.Sum == "" && !r.SkipVerify && !r.UseETag {
			return nil, fmt.Errorf("%s cannot be verified: give source_hash, or set skip_verify", f.Name)
		}
		f.Path = downloadPath(env, src)
		f.Downloaded = true
		return f, download(ctx, env, f, r, want)
	case filepath.IsAbs(strings.TrimPrefix(src, "file://")):
		f.Path = strings.TrimPrefix(src, "file://")
		var info fs.FileInfo
		if info, err = os.Stat(f.Path); safefile.Missing(err) {
			err = noSourceError("the source " + f.Name + " does not exist")
		} else if err == nil && !info.Mode().IsRegular() && f.Path != os.DevNull {
			err = fmt.Errorf("the source %s is not a regular file", f.Name)
		}
	default:
		err = fmt.Errorf("the source %s is not an absolute path or a salt, file, http or https URL", f.Name)
	}
	if err == nil && want.Sum != "" {
		err = want.Check(f)
	}
	return f, err
}

// Mode returns the permission bits that the file has where it came from.
func (f *Fetched) Mode() (safefile.Mode, error) {
	if f.Downloaded {
		return safefile.Mode{}, errors.New("a download has no mode to keep")
	}
	if f.Path == "" {
		return safefile.Bits(uint32(f.info.Mode.Perm())), nil
	}
	info, err := os.Stat(f.Path)
	if err != nil {
		return safefile.Mode{}, err
	}
	return safefile.Bits(uint32(info.Mode().Perm())), nil
}
