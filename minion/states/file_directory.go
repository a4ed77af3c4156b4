package states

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
	"github.com/natronhq/natron/minion/modules"
)

type fileDirectoryArgs struct {
	fileNameArg
	fileOwnerArgs
	Recurse        fn.Names             `arg:"recurse" doc:"What to set below it: user, group, mode; and ignore_files, ignore_dirs, silent."`
	MaxDepth       *int                 `arg:"max_depth" doc:"How many folders deep recurse goes. 0 is this folder and the files in it."`
	DirMode        safefile.Mode        `arg:"dir_mode" doc:"Octal mode of folders."`
	Mode           safefile.Mode        `arg:"mode" doc:"Another name for dir_mode."`
	FileMode       safefile.Mode        `arg:"file_mode" doc:"Octal mode of files, with recurse. The default is that of folders."`
	Makedirs       bool                 `arg:"makedirs" doc:"Make missing folders above it."`
	Clean          bool                 `arg:"clean" doc:"Remove what no required file state manages."`
	Exclude        modules.PathPatterns `arg:"exclude_pat" doc:"What clean leaves: globs, or regular expressions after E@."`
	FollowSymlinks bool                 `arg:"follow_symlinks" doc:"With recurse, fail on a link that leads out of the folder."`
	Force          bool                 `arg:"force" doc:"Replace a file or link of that name."`
	Backupname     string               `arg:"backupname" doc:"Where to move such a file."`
	AllowSymlink   bool                 `arg:"allow_symlink" default:"True" doc:"Accept a link to a folder."`
	ChildrenOnly   bool                 `arg:"children_only" doc:"Leave the folder's own mode and owner alone."`
}

// attrChange is attributes that something in a tree lacks.
type attrChange struct {
	name          string
	wanted, unmet safefile.Attrs
}

func applyAttrChanges(root *os.Root, changes []attrChange) error {
	for _, c := range slices.Backward(changes) { // children first: a folder's new mode may shut the minion out
		if err := safefile.Set(root, c.name, c.wanted); err != nil && !safefile.Missing(err) {
			return err
		}
	}
	return nil
}

func fileDirectory(_ context.Context, env *Env, a fileDirectoryArgs) (Plan, error) {
	attrs, err := a.attrs(env, cmp.Or(a.DirMode, a.Mode))
	if err != nil {
		return Plan{}, err
	}
	if a.MaxDepth != nil && a.Clean {
		return Plan{}, errors.New("give only one of max_depth and clean, which removes at every depth")
	}
	for _, word := range a.Recurse {
		if !slices.Contains([]string{"user", "group", "mode", "ignore_files", "ignore_dirs", "silent"}, word) {
			return Plan{}, fmt.Errorf("recurse has %q, want user, group, mode, ignore_files, ignore_dirs or silent", word)
		}
	}
	path := a.path()
	info, err := inspectPath(safefile.Host, path)
	if isSymlink(info) && a.AllowSymlink {
		if target, err := os.Stat(path); err == nil && target.IsDir() {
			info = target
		}
	}
	if err != nil {
		return Plan{}, err
	}
	if info == nil || !info.IsDir() {
		return a.create(info, attrs)
	}
	var unmet []attrChange
	if own := attrs.Unmet(info); own != (safefile.Attrs{}) && !a.ChildrenOnly {
		unmet = append(unmet, attrChange{".", attrs, own})
	}
	var unmanaged []string
	if a.Clean || len(a.Recurse) > 0 {
		if err := safefile.Within(path, func(root *os.Root) (err error) {
			if a.Clean {
				if unmanaged, err = findUnmanaged(env, root, nil, a.Exclude); err != nil {
					return err
				}
			}
			below, err := a.unmetBelow(root, attrs, unmanaged)
			unmet = append(unmet, below...)
			return err
		}); err != nil {
			return Plan{}, err
		}
	}
	if len(unmet)+len(unmanaged) == 0 {
		return Unchanged("The folder " + path + " is as it should be."), nil
	}
	return Change("The folder "+path, "updated", a.changes(unmet, unmanaged), func(context.Context) error {
		return safefile.Within(path, func(root *os.Root) error {
			if err := removeBelow(root, unmanaged); err != nil {
				return err
			}
			return applyAttrChanges(root, unmet)
		})
	}), nil
}

func (a fileDirectoryArgs) create(obstacle fs.FileInfo, attrs safefile.Attrs) (Plan, error) {
	path := a.path()
	changes := value.NewDict(path, value.NewDict("directory", "new"))
	if obstacle != nil && a.Backupname == "" {
		if !a.Force {
			return Plan{}, fmt.Errorf("%s is there and is not a folder; force or backupname replaces it", path)
		}
		changes.Set("forced", "File was forcibly replaced")
	}
	return Change("The folder "+path, "created", changes, func(context.Context) error {
		err := ensureParent(path, a.Makedirs, attrs)
		if err == nil && obstacle != nil {
			err = backUpOrRemove(path, a.Backupname, a.Force)
		}
		if err != nil {
			return err
		}
		if a.ChildrenOnly {
			attrs = safefile.Attrs{}
		}
		return safefile.MkdirAll(safefile.Host, path, attrs)
	}), nil
}

