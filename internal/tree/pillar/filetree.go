package pillar

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
)

// FileTree is the ext_pillar that makes keys of the folders and files below hosts/ID and nodegroups/NAME.
type FileTree struct {
	RootDir       string     `arg:"root_dir,required" doc:"The folder. A relative one lies in each root of the pillarenv."`
	FollowLinks   bool       `arg:"follow_dir_links" doc:"Read what lies in linked folders."`
	KeepNewline   any        `arg:"keep_newline" doc:"True, or globs of the files that keep their last line break."`
	Template      bool       `arg:"template" doc:"Render each file."`
	RenderDefault string     `arg:"render_default" doc:"Renderers of a file whose first line names none."`
	_             fn.Ignores `arg:"debug"`
	_             fn.Lacks   `arg:"renderer_blacklist,renderer_whitelist"`
}

func newFileTree(args any) (Ext, error) {
	options, ok := value.Repack(args)
	if !ok {
		options = value.NewDict("root_dir", args)
	}
	return fn.Bind[FileTree](fn.Args{Keywords: options})
}

// Pillar merges the folders of the minion's node groups, by name, and then its own.
func (f FileTree) Pillar(ctx context.Context, run *Run, sofar *value.Dict) (*value.Dict, error) {
	dirs := []string{f.RootDir}
	if !filepath.IsAbs(f.RootDir) {
		dirs = nil
		if run.Pillarenv == "" {
			return nil, errors.New("a relative root_dir needs a pillarenv")
		}
		for _, root := range fileserver.Roots(run.config.PillarRoots).Folders(run.Pillarenv) {
			dirs = append(dirs, filepath.Join(root, f.RootDir))
		}
	} else if _, err := os.Stat(f.RootDir); err != nil {
		return nil, err
	}
	pillar := value.NewDict()
	for _, dir := range dirs {
		files := fileserver.Roots(config.Roots{Order: []string{"base"}, Dirs: map[string][]string{"base": {dir}}})
		folders, err := groupFolders(run, dir, sofar)
		if err != nil {
			return nil, err
		}
		renderer := run.templates(ctx, run.Request, files, sofar)
		renderer.Default = cmp.Or(f.RenderDefault, renderer.Default)
		for _, folder := range append(folders, "hosts/"+run.ID+"/") {
			data, err := f.read(ctx, renderer, folder)
			if err != nil {
				return nil, err
			}
			value.Merge(pillar, data, false)
		}
	}
	return pillar, nil
}

func groupFolders(run *Run, dir string, sofar *value.Dict) ([]string, error) {
	groups, err := os.ReadDir(filepath.Join(dir, "nodegroups"))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var folders []string
	for _, group := range groups {
		if !run.top.Nodegroups.Has(group.Name()) {
			continue
		}
		members, err := target.Parse(group.Name(), "nodegroup", run.top.Nodegroups)
		if err != nil {
			return nil, err
		}
		member, err := members.Match(target.Minion{ID: run.ID, Grains: run.Grains, Pillar: sofar})
		if err != nil {
			return nil, err
		}
		if member {
			folders = append(folders, "nodegroups/"+group.Name()+"/")
		}
	}
	return folders, nil
}

func (f FileTree) read(ctx context.Context, renderer *render.Renderer, folder string) (*value.Dict, error) {
	entries, err := fileserver.Entries(ctx, renderer.Files, "base", folder)
	if err != nil {
		return nil, err
	}
	folders := map[string]*value.Dict{"": value.NewDict()}
	for _, e := range entries {
		path := strings.TrimPrefix(e.Path, folder)
		cut := strings.LastIndexByte(path, '/') + 1
		parent, name := folders[path[:cut]], path[cut:]
		switch {
		case parent == nil:
		case e.Dir:
			parent.Set(name, value.NewDict())
			if e.Link == "" || f.FollowLinks {
				folders[path+"/"] = parent.Dict(name)
			}
		default:
			content, err := f.content(ctx, renderer, e.Path, f.keepsNewline(path))
			if err != nil {
				return nil, err
			}
			parent.Set(name, content)
		}
	}
	return folders[""], nil
}

func (f FileTree) keepsNewline(path string) bool {
	patterns, ok := value.Items(f.KeepNewline)
	if !ok {
		return value.Truth(f.KeepNewline)
	}
	return slices.ContainsFunc(patterns, func(pattern any) bool { return glob.Match(value.Str(pattern), path) })
}

func (f FileTree) content(ctx context.Context, renderer *render.Renderer, path string, keepNewline bool) (any, error) {
	data, err := renderer.Files.Read(ctx, "base", path)
	text := string(data)
	if f.Template {
		text = source.Decode(data)
	}
	if line, ok := strings.CutSuffix(text, "\n"); ok && !keepNewline {
		text = strings.TrimSuffix(line, "\r")
	}
	if err != nil || !f.Template {
		return text, err
	}
	return renderer.Render(ctx, render.File{Name: path, Env: "base", Text: text})
}
