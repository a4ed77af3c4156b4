package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func fileQueryFunctions() []*runtime.Func {
	return []*runtime.Func{
		fileIs("file.file_exists", "Tell whether a path leads to a regular file.", os.Stat, 0),
		fileIs("file.directory_exists", "Tell whether a path leads to a folder.", os.Stat, fs.ModeDir),
		fileIs("file.is_link", "Tell whether a path is a symbolic link.", os.Lstat, fs.ModeSymlink),
		fileIs("file.is_fifo", "Tell whether a path leads to a named pipe.", os.Stat, fs.ModeNamedPipe),
		fileIs("file.is_blkdev", "Tell whether a path leads to a block device.", os.Stat, fs.ModeDevice),
		fileIs("file.is_chrdev", "Tell whether a path leads to a character device.", os.Stat, fs.ModeDevice|fs.ModeCharDevice),
		fileAttr("file.get_mode", "Return a file's octal mode.", func(a safefile.Attrs) any { return a.Mode.String() }),
		fileAttr("file.get_user", "Return a file's owner.", func(a safefile.Attrs) any { return safefile.Users.Name(a.User) }),
		fileAttr("file.get_group", "Return a file's group.", func(a safefile.Attrs) any { return safefile.Groups.Name(a.Group) }),
		fileAttr("file.get_uid", "Return the number of a file's owner.", func(a safefile.Attrs) any { return a.User.Int() }),
		fileAttr("file.get_gid", "Return the number of a file's group.", func(a safefile.Attrs) any { return a.Group.Int() }),
		fn.New("file.user_to_uid", "Return a user's number, or ''.", func(_ context.Context, _ *runtime.Env, a struct {
			Name string `arg:"user,required" doc:"The user."`
		}) (any, error) {
			return accountNumber(safefile.Users, a.Name), nil
		}, fn.ReadOnly),
		fn.New("file.group_to_gid", "Return a group's number, or ''.", func(_ context.Context, _ *runtime.Env, a struct {
			Name string `arg:"group,required" doc:"The group."`
		}) (any, error) {
			return accountNumber(safefile.Groups, a.Name), nil
		}, fn.ReadOnly),
		fn.New("file.uid_to_user", "Return a user's name.", func(_ context.Context, _ *runtime.Env, a struct {
			ID int `arg:"uid,required" doc:"The user's number."`
		}) (string, error) {
			return safefile.Users.Name(safefile.Number(a.ID)), nil
		}, fn.ReadOnly),
		fn.New("file.gid_to_group", "Return a group's name.", func(_ context.Context, _ *runtime.Env, a struct {
			ID int `arg:"gid,required" doc:"The group's number."`
		}) (string, error) {
			return safefile.Groups.Name(safefile.Number(a.ID)), nil
		}, fn.ReadOnly),
		fn.New("file.stats", "Return a file's type, size, times, mode and owner.", fileStats, fn.ReadOnly),
		fn.New("file.access", "Tell whether a file exists, or may be read, written or run.", fileAccess, fn.ReadOnly),
		fn.New("file.get_hash", "Return a file's hash.", fileGetHash, fn.ReadOnly),
		fn.New("file.get_sum", "Return a file's hash.", fileGetHash, fn.ReadOnly),
		fn.New("file.check_hash", "Tell whether a file has a hash.", fileCheckHash, fn.ReadOnly),
		fn.New("file.readlink", "Return where a symbolic link leads.", fileReadlink, fn.ReadOnly),
		fn.New("file.readdir", "Return the names in a folder, with . and .. first.", fileReaddir, fn.ReadOnly),
		fn.New("file.path_exists_glob", "Tell whether a glob matches any path.", filePathExistsGlob, fn.ReadOnly),
		fn.New("file.diskusage", "Return the bytes in a file or folder.", fileDiskusage, fn.ReadOnly),
		fn.New("file.find", "Return the files below a folder that meet conditions.", fileFind, fn.ReadOnly),
		fn.New("file.grep", "Run grep on a file, and return what cmd.run_all would.", fileGrep, fn.ReadOnly),
		fn.New("file.join", "Join the parts of a path.", fileJoin, fn.ReadOnly),
		pathText("file.basename", "Return the last part of a path.", func(path string) string {
			_, base := filepath.Split(path)
			return base
		}),
		pathText("file.dirname", "Return a path without its last part.", func(path string) string {
			volume := filepath.VolumeName(path)
			dir, _ := filepath.Split(path[len(volume):])
			return volume + cmp.Or(strings.TrimRightFunc(dir, func(r rune) bool { return r == '/' || r == filepath.Separator }), dir)
		}),
		pathText("file.normpath", "Return a path without needless slashes and dots.", filepath.Clean),
	}
}