// backUpOrRemove moves what has a path to its backup name, or removes it if there is none.
func backUpOrRemove(path, backup string, force bool) error {
	if backup == "" {
		return safefile.RemoveAll(path)
	}
	if !filepath.IsAbs(backup) {
		backup = filepath.Join(filepath.Dir(path), backup)
	}
	if err := safefile.CheckApart(path, backup); err != nil {
		return err
	}
	if _, err := os.Lstat(backup); err == nil && !force {
		return fmt.Errorf("the backup %s is already there; force replaces it", backup)
	}
	if err := safefile.RemoveAll(backup); err != nil {
		return err
	}
	return safefile.Move(path, backup)
}

func (a fileDirectoryArgs) unmetBelow(root *os.Root, attrs safefile.Attrs, unmanaged []string) (unmet []attrChange, err error) {
	has := func(word string) bool { return slices.Contains(a.Recurse, word) }
	var folders, files safefile.Attrs
	if has("user") {
		folders.User, files.User = attrs.User, attrs.User
	}
	if has("group") {
		folders.Group, files.Group = attrs.Group, attrs.Group
	}
	if has("mode") {
		folders.Mode = attrs.Mode
		files.Mode = cmp.Or(a.FileMode, attrs.Mode)
	}
	if has("ignore_dirs") {
		folders = safefile.Attrs{}
	}
	if has("ignore_files") {
		files = safefile.Attrs{}
	}
	if folders == files && files == (safefile.Attrs{}) {
		return nil, nil
	}
	err = safefile.Walk(root, ".", func(name string, info fs.FileInfo) error {
		if _, found := slices.BinarySearch(unmanaged, name); found || a.tooDeep(name, info) {
			return fs.SkipDir
		}
		if isSymlink(info) && a.FollowSymlinks {
			if _, err := root.Stat(name); err != nil && !safefile.Missing(err) {
				return fmt.Errorf("follow_symlinks: %s leads out of the folder, and is not followed", filepath.Join(root.Name(), name))
			}
		}
		wanted := files
		if info.IsDir() {
			wanted = folders
		}
		if lacks := wanted.Unmet(info); lacks != (safefile.Attrs{}) {
			unmet = append(unmet, attrChange{name, wanted, lacks})
		}
		return nil
	})
	return unmet, err
}

// tooDeep applies max_depth. The managed folder has the depth 0, and a file has that of the folder that it is in.
func (a fileDirectoryArgs) tooDeep(name string, info fs.FileInfo) bool {
	depth := strings.Count(name, "/")
	if info.IsDir() {
		depth++
	}
	return a.MaxDepth != nil && depth > *a.MaxDepth
}

func (a fileDirectoryArgs) changes(unmet []attrChange, unmanaged []string) *value.Dict {
	changes := value.NewDict()
	if slices.Contains(a.Recurse, "silent") && len(unmet) > 0 {
		changes.Set("recursion", "Changes silenced")
		unmet = nil
	}
	for _, c := range unmet {
		changes.Set(filepath.Join(a.path(), c.name), a.describe(c.unmet))
		if c.name == "." {
			changes.Update(a.describe(c.unmet))
		}
	}
	for _, name := range unmanaged {
		changes.Set(filepath.Join(a.path(), name), value.NewDict("removed", "Removed due to clean"))
	}
	if len(unmanaged) > 0 {
		changes.Set("removed", pathsBelow(a.path(), unmanaged))
	}
	return changes
}

func pathsBelow(dir string, names []string) *value.List {
	paths := value.NewList()
	for _, name := range names {
		paths.Items = append(paths.Items, filepath.Join(dir, name))
	}
	return paths
}

func removeBelow(root *os.Root, names []string) error {
	for _, name := range names {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
	}
	return nil
}

// findUnmanaged returns, sorted, what clean removes: all but the managed names, what required file states manage, what the
// patterns match, and the folders above those.
func findUnmanaged(env *Env, root *os.Root, managed []string, exclude modules.PathPatterns) ([]string, error) {
	if err := safefile.CheckRemovable(canonicalFolder(root.Name())); err != nil {
		return nil, err
	}
	kept, whole := map[string]bool{}, map[string]bool{}
	keep := func(name string) {
		for ; name != "." && !kept[name]; name = filepath.ToSlash(filepath.Dir(name)) {
			kept[name] = true
		}
	}
	for _, name := range managed {
		keep(name)
	}
	for _, chunk := range env.Required {
		path, err := fn.Convert[modules.AbsPath](chunk.Name())
		if err != nil || chunk.Fun == "absent" || chunk.State != "file" && chunk.State != "archive" && chunk.State != "ini" {
			continue
		}
		if name, err := filepath.Rel(root.Name(), string(path)); err == nil && filepath.IsLocal(name) {
			whole[filepath.ToSlash(name)] = true
		}
	}
	var all []string
	err := safefile.Walk(root, ".", func(name string, _ fs.FileInfo) error {
		excluded, err := exclude.Match(name)
		if err == nil && (excluded || whole[name]) {
			keep(name)
			return fs.SkipDir
		}
		all = append(all, name)
		return err
	})
	all = slices.DeleteFunc(all, func(name string) bool { return kept[name] })
	slices.Sort(all)
	return all, err
}

func canonicalFolder(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}
