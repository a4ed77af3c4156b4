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

	"github.com/natronhq/natron/internal/wire"
)

const (
	// maxDownloads is how often a file that changes on its way is fetched.
	maxDownloads = 3
	// partial begins the name of a download that has not ended.
	partial = "partial-"
)

// Master is a Service at the other end of a connection.
type Master interface {
	Envs(ctx context.Context, _ wire.Nothing) ([]string, error)
	Entries(ctx context.Context, r Request) ([]Entry, error)
	Describe(ctx context.Context, r Request) (Description, error)
	Chunk(ctx context.Context, r ChunkRequest) ([]byte, error)
}

// Remote is a master's source. While no master answers, its methods wait.
type Remote struct {
	Master Master
	// Cache is a folder for the latest version of each large file.
	Cache string
}

// Envs asks the master.
func (r Remote) Envs(ctx context.Context) ([]string, error) {
	return r.Master.Envs(ctx, wire.Nothing{})
}

// List asks the master.
func (r Remote) List(ctx context.Context, env, prefix string) ([]string, error) {
	return filesOf(r.Entries(ctx, env, prefix))
}

// Entries asks the master.
func (r Remote) Entries(ctx context.Context, env, prefix string) ([]Entry, error) {
	return r.Master.Entries(ctx, Request{env, prefix})
}

// Stat asks the master.
func (r Remote) Stat(ctx context.Context, env, path string) (Info, error) {
	d, err := r.Master.Describe(ctx, Request{env, path})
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
			file, err = r.download(ctx, ChunkRequest{Env: env, Path: path}, info, dir)
		}
		switch {
		case err == nil:
			return file, nil
		case !errors.Is(err, errChanged) || tries == maxDownloads:
			return nil, fmt.Errorf("cannot fetch salt://%s: %w", path, err)
		}
	}
}

func (r Remote) download(ctx context.Context, next ChunkRequest, info Info, dir string) (_ *os.File, err error) {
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
		chunk, err := r.Master.Chunk(ctx, next)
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
