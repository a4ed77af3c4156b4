package fileserver

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/slots"
	"github.com/natronhq/natron/internal/wire"
)

const (
	// chunkSize leaves a chunk room in one message of the bus.
	chunkSize = 1<<20 - 1<<10
	// maxDownloads is how often a file that changes on its way is fetched.
	maxDownloads = 3
	// partial begins the name of a download that has not ended.
	partial = "partial-"
)

type request struct{ Env, Path string }

type chunkRequest struct {
	Env, Path string
	Offset    int64
}

// description is an Info, with the bytes of a small file.
type description struct {
	Info Info
	Data []byte
}

const (
	envsMethod  wire.Method[wire.Nothing, []string] = "files.envs"
	listMethod  wire.Method[request, []Entry]       = "files.list"
	statMethod  wire.Method[request, description]   = "files.stat"
	chunkMethod wire.Method[chunkRequest, []byte]   = "files.chunk"
)

// requestSlots bounds the threads that a fleet's requests can block on a slow disk.
var requestSlots = slots.NewPool(64)

// handle registers a handler that waits for one of the requestSlots.
func handle[Request, Reply any](server *bus.Server, method wire.Method[Request, Reply], audience bus.Audience,
	answer func(context.Context, bus.Peer, Request) (Reply, error),
) {
	bus.Handle(server, method, audience, func(ctx context.Context, peer bus.Peer, r Request) (none Reply, _ error) {
		slot := requestSlots.Request(nil)
		defer slot.Release()
		if err := slot.Wait(ctx); err != nil {
			return none, err
		}
		return answer(ctx, peer, r)
	})
}

// Serve offers a source to minions and commands.
func Serve(server *bus.Server, source Source, audience bus.Audience) {
	handle(server, envsMethod, audience, func(ctx context.Context, _ bus.Peer, _ wire.Nothing) ([]string, error) {
		return source.Envs(ctx)
	})
	handle(server, listMethod, audience, func(ctx context.Context, _ bus.Peer, r request) ([]Entry, error) {
		return Entries(ctx, source, r.Env, r.Path)
	})
	handle(server, statMethod, audience, func(ctx context.Context, _ bus.Peer, r request) (description, error) {
		info, err := Stat(ctx, source, r.Env, r.Path)
		return description{info, info.data}, err
	})
	handle(server, chunkMethod, audience, func(ctx context.Context, _ bus.Peer, r chunkRequest) ([]byte, error) {
		file, err := Open(ctx, source, r.Env, r.Path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		if _, err := file.Seek(r.Offset, io.SeekStart); err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(file, chunkSize))
	})
}

// Remote is a master's source. While no master answers, its methods wait.
type Remote struct {
	Master func() (*bus.Client, error)
	// Cache is a folder for the latest version of each large file.
	Cache string
}

func call[Request, Reply any](ctx context.Context, r Remote, method wire.Method[Request, Reply], request Request) (reply Reply, err error) {
	client, err := r.Master()
	if err != nil {
		return reply, errors.New(err.Error()) // a missing key file must not pass for a missing file of the tree
	}
	return bus.Call(ctx, client, method, request)
}

// Envs asks the master.
func (r Remote) Envs(ctx context.Context) ([]string, error) {
	return call(ctx, r, envsMethod, wire.Nothing{})
}

// List asks the master.
func (r Remote) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(r.Entries(ctx, env, prefix))
}

// Entries asks the master.
func (r Remote) Entries(ctx context.Context, env, prefix string) ([]Entry, error) {
	return call(ctx, r, listMethod, request{env, prefix})
}

// Stat asks the master.
func (r Remote) Stat(ctx context.Context, env, path string) (Info, error) {
	d, err := call(ctx, r, statMethod, request{env, path})
	if errors.Is(err, fs.ErrNotExist) {
		return Info{}, &NotFound{env, path}
	}
	if err == nil && int64(len(d.Data)) == d.Info.Size {
		d.Info.data = append([]byte{}, d.Data...)
	}
	return d.Info, err
}

// Read is Open, for a file that fits in memory.
func (r Remote) Read(ctx context.Context, env, path string) ([]byte, error) {
	return readAll(r.Open(ctx, env, path))
}

var errChanged = errors.New("it kept changing on the master")

// Open asks the master for a file's hash, and for its bytes unless the cache has them.
func (r Remote) Open(ctx context.Context, env, path string) (io.ReadSeekCloser, error) {
	name := sha256.Sum256([]byte(env + "\x00" + path))
	dir := filepath.Join(r.Cache, hex.EncodeToString(name[:16]))
	for tries := 1; ; tries++ {
		info, err := r.Stat(ctx, env, path)
		if err != nil || info.data != nil {
			return inMemory(info.data, err)
		}
		file, err := os.Open(filepath.Join(dir, filepath.Base(info.Hash)))
		if err != nil {
			file, err = r.download(ctx, chunkRequest{Env: env, Path: path}, info, dir)
		}
		switch {
		case err == nil:
			return file, nil
		case !errors.Is(err, errChanged) || tries == maxDownloads:
			return nil, fmt.Errorf("cannot fetch salt://%s: %w", path, err)
		}
	}
}

func (r Remote) download(ctx context.Context, next chunkRequest, info Info, dir string) (_ *os.File, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, partial)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_, _ = file.Close(), os.Remove(file.Name()) // the first error is the one to tell
		}
	}()
	hash := sha256.New()
	for next.Offset < info.Size {
		chunk, err := call(ctx, r, chunkMethod, next)
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(chunk) == 0 {
			return nil, errChanged
		} else if err != nil {
			return nil, err
		}
		if _, err := io.MultiWriter(file, hash).Write(chunk); err != nil {
			return nil, err
		}
		next.Offset += int64(len(chunk))
	}
	if hex.EncodeToString(hash.Sum(nil)) != info.Hash {
		return nil, errChanged
	}
	if err := file.Sync(); err != nil {
		return nil, err
	}
	dropOld(dir)
	_, err = file.Seek(0, io.SeekStart)
	return file, errors.Join(err, os.Rename(file.Name(), filepath.Join(dir, info.Hash)))
}

// dropOld removes a file's earlier versions, and downloads that were given up. What stays goes the next time.
func dropOld(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if stat, err := entry.Info(); err == nil && (!strings.HasPrefix(entry.Name(), partial) || time.Since(stat.ModTime()) > 24*time.Hour) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}
