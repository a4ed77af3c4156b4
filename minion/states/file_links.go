package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

type fileSymlinkArgs struct {
	fileNameArg
	Target     string `arg:"target,required" doc:"Where the link leads."`
	Force      bool   `arg:"force" doc:"Replace a file or folder of that name."`
	Backupname string `arg:"backupname" doc:"Where to move such a file or folder."`
	Makedirs   bool   `arg:"makedirs" doc:"Make missing folders above it."`
	fileOwnerArgs
	Mode    safefile.Mode `arg:"mode" doc:"Octal mode of the folders that are made."`
	Inherit bool          `arg:"inherit_user_and_group" doc:"Give it the owner of its folder, unless one is named."`
	_       fn.Ignores    `arg:"atomic,disallow_copy_and_unlink"`
}

func fileSymlink(_ context.Context, env *Env, a fileSymlinkArgs) (Plan, error) {
	path := a.path()
	attrs, err := a.loginAttrs(env, a.Mode)
	if err != nil {
		return Plan{}, err
	}
	owner := attrs
	if parent, err := os.Stat(filepath.Dir(path)); err == nil && a.Inherit {
		if a.Group == "" {
			owner.Group = safefile.ID{}
		}
		owner = owner.Or(safefile.Of(parent))
	}
	old, err := inspectPath(safefile.Host, path)
	if err != nil {
		return Plan{}, err
	}
	if target, err := os.Readlink(path); err == nil && strings.TrimRight(target, "/") == strings.TrimRight(a.Target, "/") {
		if owner.Unmet(old) == (safefile.Attrs{}) {
			return Unchanged("The link " + path + " leads to " + a.Target + "."), nil
		}
		owner = owner.Or(safefile.Of(old))
		changes := value.NewDict("ownership", safefile.Users.Name(owner.User)+":"+safefile.Groups.Name(owner.Group))
		return Change("The owner of the link "+path, "set", changes, func(context.Context) error {
			return safefile.Set(safefile.Host, path, owner)
		}), nil
	}
	inTheWay := old != nil && !isSymlink(old)
	if inTheWay && !a.Force && a.Backupname == "" {
		return Plan{}, fmt.Errorf("%s is there and is not a link; force or backupname replaces it", path)
	}
	if inTheWay && a.Backupname == "" {
		target := a.Target
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		if safefile.Below(canonicalFolder(target), canonicalFolder(path)) {
			return Plan{}, fmt.Errorf("replacing %s would remove the link's own target", path)
		}
	}
	return Change("The link "+path, "pointed at "+a.Target, value.NewDict("new", path), func(context.Context) error {
		err := ensureParent(path, a.Makedirs, attrs)
		if err == nil && inTheWay && (old.IsDir() || a.Backupname != "") {
			err = backUpOrRemove(path, a.Backupname, a.Force)
		}
		if err != nil {
			return err
		}
		return safefile.Symlink(safefile.Host, a.Target, path, owner)
	}), nil
}

type fileRenameArgs struct {
	fileNameArg
	Source   modules.AbsPath `arg:"source,required" doc:"Path on this machine."`
	Force    bool            `arg:"force" doc:"Replace what has the name."`
	Makedirs bool            `arg:"makedirs" doc:"Make missing folders above it."`
}

func fileRename(_ context.Context, _ *Env, a fileRenameArgs) (Plan, error) {
	path, source := a.path(), string(a.Source)
	original, err := inspectPath(safefile.Host, source)
	if original == nil {
		return Unchanged(source + " is not there to be moved."), err
	}
	old, err := inspectPath(safefile.Host, path)
	if err != nil || old != nil && !a.Force {
		return Unchanged(path + " is already there, and force is not set."), err
	}
	if err := safefile.CheckApart(source, path); err != nil && !isSymlink(old) {
		return Plan{}, err
	}
	return Change(source, "moved to "+path, value.NewDict(path, source), func(context.Context) error {
		if err := ensureParent(path, a.Makedirs, safefile.Attrs{}); err != nil {
			return err
		}
		if old != nil && (old.IsDir() || original.IsDir()) {
			return moveOver(source, path)
		}
		return safefile.Move(source, path)
	}), nil
}

// moveOver moves something to a path that a rename cannot replace.
func moveOver(source, path string) (moveErr error) {
	err := safefile.Swap(path, func(temporary string) error {
		moveErr = safefile.Move(source, temporary)
		if _, err := os.Lstat(temporary); err != nil {
			return cmp.Or(moveErr, err)
		}
		return nil // even if the source was only partly removed, for this is now the one whole copy
	})
	return cmp.Or(err, moveErr)
}

