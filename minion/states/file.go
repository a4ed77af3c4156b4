package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

func wholeFileStates() []*Func {
	return []*Func{
		New("file.managed", "Give a file its content, mode and owner.", fileManaged, fn.Repeatable),
		New("file.serialize", "Write data to a file as YAML or JSON.", fileSerialize, fn.Repeatable),
		New("file.decode", "Write a file whose content is given in base64.", fileDecode, fn.Repeatable),
		New("file.patch", "Apply a patch to a file or a folder, with the program patch.", filePatch),
		New("file.directory", "Make a folder, and give it and what is in it a mode and owner.", fileDirectory, fn.Repeatable),
		New("file.recurse", "Copy a folder of the state tree.", fileRecurse, fn.Repeatable),
		New("file.absent", "Remove a file, a link or a whole folder.", fileAbsent, fn.Repeatable),
		New("file.pruned", "Remove a folder if it is empty, or the empty folders of a tree.", filePruned, fn.Repeatable),
		New("file.tidied", "Remove what is old or large from a folder.", fileTidied, fn.Repeatable),
		New("file.symlink", "Make a symbolic link.", fileSymlink, fn.Repeatable),
		New("file.copy", "Copy a file or folder of this machine.", fileCopy, fn.Repeatable),
		New("file.rename", "Move a file or folder.", fileRename, fn.Repeatable),
		New("file.touch", "Make an empty file, or set a file's times.", fileTouch, fn.Repeatable),
		New("file.accumulated", "Give text to the file.managed or file.blockreplace that requires this state.", fileAccumulated, fn.ReadOnly),
		New("file.exists", "Fail unless a path exists.", filePresence(true), fn.ReadOnly),
		New("file.missing", "Fail if a path exists.", filePresence(false), fn.ReadOnly),
	}
}

type fileNameArg struct {
	Name modules.AbsPath `arg:"name,required" doc:"Absolute path."`
}

func (a fileNameArg) path() string { return string(a.Name) }

type fileOwnerArgs struct {
	User  string     `arg:"user" doc:"Owner, by name or number."`
	Group string     `arg:"group" doc:"Group, by name or number."`
	Owner string     `arg:"owner,keyword" doc:"The same as user."`
	_     fn.Ignores `arg:"win_owner,win_perms,win_deny_perms,win_inheritance,win_perms_reset"`
}

func (o fileOwnerArgs) user() string { return cmp.Or(o.User, o.Owner) }

// attrs looks the owner up. In a dry run one that does not exist is taken to be made by an earlier state.
func (o fileOwnerArgs) attrs(env *Env, mode safefile.Mode) (safefile.Attrs, error) {
	attrs, err := safefile.Owner(o.user(), o.Group)
	attrs.Mode = mode
	if env.Test && errors.Is(err, safefile.ErrNoAccount) {
		future := safefile.Number(math.MaxInt32 - 1)
		if o.user() != "" && !attrs.User.Given() {
			attrs.User = future
		}
		if o.Group != "" && !attrs.Group.Given() {
			attrs.Group = future
		}
		return attrs, nil
	}
	return attrs, err
}

// loginAttrs is attrs for links and copies, whose group is by default that of their user, as in Salt.
func (o fileOwnerArgs) loginAttrs(env *Env, mode safefile.Mode) (safefile.Attrs, error) {
	attrs, err := o.attrs(env, mode)
	if attrs.User.Given() && !attrs.Group.Given() {
		attrs.Group = safefile.Users.LoginGroup(attrs.User)
	}
	return attrs, err
}

// describe returns attributes as changes.
func (o fileOwnerArgs) describe(attrs safefile.Attrs) *value.Dict {
	changes := value.NewDict()
	if attrs.User.Given() {
		changes.Set("user", o.user())
	}
	if attrs.Group.Given() {
		changes.Set("group", o.Group)
	}
	if attrs.Mode.Given() {
		changes.Set("mode", attrs.Mode.String())
	}
	return changes
}

// inspectPath returns what has a name, or nil. It does not follow a link.
func inspectPath(tree safefile.Tree, name string) (fs.FileInfo, error) {
	if tree == nil {
		return nil, nil
	}
	info, err := tree.Lstat(name)
	if safefile.Missing(err) {
		return nil, nil
	}
	return info, err
}

func isSymlink(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeSymlink != 0 }

// ensureParent belongs in Apply: in a dry run an earlier state may not yet have made the folder.
func ensureParent(path string, makedirs bool, attrs safefile.Attrs) error {
	dir := filepath.Dir(path)
	if makedirs {
		return safefile.MkdirAll(safefile.Host, dir, attrs)
	}
	if _, err := os.Stat(dir); safefile.Missing(err) {
		return fmt.Errorf("the folder %s does not exist; makedirs: True makes it", dir)
	}
	return nil
}

// awaitPath is the outcome for a path that must exist and does not. An earlier state may make it, so a dry run goes on.
func awaitPath(env *Env, path string) (Plan, error) {
	missing := fmt.Errorf("%s does not exist", path)
	if !env.Test {
		return Plan{}, missing
	}
	return Plan{
		Report: Report{Comment: path + " does not exist. Unless an earlier state makes it, this one will fail."},
		Apply:  func(context.Context) (Report, error) { return Report{}, missing },
	}, nil
}

func fileAbsent(_ context.Context, _ *Env, a fileNameArg) (Plan, error) {
	if err := safefile.CheckRemovable(a.path()); err != nil {
		return Plan{}, err
	}
	if info, err := inspectPath(safefile.Host, a.path()); info == nil {
		return Unchanged(a.path() + " is not there."), err
	}
	return Change(a.path(), "removed", value.NewDict("removed", a.path()), func(context.Context) error {
		return safefile.RemoveAll(a.path())
	}), nil
}

type filePresenceArgs struct {
	Name modules.FilePath `arg:"name,required" doc:"The path."`
}

func filePresence(wanted bool) func(context.Context, *Env, filePresenceArgs) (Plan, error) {
	return func(_ context.Context, _ *Env, a filePresenceArgs) (Plan, error) {
		_, err := os.Stat(string(a.Name))
		if safefile.Missing(err) {
			return Plan{Report: Report{Comment: string(a.Name) + " does not exist.", Failed: wanted}}, nil
		}
		return Plan{Report: Report{Comment: string(a.Name) + " exists.", Failed: !wanted}}, err
	}
}

func fileTouch(_ context.Context, _ *Env, a struct {
	modules.TouchArgs
	Makedirs bool `arg:"makedirs" doc:"Make missing folders above it."`
}) (Plan, error) {
	path, key := string(a.Name), "new"
	if info, err := os.Stat(path); err == nil {
		key = "touched"
		atime, _ := modules.FileTimes(info)
		if (a.Atime != nil || a.Mtime != nil) && (a.Atime == nil || *a.Atime == atime.Unix()) &&
			(a.Mtime == nil || *a.Mtime == info.ModTime().Unix()) {
			return Unchanged(path + " has these times."), nil
		}
	}
	return Change(path, "touched", value.NewDict(key, path), func(context.Context) error {
		if err := ensureParent(path, a.Makedirs, safefile.Attrs{}); err != nil {
			return err
		}
		return a.Touch()
	}), nil
}
