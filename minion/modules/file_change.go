package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func fileChangeFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("file.mkdir", "Make a folder and those above it.", fileMkdir, fn.Repeatable),
		fn.New("file.makedirs", "Make the folders above a path.", fileMakedirs, fn.Repeatable),
		fn.New("file.rmdir", "Remove an empty folder. Returns False if it is not empty.", fileRmdir),
		fn.New("file.copy", "Copy a file, or with recurse a folder.", fileCopy, fn.Repeatable),
		fn.New("file.move", "Move a file or folder, also into a folder or to another file system.", fileMove),
		fn.New("file.rename", "Rename a file or folder.", fileRename),
		fn.New("file.symlink", "Make a symbolic link.", fileSymlink, fn.Repeatable),
		fn.New("file.link", "Make a hard link.", fileLink),
		fn.New("file.chown", "Set a file's owner and group.", fileChown(true), fn.Repeatable),
		fn.New("file.lchown", "Set the owner and group of a link itself.", fileChown(false), fn.Repeatable),
		fn.New("file.chgrp", "Set a file's group.", fileChgrp, fn.Repeatable),
		fn.New("file.set_mode", "Set a file's mode.", fileSetMode, fn.Repeatable),
		fn.New("file.truncate", "Cut or extend a file to a length.", fileTruncate, fn.Repeatable),
	}
}

type fileFolderArgs struct {
	User  string        `arg:"user" doc:"Owner of the folders that are made."`
	Group string        `arg:"group" doc:"Their group."`
	Mode  safefile.Mode `arg:"mode" doc:"Their octal mode."`
}

func (a fileFolderArgs) make(dir string) error {
	attrs, err := safefile.Owner(a.User, a.Group)
	if err != nil {
		return err
	}
	attrs.Mode = a.Mode
	return safefile.MkdirAll(safefile.Host, dir, attrs)
}

func fileMkdir(_ context.Context, _ *runtime.Env, a struct {
	Path FilePath `arg:"dir_path,required" doc:"The folder."`
	fileFolderArgs
}) (bool, error) {
	return true, a.make(string(a.Path))
}

func fileMakedirs(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	fileFolderArgs
}) (any, error) {
	return nil, a.make(filepath.Dir(string(a.Path)))
}

type filePairArgs struct {
	Src AbsPath `arg:"src,required" doc:"Where it is."`
	Dst AbsPath `arg:"dst,required" doc:"Where it is to be."`
}

// copyRecurse is a bool for which a path means false. As a check_cmd that makes a backup, "salt-call file.copy SRC DST"
// is given the new file as a third argument.
type copyRecurse bool

// SetArg takes a bool or an absolute path.
func (r *copyRecurse) SetArg(e value.Entry) error {
	if path, _ := value.String(e.Value); filepath.IsAbs(path) {
		return nil
	}
	recurse, err := fn.Convert[bool](e.Value)
	*r = copyRecurse(recurse)
	return err
}

func fileCopy(_ context.Context, _ *runtime.Env, a struct {
	filePairArgs
	Recurse        copyRecurse `arg:"recurse" doc:"Copy a folder's entries into dst."`
	RemoveExisting bool        `arg:"remove_existing" doc:"With recurse, leave nothing else in dst."`
}) (bool, error) {
	src, dst := string(a.Src), string(a.Dst)
	info, err := os.Stat(src)
	if err != nil {
		return false, err
	}
	if !info.IsDir() {
		if dst, err = safefile.Resolve(dst); err != nil {
			return false, err
		}
		return true, safefile.CopyFile(safefile.Host, src, safefile.Host, dst, copiedAttrs(info))
	}
	if !a.Recurse {
		return false, fmt.Errorf("%s is a folder; recurse=True copies it", src)
	}
	if err := safefile.CheckApart(src, dst); err != nil {
		return false, err
	}
	if a.RemoveExisting {
		return true, safefile.Swap(dst, func(temporary string) error { return safefile.CopyTree(src, temporary, copiedAttrs) })
	}
	return true, safefile.CopyTree(src, dst, copiedAttrs)
}