type fileCopyArgs struct {
	fileRenameArgs
	Preserve bool `arg:"preserve" doc:"Keep the source's owner and mode, whatever else is asked for."`
	fileOwnerArgs
	Mode    safefile.Mode `arg:"mode" doc:"Octal mode. The default is the source's."`
	DirMode safefile.Mode `arg:"dir_mode" doc:"Octal mode of folders that are made."`
	Subdir  bool          `arg:"subdir" doc:"If name is a folder, copy the file into it."`
}

func fileCopy(_ context.Context, env *Env, a fileCopyArgs) (Plan, error) {
	path, source := a.path(), string(a.Source)
	asked, err := a.loginAttrs(env, a.Mode)
	if err != nil {
		return Plan{}, err
	}
	original, sourceErr := os.Stat(source)
	if into, err := os.Stat(path); err == nil && into.IsDir() && a.Subdir && (sourceErr != nil || !original.IsDir()) {
		path = filepath.Join(path, filepath.Base(source))
	}
	old, err := inspectPath(safefile.Host, path)
	switch {
	case err != nil || old != nil && !a.Force:
		return Unchanged(path + " is already there, and force is not set."), err
	case safefile.Missing(sourceErr):
		return awaitPath(env, source)
	case sourceErr != nil:
		return Plan{}, sourceErr
	}
	attrs := func(info fs.FileInfo) safefile.Attrs {
		if a.Preserve {
			return safefile.Of(info)
		}
		attrs := asked
		if info.IsDir() {
			attrs.Mode = a.Mode.Searchable()
		}
		// A setuid bit must not pass to another owner.
		return attrs.Or(safefile.Attrs{Mode: safefile.Bits(uint32(info.Mode().Perm()))})
	}
	if old != nil && isCopyOf(source, original, path, attrs) {
		return Unchanged(path + " is the same as " + source + "."), nil
	}
	if err := safefile.CheckApart(source, path); err != nil && !isSymlink(old) {
		return Plan{}, err
	}
	changes := value.NewDict(path, source)
	if !a.Preserve {
		made := safefile.Attrs{User: safefile.Number(os.Geteuid()), Group: safefile.Number(os.Getegid()), Mode: safefile.Of(original).Mode}
		if asked.User.Given() && asked.User != made.User {
			changes.Set("user", a.user())
		}
		if asked.Group.Given() && asked.Group != made.Group {
			changes.Set("group", cmp.Or(a.Group, safefile.Groups.Name(asked.Group)))
		}
		if mode := attrs(original).Mode; a.Mode.Given() && mode != made.Mode {
			changes.Set("mode", mode.String())
		}
	}
	return Change(source, "copied to "+path, changes, func(context.Context) error {
		if err := ensureParent(path, a.Makedirs, safefile.Attrs{Mode: a.DirMode, User: asked.User, Group: asked.Group}); err != nil {
			return err
		}
		write := func(to string) error {
			if original.IsDir() {
				return safefile.CopyTree(source, to, attrs)
			}
			return safefile.CopyFile(safefile.Host, source, safefile.Host, to, attrs(original))
		}
		if original.IsDir() || old != nil && old.IsDir() {
			return safefile.Swap(path, write)
		}
		return write(path)
	}), nil
}

// isCopyOf reports whether copying a file, link or folder again would change nothing.
func isCopyOf(source string, original fs.FileInfo, path string, attrs func(fs.FileInfo) safefile.Attrs) bool {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() != original.Mode().Type() || attrs(original).Unmet(info) != (safefile.Attrs{}) {
		return false
	}
	switch info.Mode().Type() {
	case fs.ModeSymlink:
		want, _ := os.Readlink(source)
		got, _ := os.Readlink(path)
		return want == got
	case fs.ModeDir:
		want, errA := os.ReadDir(source)
		got, errB := os.ReadDir(path)
		for _, entry := range want {
			inner, err := entry.Info()
			if err != nil || !isCopyOf(filepath.Join(source, entry.Name()), inner, filepath.Join(path, entry.Name()), attrs) {
				return false
			}
		}
		return errors.Join(errA, errB) == nil && len(want) == len(got)
	}
	same, err := holdsContent(safefile.Host, path, info, &modules.Fetched{Path: source})
	return same && err == nil
}
