package agentless

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"

	"github.com/natronhq/natron/internal/tree/fileserver"
)

// callerFiles is the caller's state tree, as the agent sees it. Nothing of it stays on the machine.
type callerFiles struct {
	agent *agent
	// scratch is a folder for files that are open.
	scratch string
}

func (c callerFiles) Envs(context.Context) ([]string, error) {
	r, err := c.agent.ask(request{Envs: true})
	return r.Envs, err
}

func (c callerFiles) Entries(_ context.Context, env, prefix string) ([]fileserver.Entry, error) {
	r, err := c.agent.ask(request{Entries: &fileRef{Env: env, Path: prefix}})
	return r.Entries, err
}

func (c callerFiles) List(ctx context.Context, env, prefix string) (paths []string, err error) {
	entries, err := c.Entries(ctx, env, prefix)
	for _, entry := range entries {
		if !entry.Dir {
			paths = append(paths, entry.Path)
		}
	}
	return paths, err
}

func (c callerFiles) Stat(_ context.Context, env, path string) (fileserver.Info, error) {
	r, err := c.agent.ask(request{Stat: &fileRef{Env: env, Path: path}})
	return r.Info, err
}

func (c callerFiles) Read(ctx context.Context, env, path string) ([]byte, error) {
	var data bytes.Buffer
	err := c.fetch(ctx, fileRef{Env: env, Path: path}, &data)
	return data.Bytes(), err
}

func (c callerFiles) Open(ctx context.Context, env, path string) (io.ReadSeekCloser, error) {
	if err := os.MkdirAll(c.scratch, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(c.scratch, "fetched-")
	if err != nil {
		return nil, err
	}
	if err = cmp.Or(os.Remove(file.Name()), c.fetch(ctx, fileRef{Env: env, Path: path}, file)); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func (c callerFiles) fetch(ctx context.Context, next fileRef, to io.Writer) error {
	var info fileserver.Info
	hash := sha256.New()
	for more := true; more; {
		piece, err := c.agent.ask(request{Read: &next})
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		if next.Offset == 0 {
			info = piece.Info
		}
		if _, err := io.MultiWriter(to, hash).Write(piece.Data); err != nil {
			return err
		}
		next.Offset += int64(len(piece.Data))
		more = len(piece.Data) > 0 && next.Offset < info.Size
	}
	if hex.EncodeToString(hash.Sum(nil)) != info.Hash {
		return fmt.Errorf("salt://%s changed while it was fetched", next.Path)
	}
	return nil
}

// readPiece is the caller's side of fetch.
func readPiece(ctx context.Context, files fileserver.Source, at fileRef) (r reply, err error) {
	if at.Offset == 0 {
		if r.Info, err = fileserver.Stat(ctx, files, at.Env, at.Path); err != nil {
			return r, err
		}
	}
	file, err := fileserver.Open(ctx, files, at.Env, at.Path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	if _, err = file.Seek(at.Offset, io.SeekStart); err == nil {
		r.Data, err = io.ReadAll(io.LimitReader(file, pieceSize))
	}
	return r, err
}
