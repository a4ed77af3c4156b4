package states

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

type fileRecurseArgs struct {
	fileNameArg
	Source []string `arg:"source,required" doc:"A salt:// folder, or a list of which the first that exists is taken."`
	fileOwnerArgs
	runtime.Templating
	Clean         bool                 `arg:"clean" doc:"Remove what is not in the source, unless a required file state manages it."`
	DirMode       safefile.Mode        `arg:"dir_mode" doc:"Octal mode of folders."`
	FileMode      keepableMode         `arg:"file_mode" doc:"Octal mode of files, or keep for that of each source."`
	Replace       bool                 `arg:"replace" default:"True" doc:"False leaves the content of existing files alone."`
	Backup        any                  `arg:"backup" doc:"minion keeps replaced content in the minion's cache."`
	Include       modules.PathPatterns `arg:"include_pat" doc:"What alone to copy: globs, or regular expressions after E@."`
	Exclude       modules.PathPatterns `arg:"exclude_pat" doc:"What neither to copy nor to clean."`
	MaxDepth      *int                 `arg:"maxdepth" doc:"How many folders deep to go. 0 is the source's own files."`
	ShowChanges   bool                 `arg:"show_changes" default:"True" doc:"Report diffs."`
	IncludeEmpty  bool                 `arg:"include_empty" doc:"Make the source's empty folders too."`
	KeepSymlinks  bool                 `arg:"keep_symlinks" doc:"Copy as links those that stay inside the source."`
	ForceSymlinks bool                 `arg:"force_symlinks" doc:"Let such a link replace a file or folder."`
	_             fn.Ignores           `arg:"keep_source,makedirs,sym_mode"`
	_             fn.Lacks             `arg:"mode"`
}

// recursion is the work of one file.recurse.
type recursion struct {
	fileRecurseArgs
	env          *Env
	source       *runtime.Env
	prefix       string
	folderAttrs  safefile.Attrs
	remove, make []string
	unmet        []attrChange
	files        []fileWork
	// targets are those of the links that are kept, and links names the ones to make.
	targets map[string]string
	links   []string
	changes *value.Dict
}

func fileRecurse(ctx context.Context, env *Env, a fileRecurseArgs) (Plan, error) {
	a.Defaults = withExtraArguments[fileRecurseArgs](env, a.Templating)
	r := &recursion{fileRecurseArgs: a, env: env, targets: map[string]string{}, changes: value.NewDict()}
	var err error
	if r.folderAttrs, err = a.attrs(env, a.DirMode); err != nil {
		return Plan{}, err
	}
	folders, files, err := r.list(ctx)
	if err != nil {
		return Plan{}, err
	}
	r.prefetch(ctx, files)
	if _, err = os.Lstat(a.path()); safefile.Missing(err) {
		err = r.inspect(ctx, nil, folders, files)
	} else {
		err = safefile.Within(a.path(), func(root *os.Root) error {
			if err := r.inspect(ctx, root, folders, files); err != nil || !a.Clean {
				return err
			}
			unmanaged, err := findUnmanaged(env, root, slices.Concat(folders, files), a.Exclude)
			r.remove = append(r.remove, unmanaged...)
			if len(unmanaged) > 0 {
				r.changes.Set("removed", pathsBelow(a.path(), unmanaged))
			}
			return err
		})
	}
	if err != nil || r.changes.Len() == 0 {
		return Unchanged("The folder " + a.path() + " is as it should be."), err
	}
	plan := Change("The folder "+a.path(), "updated", r.changes, r.apply)
	plan.Changes = r.changes.Clone()
	if slices.Contains(r.make, ".") && r.changes.Len() > 1 {
		r.changes.Delete(filepath.Clean(a.path())) // Salt names the new folder itself only in a dry run
	}
	for _, work := range r.files {
		plan.Changes.Set(work.path, work.plannedChanges())
	}
	return plan, nil
}

// list returns the names of the folders, parents first, and of the files that are to be copied.
func (r *recursion) list(ctx context.Context) (folders, files []string, err error) {
	var all []fileserver.Entry
	source := *r.env.Env
	for _, url := range r.Source {
		dir, saltenv, ok := fileserver.ParseURL(url, r.env.Saltenv)
		if !ok {
			return nil, nil, fmt.Errorf("the source %s is not a salt:// URL", modules.ShowURL(url))
		}
		source.Saltenv, r.source, r.prefix = saltenv, &source, modules.TreePrefix(dir)
		if all, err = fileserver.Entries(ctx, r.env.Files, saltenv, strings.TrimSuffix(r.prefix, "/")); err != nil {
			return nil, nil, err
		}
		all = slices.DeleteFunc(slices.Clone(all), func(e fileserver.Entry) bool { return !strings.HasPrefix(e.Path+"/", r.prefix) })
		if len(all) > 0 {
			break
		}
	}
	if len(all) == 0 || !all[0].Dir && all[0].Path+"/" == r.prefix {
		return nil, nil, fmt.Errorf("%s is not a folder in the environment %q", strings.Join(r.Source, " or "), source.Saltenv)
	}
	linked := map[string]bool{}
	for _, entry := range all {
		name, below := strings.CutPrefix(entry.Path, r.prefix)
		linked[name] = linked[path.Dir(name)]
		if !below || linked[name] {
			continue
		}
		if r.KeepSymlinks && entry.Link != "" && !path.IsAbs(entry.Link) && filepath.IsLocal(path.Join(path.Dir(name), entry.Link)) {
			linked[name], r.targets[name] = true, entry.Link
		}
		if chosen, err := modules.ChoosePath(name, r.Include, r.Exclude); err != nil {
			return nil, nil, err
		} else if !chosen || r.MaxDepth != nil && strings.Count(name, "/") > *r.MaxDepth {
			continue
		}
		if !entry.Dir || linked[name] {
			files = append(files, name)
			name = path.Dir(name)
		} else if !r.IncludeEmpty {
			continue
		}
		for ; name != "." && name != "/"; name = path.Dir(name) {
			folders = append(folders, name)
		}
	}
	slices.Sort(folders)
	return slices.Insert(slices.Compact(folders), 0, "."), files, nil
}