func fileIs(name, doc string, stat func(string) (fs.FileInfo, error), kind fs.FileMode) *runtime.Func {
	return fn.New(name, doc, func(_ context.Context, _ *runtime.Env, a filePathArgs) (bool, error) {
		info, err := stat(string(a.Path))
		return err == nil && info.Mode().Type() == kind, nil
	}, fn.ReadOnly)
}

type fileFollowArg struct {
	Follow bool `arg:"follow_symlinks" default:"True" doc:"False describes a link itself."`
}

func (a fileFollowArg) stat(path FilePath) (fs.FileInfo, error) {
	if info, err := os.Stat(string(path)); a.Follow && err == nil {
		return info, nil
	}
	return os.Lstat(string(path))
}

func fileAttr(name, doc string, part func(safefile.Attrs) any) *runtime.Func {
	return fn.New(name, doc, func(_ context.Context, _ *runtime.Env, a struct {
		filePathArgs
		fileFollowArg
	}) (any, error) {
		info, err := a.stat(a.Path)
		if err != nil {
			return nil, err
		}
		return part(safefile.Of(info)), nil
	}, fn.ReadOnly)
}

func accountNumber(accounts *safefile.Accounts, name string) any {
	if id, _ := accounts.ID(name); id.Given() {
		return id.Int()
	}
	return ""
}

func pathText(name, doc string, f func(string) string) *runtime.Func {
	return fn.New(name, doc, func(_ context.Context, _ *runtime.Env, a struct {
		Path fn.Text `arg:"path,required" doc:"A path, which need not exist."`
	}) (any, error) {
		return value.Marked(f(a.Path.String()), value.Marks(a.Path.V)&^value.Quoted), nil
	}, fn.ReadOnly)
}

func fileJoin(_ context.Context, _ *runtime.Env, a struct {
	Parts []any `arg:"*" doc:"The parts. An absolute one drops those before it."`
}) (any, error) {
	var path any = ""
	for _, part := range a.Parts {
		switch sofar := value.Str(path); {
		case strings.HasPrefix(value.Str(part), "/") || filepath.IsAbs(value.Str(part)):
			path = part
		case sofar == "" || os.IsPathSeparator(sofar[len(sofar)-1]):
			path = value.Concat(path, part)
		default:
			path = value.Concat(path, string(filepath.Separator), part)
		}
	}
	return path, nil
}

// fileKind returns the name of a file's type in file.stats, and its letter in file.find.
func fileKind(info fs.FileInfo) (name, letter string) {
	switch info.Mode().Type() {
	case fs.ModeDir:
		return "dir", "d"
	case fs.ModeSymlink:
		return "link", "l"
	case fs.ModeNamedPipe:
		return "pipe", "p"
	case fs.ModeSocket:
		return "socket", "s"
	case fs.ModeDevice:
		return "block", "b"
	case fs.ModeDevice | fs.ModeCharDevice:
		return "char", "c"
	}
	return "file", "f"
}

func fileStats(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	HashType string `arg:"hash_type" doc:"Add a hash of this kind as sum."`
	fileFollowArg
}) (*value.Dict, error) {
	info, err := a.stat(a.Path)
	if err != nil {
		return nil, err
	}
	attrs := safefile.Of(info)
	atime, ctime := FileTimes(info)
	seconds := func(micro int64) float64 { return float64(micro) / 1e6 }
	stats := value.NewDict(
		"inode", safefile.Inode(info), "uid", attrs.User.Int(), "gid", attrs.Group.Int(),
		"group", safefile.Groups.Name(attrs.Group), "user", safefile.Users.Name(attrs.User),
		"atime", seconds(atime.UnixMicro()), "mtime", seconds(info.ModTime().UnixMicro()), "ctime", seconds(ctime.UnixMicro()),
		"size", info.Size(), "mode", attrs.Mode.String(),
	)
	if a.HashType != "" {
		d, err := (&Fetched{Path: string(a.Path)}).Digest(a.HashType)
		if err != nil {
			return nil, err
		}
		stats.Set("sum", d.Sum)
	}
	kind, _ := fileKind(info)
	stats.Set("type", kind)
	target, _ := filepath.EvalSymlinks(string(a.Path))
	stats.Set("target", cmp.Or(target, string(a.Path)))
	return stats, nil
}

