package modules

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

func pushFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("cp.push", "Send a file to a master that has file_recv. Returns False if there is no such file.", cpPush),
		fn.New("cp.push_dir", "Send the files below a folder to a master that has file_recv. Returns False if there are none.", cpPushDir, fn.Repeatable),
	}
}

// PushMethod has a master store a part of a file for the minion that asks.
const PushMethod wire.Method[PushedPart, wire.Nothing] = "file.push"

// PushedPart is a piece of a file that cp.push sends.
type PushedPart struct {
	// Path is relative to the minion's folder on the master.
	Path string
	// Size is that of the whole file when the push began.
	Size, Offset int64
	Data         []byte
	// SHA256 is that of the whole file. Only the last part can have it.
	SHA256 []byte
}

const pushedPartSize = 512 << 10

type pushArgs struct {
	Path         AbsPath `arg:"path,required" doc:"The file."`
	KeepSymlinks bool    `arg:"keep_symlinks" doc:"Store it under this path, and not under the one that links lead to."`
	UploadPath   string  `arg:"upload_path" doc:"Store it under this path instead."`
	RemoveSource bool    `arg:"remove_source" doc:"Remove the file once the master has it."`
}

func cpPush(ctx context.Context, env *runtime.Env, a pushArgs) (bool, error) {
	path := string(a.Path)
	found, err := isPushable(path)
	if !found {
		return false, err
	}
	if !a.KeepSymlinks {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return false, err
		}
	}
	err = pushFile(ctx, env, path, cmp.Or(a.UploadPath, path))
	if err == nil && a.RemoveSource {
		err = os.Remove(path)
	}
	return err == nil, err
}

type pushDirArgs struct {
	Path       AbsPath `arg:"path,required" doc:"The folder."`
	Glob       string  `arg:"glob" doc:"Send only the files whose names match."`
	UploadPath string  `arg:"upload_path" doc:"Store the folder under this path instead."`
}

func cpPushDir(ctx context.Context, env *runtime.Env, a pushDirArgs) (sentAny bool, err error) {
	top, err := filepath.EvalSymlinks(string(a.Path))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path != top && !glob.Match(cmp.Or(a.Glob, "*"), entry.Name()) {
			return err
		}
		one := pushArgs{Path: AbsPath(path)}
		if a.UploadPath != "" {
			one.UploadPath = filepath.Join(a.UploadPath, strings.TrimPrefix(path, top))
		}
		sent, err := cpPush(ctx, env, one)
		sentAny = sentAny || sent
		return err
	})
	return sentAny && err == nil, err
}

// isPushable reports whether a path leads to a regular file. Reading a pipe or a device might never end.
func isPushable(path string) (bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.Mode().IsRegular(), err
}

func pushFile(ctx context.Context, env *runtime.Env, path, storedAs string) error {
	if env.Master == nil {
		return errors.New("there is no master to send the file to")
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	part := PushedPart{Path: strings.TrimLeft(filepath.ToSlash(storedAs[len(filepath.VolumeName(storedAs)):]), "/"), Size: info.Size()}
	for sum := sha256.New(); part.SHA256 == nil; part.Offset += int64(len(part.Data)) {
		if part.Data, err = io.ReadAll(io.TeeReader(io.LimitReader(file, pushedPartSize), sum)); err != nil {
			return err
		}
		if len(part.Data) < pushedPartSize {
			part.SHA256 = sum.Sum(nil)
		}
		if _, err := runtime.AskMaster(ctx, env.Master, PushMethod, part); err != nil {
			return fmt.Errorf("sending %s: %w", path, err)
		}
	}
	return nil
}