// prefetch asks for the sources, unless those of the files that exist are not needed.
func (r *recursion) prefetch(ctx context.Context, files []string) {
	var paths []string
	for _, name := range files {
		if r.Replace && r.targets[name] == "" {
			paths = append(paths, r.prefix+name)
		}
	}
	fileserver.Prefetch(ctx, r.env.Files, r.source.Saltenv, paths)
}

// inspect finds the work. The tree is nil if the folder is missing.
func (r *recursion) inspect(ctx context.Context, tree safefile.Tree, folders, files []string) error {
	fresh := map[string]bool{} // folders that are to be made, and so have nothing in them
	look := func(name string) (fs.FileInfo, error) {
		if fresh[path.Dir(name)] {
			return nil, nil
		}
		return inspectPath(tree, name)
	}
	for _, name := range folders {
		full := filepath.Join(r.path(), name)
		info, err := look(name)
		if err != nil {
			return err
		}
		if info != nil && !info.IsDir() {
			if err := r.displace(name, "a folder"); err != nil {
				return err
			}
		}
		fresh[name] = info == nil || !info.IsDir()
		if fresh[name] {
			r.make = append(r.make, name)
			r.changes.Set(full, value.NewDict(full, value.NewDict("directory", "new")))
		} else if unmet := r.folderAttrs.Unmet(info); unmet != (safefile.Attrs{}) {
			r.unmet = append(r.unmet, attrChange{name, r.folderAttrs, unmet})
			r.changes.Set(full, r.describe(unmet))
		}
	}
	for _, name := range files {
		old, err := look(name)
		if r.targets[name] != "" && err == nil {
			if err := r.inspectLink(name, old); err != nil {
				return err
			}
			continue
		}
		if old != nil && !old.Mode().IsRegular() && !isSymlink(old) {
			old = nil
			err = r.displace(name, "a file")
		}
		if err == nil {
			err = r.inspectFile(ctx, tree, name, old)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *recursion) inspectLink(name string, old fs.FileInfo) error {
	full := filepath.Join(r.path(), name)
	if isSymlink(old) {
		if target, _ := os.Readlink(full); target == r.targets[name] && r.folderAttrs.Unmet(old) == (safefile.Attrs{}) {
			return nil
		}
	} else if old != nil {
		if !r.ForceSymlinks {
			return fmt.Errorf("%s is not a link; force_symlinks: True replaces it", full)
		}
		r.remove = append(r.remove, name)
	}
	r.links = append(r.links, name)
	r.changes.Set(full, value.NewDict("new", full))
	return nil
}

func (r *recursion) displace(name, wanted string) error {
	if !r.Clean {
		return fmt.Errorf("%s is not %s; clean: True replaces it", filepath.Join(r.path(), name), wanted)
	}
	r.remove = append(r.remove, name)
	return nil
}

func (r *recursion) inspectFile(ctx context.Context, tree safefile.Tree, name string, old fs.FileInfo) error {
	w := wantedFile{
		name: name, path: filepath.Join(r.path(), name),
		attrs: r.folderAttrs, owner: r.fileOwnerArgs, backup: r.Backup, hideDiff: !r.ShowChanges, once: !r.Replace,
	}
	w.attrs.Mode = r.FileMode.Mode
	if old == nil || r.Replace {
		one := fileManagedArgs{Templating: r.Templating}
		one.Name, one.Source, one.Mode, one.fileOwnerArgs = modules.AbsPath(w.path), "salt://"+r.prefix+name, r.FileMode, r.fileOwnerArgs
		if _, err := one.fromSource(ctx, r.source, &w, old); err != nil {
			return err
		}
	}
	work, err := w.compare(ctx, r.env, tree, old)
	if err == nil && work.changes.Len() > 0 {
		r.files = append(r.files, work)
		r.changes.Set(w.path, work.changes)
	}
	return err
}

func (r *recursion) apply(context.Context) error {
	if err := safefile.MkdirAll(safefile.Host, r.path(), r.folderAttrs); err != nil {
		return err
	}
	return safefile.Within(r.path(), func(root *os.Root) error {
		if err := removeBelow(root, r.remove); err != nil {
			return err
		}
		if err := applyAttrChanges(root, r.unmet); err != nil {
			return err
		}
		for _, name := range r.make {
			if err := safefile.MkdirAll(root, name, r.folderAttrs); err != nil {
				return err
			}
		}
		for _, name := range r.links {
			if err := safefile.Symlink(root, r.targets[name], name, r.folderAttrs); err != nil {
				return err
			}
		}
		for _, work := range r.files {
			if err := work.apply(r.env, root); err != nil {
				return err
			}
		}
		return nil
	})
}