func fileAccess(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Mode string `arg:"mode,required" doc:"f, r, w or x."`
}) (bool, error) {
	bits, ok := map[string]uint32{"f": 0, "x": 1, "w": 2, "r": 4}[a.Mode]
	if !ok {
		return false, fmt.Errorf("mode is %q, want f, r, w or x", a.Mode)
	}
	return accessible(string(a.Path), bits), nil
}

func fileGetHash(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Form string     `arg:"form" default:"sha256" doc:"md5, sha1, sha224, sha256, sha384 or sha512."`
	_    fn.Ignores `arg:"chunk_size"`
}) (string, error) {
	d, err := (&Fetched{Path: cmp.Or(string(a.Path), ".")}).Digest(a.Form)
	return d.Sum, err
}

func fileCheckHash(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Hash string `arg:"file_hash,required" doc:"A digest, or sha256=digest."`
}) (bool, error) {
	want, ok := parseDigest(a.Hash)
	if !ok {
		return false, errors.New("file_hash is not a digest")
	}
	got, err := (&Fetched{Path: cmp.Or(string(a.Path), ".")}).Digest(want.Kind)
	return got == want, err
}

func fileReadlink(_ context.Context, _ *runtime.Env, a struct {
	filePathArgs
	Canonicalize bool `arg:"canonicalize" doc:"Follow every link to its end."`
}) (string, error) {
	target, err := os.Readlink(string(a.Path))
	if err != nil || !a.Canonicalize {
		return target, err
	}
	return safefile.Resolve(string(a.Path))
}

func fileReaddir(_ context.Context, _ *runtime.Env, a filePathArgs) ([]string, error) {
	entries, err := os.ReadDir(string(a.Path))
	names := []string{".", ".."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func filePathExistsGlob(_ context.Context, _ *runtime.Env, a filePathArgs) (bool, error) {
	paths, err := filepath.Glob(string(a.Path))
	return len(paths) > 0, err
}

func fileDiskusage(_ context.Context, _ *runtime.Env, a filePathArgs) (int64, error) {
	info, err := os.Stat(string(a.Path))
	if err != nil {
		return 0, err
	} else if !info.IsDir() {
		return info.Size(), nil
	}
	var total int64
	seen := map[uint64]bool{}
	err = safefile.Walk(safefile.Host, string(a.Path), func(_ string, info fs.FileInfo) error {
		if inode := safefile.Inode(info); info.Mode().IsRegular() && (inode == 0 || !seen[inode]) {
			seen[inode], total = true, total+info.Size()
		}
		return nil
	})
	return total, err
}

func fileGrep(ctx context.Context, env *runtime.Env, a struct {
	filePathArgs
	Pattern string `arg:"pattern,required" doc:"Pattern, in grep's syntax."`
	Options []any  `arg:"*" doc:"Options of grep, such as -i."`
}) (*value.Dict, error) {
	argv := []string{"grep"}
	for _, option := range a.Options {
		if value.Marks(option)&value.Event != 0 {
			return nil, errors.New("event text cannot be an option of grep")
		}
		argv = append(argv, strings.Fields(value.Str(option))...)
	}
	paths, _ := filepath.Glob(string(a.Path))
	if len(paths) == 0 {
		paths = []string{string(a.Path)}
	}
	out, err := env.Exec(ctx, runtime.Process{Argv: slices.Concat(argv, []string{"-e", a.Pattern, "--"}, paths)})
	return value.NewDict("pid", out.PID, "retcode", out.Code, "stdout", chompLine(out.Stdout), "stderr", chompLine(out.Stderr)), err
}