// copiedAttrs keeps the mode, and the owner too if the minion can give files away.
func copiedAttrs(info fs.FileInfo) safefile.Attrs {
	if os.Geteuid() == 0 {
		return safefile.Of(info)
	}
	return safefile.Attrs{Mode: safefile.Bits(uint32(info.Mode().Perm()))}
}

func fileMove(_ context.Context, _ *runtime.Env, a struct {
	filePairArgs
	RenameOnly bool `arg:"disallow_copy_and_unlink" doc:"Fail rather than copy to another file system."`
}) (*value.Dict, error) {
	src, dst, move := string(a.Src), string(a.Dst), safefile.Move
	info, err := os.Stat(dst)
	if a.RenameOnly {
		move = os.Rename
	} else if err == nil && info.IsDir() {
		dst = filepath.Join(dst, filepath.Base(src))
	}
	return value.NewDict("result", true, "comment", fmt.Sprintf("'%s' moved to '%s'", a.Src, a.Dst)), move(src, dst)
}

func fileRename(_ context.Context, _ *runtime.Env, a filePairArgs) (bool, error) {
	return true, os.Rename(string(a.Src), string(a.Dst))
}

type fileLinkArgs struct {
	Src  FilePath `arg:"src,required" doc:"What the link leads to."`
	Path AbsPath  `arg:"path,required" doc:"The link."`
}

func fileSymlink(_ context.Context, _ *runtime.Env, a struct {
	fileLinkArgs
	Force  bool `arg:"force" doc:"Replace another link."`
	Atomic bool `arg:"atomic" doc:"Another name for force: a link is always replaced atomically."`
}) (bool, error) {
	target, err := os.Readlink(string(a.Path))
	if err == nil && target == string(a.Src) {
		return true, nil
	} else if err == nil && (a.Force || a.Atomic) {
		return true, safefile.Symlink(safefile.Host, string(a.Src), string(a.Path), safefile.Attrs{})
	}
	return true, os.Symlink(string(a.Src), string(a.Path))
}

func fileLink(_ context.Context, _ *runtime.Env, a fileLinkArgs) (bool, error) {
	return true, os.Link(string(a.Src), string(a.Path))
}

type fileChownArgs struct {
	filePathArgs
	User  string `arg:"user" doc:"Owner, by name or number."`
	Group string `arg:"group" doc:"Group, by name or number."`
}

func fileChown(follow bool) func(context.Context, *runtime.Env, fileChownArgs) (any, error) {
	return func(_ context.Context, _ *runtime.Env, a fileChownArgs) (any, error) {
		attrs, err := safefile.Owner(a.User, a.Group)
		if err != nil {
			return nil, err
		}
		if follow {
			return nil, setThroughLink(a.Path, attrs)
		}
		return nil, safefile.Set(safefile.Host, string(a.Path), attrs)
	}
}

func setThroughLink(path FilePath, attrs safefile.Attrs) error {
	resolved, err := safefile.Resolve(string(path))
	if err != nil {
		return err
	}
	return safefile.Set(safefile.Host, resolved, attrs)
}

func fileChgrp(ctx context.Context, env *runtime.Env, a struct {
	filePathArgs
	Group string `arg:"group,required" doc:"Group, by name or number."`
}) (any, error) {
	return fileChown(true)(ctx, env, fileChownArgs{filePathArgs: a.filePathArgs, Group: a.Group})
}

func fileSetMode(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Mode safefile.Mode `arg:"mode,required" doc:"Octal mode."`
}) (string, error) {
	if !a.Mode.Given() {
		return "", errors.New("mode is empty")
	}
	return a.Mode.String(), setThroughLink(a.Path, safefile.Attrs{Mode: a.Mode})
}

func fileTruncate(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Length int64 `arg:"length,required" doc:"Length in bytes."`
}) (any, error) {
	return nil, os.Truncate(string(a.Path), a.Length)
}
