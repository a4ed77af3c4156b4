package modules

import (
	"cmp"
	"context"
	"errors"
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
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/minion/runtime"
)

func cpFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("cp.get_file", "Copy a file of the state tree to this machine. Returns '' if there is none.", cpGetFile, fn.Repeatable),
		fn.New("cp.get_template", "Render a file of the state tree to this machine.", cpGetTemplate, fn.Repeatable),
		fn.New("cp.get_dir", "Copy a folder of the state tree into a folder of this machine.", cpGetDir, fn.Repeatable),
		fn.New("cp.get_url", "Copy a URL to this machine, or return its content.", cpGetURL, fn.Repeatable),
		fn.New("cp.get_file_str", "Return a file's content, or False.", cpGetFileStr, fn.ReadOnly),
		fn.New("cp.cache_file", "Copy a file to the cache, and return its path there or False.", cpCacheFile, fn.ReadOnly),
		fn.New("cp.cache_files", "Copy files to the cache.", cpCacheFiles, fn.ReadOnly),
		fn.New("cp.cache_dir", "Copy a folder of the state tree to the cache.", cpCacheDir, fn.ReadOnly),
		fn.New("cp.is_cached", "Return a file's path in the cache, or ''.", cpIsCached, fn.ReadOnly),
		fn.New("cp.hash_file", "Return a file's hash, or ''.", cpHashFile, fn.ReadOnly),
		fn.New("cp.list_master", "List the files of the state tree.", cpListMaster, fn.ReadOnly),
		fn.New("cp.list_master_dirs", "List the folders of the state tree.", cpListMasterDirs, fn.ReadOnly),
		fn.New("cp.list_master_symlinks", "Return the links of the state tree, with their targets.", cpListMasterSymlinks, fn.ReadOnly),
		fn.New("cp.list_states", "List the SLS files of the state tree, by name.", cpListStates, fn.ReadOnly),
		fn.New("cp.envs", "List the environments.", func(ctx context.Context, env *runtime.Env, _ none) ([]string, error) {
			return env.Files.Envs(ctx)
		}, fn.ReadOnly),
	}
}

type cpSourceArg struct {
	Path fn.Text `arg:"path,required" doc:"A salt://, http(s):// or file:// URL, or an absolute path."`
}

type cpEnvArg struct {
	Saltenv string `arg:"saltenv" doc:"Environment of a salt:// URL."`
}

func (a cpEnvArg) in(env *runtime.Env) *runtime.Env {
	inner := *env
	inner.Saltenv = cmp.Or(a.Saltenv, env.Saltenv)
	return &inner
}

// fetch returns nil for a file that does not exist. A download is verified only if a hash is given.
func (a cpEnvArg) fetch(ctx context.Context, env *runtime.Env, r FetchRequest) (*Fetched, error) {
	r.SkipVerify = !value.Truth(r.Hash)
	f, err := Fetch(ctx, a.in(env), r)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return f, err
}

// savedPath returns dest, or the file's path in it if that is a folder.
func savedPath(name string, dest FilePath) string {
	to := string(dest)
	if info, err := os.Stat(to); err == nil && info.IsDir() || strings.HasSuffix(to, "/") {
		to = filepath.Join(to, path.Base(name))
	}
	return to
}

// saveAs writes to dest, or into it if that is a folder, and returns the file's path.
func saveAs(f *Fetched, name string, dest FilePath, makedirs bool) (string, error) {
	to := savedPath(name, dest)
	resolved, err := safefile.Resolve(to)
	if err == nil && makedirs {
		err = safefile.MkdirAll(safefile.Host, filepath.Dir(resolved), safefile.Attrs{})
	}
	if err != nil {
		return "", err
	}
	return to, f.Save(safefile.Host, resolved, safefile.Attrs{})
}

// renderPaths renders a source and a destination, which may name grains or pillar.
func renderPaths(ctx context.Context, env *runtime.Env, engine string, source *fn.Text, dest *fn.Text) (FilePath, error) {
	for _, text := range []*fn.Text{source, dest} {
		var err error
		if text.V, err = env.RenderTemplate(ctx, render.File{Name: "the path", Text: text.V}, runtime.Templating{Template: engine}); err != nil {
			return "", err
		}
	}
	return fn.Convert[FilePath](dest.V)
}

func cpGetFile(ctx context.Context, env *runtime.Env, a struct {
	cpSourceArg
	Dest fn.Text `arg:"dest,required" doc:"Path on this machine."`
	cpEnvArg
	Makedirs bool       `arg:"makedirs" doc:"Make missing folders above it."`
	Template string     `arg:"template" doc:"Render path and dest with this engine."`
	_        fn.Ignores `arg:"gzip"`
}) (string, error) {
	dest, err := renderPaths(ctx, env, a.Template, &a.Path, &a.Dest)
	if err != nil {
		return "", err
	}
	f, err := a.fetch(ctx, env, FetchRequest{Source: a.Path.V})
	if err != nil || f == nil {
		return "", err
	}
	return saveAs(f, f.file, dest, a.Makedirs)
}

func cpGetTemplate(ctx context.Context, env *runtime.Env, a struct {
	cpSourceArg
	Dest     FilePath `arg:"dest,required" doc:"Path on this machine."`
	Template string   `arg:"template" default:"jinja" doc:"Template engine."`
	cpEnvArg
	Makedirs bool        `arg:"makedirs" doc:"Make missing folders above it."`
	Vars     *value.Dict `arg:"**" doc:"Variables for the template."`
}) (string, error) {
	f, err := a.fetch(ctx, env, FetchRequest{Source: a.Path.V})
	if err != nil || f == nil {
		return "", err
	}
	if err := f.CheckRenderTo(savedPath(f.file, a.Dest)); err != nil {
		return "", err
	}
	text, err := RenderFetched(ctx, env, f, runtime.Templating{Template: a.Template, Defaults: a.Vars, Context: a.Vars.Dict("context")}, nil)
	if err != nil {
		return "", err
	}
	return saveAs(FetchedBytes([]byte(value.Str(text))), f.file, a.Dest, a.Makedirs)
}

func cpGetURL(ctx context.Context, env *runtime.Env, a struct {
	cpSourceArg
	Dest any `arg:"dest" default:"''" doc:"Path on this machine, '' for the cache, or None to return the content."`
	cpEnvArg
	Makedirs bool `arg:"makedirs" doc:"Make missing folders above it."`
	Hash     any  `arg:"source_hash" doc:"Digest that it must have."`
}) (any, error) {
	f, err := a.fetch(ctx, env, FetchRequest{Source: a.Path.V, Hash: a.Hash})
	if err != nil || f == nil {
		return false, err
	}
	switch dest, err := fn.Convert[FilePath](a.Dest); {
	case err != nil:
		return nil, fmt.Errorf("dest: %w", err)
	case a.Dest == nil:
		return f.Bytes()
	case dest == "":
		return CacheFile(env, f)
	default:
		return saveAs(f, f.file, dest, a.Makedirs)
	}
}

type cpFileArgs struct {
	cpSourceArg
	cpEnvArg
}

func cpGetFileStr(ctx context.Context, env *runtime.Env, a cpFileArgs) (any, error) {
	f, err := a.fetch(ctx, env, FetchRequest{Source: a.Path.V})
	if err != nil || f == nil {
		return false, err
	}
	return f.Bytes()
}

func treeCachePath(env *runtime.Env, saltenv, name string) string {
	return FileCache(env, "files", path.Clean("/"+saltenv), path.Clean("/"+name))
}

// CacheFile returns a path on this machine that has the content. A file of the state tree is copied to the cache for that.
func CacheFile(env *runtime.Env, f *Fetched) (string, error) {
	if f.Path != "" {
		return f.Path, nil
	}
	to := treeCachePath(env, f.saltenv, f.file)
	if (Digest{"sha256", f.info.Hash}).Check(&Fetched{Path: to}) == nil {
		return to, nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return "", err
	}
	return to, f.Save(safefile.Host, to, safefile.Attrs{})
}

// UncacheTreeFile removes the copy that CacheFile made of a file of the state tree, if there is one.
func UncacheTreeFile(env *runtime.Env, f *Fetched) {
	if f.Path == "" && f.file != "" {
		_ = os.Remove(treeCachePath(env, f.saltenv, f.file)) // it is only a cache
	}
}

type cpCacheArgs struct {
	cpFileArgs
	Hash      any  `arg:"source_hash" doc:"Digest that it must have."`
	VerifySSL bool `arg:"verify_ssl" default:"True" doc:"Check the server's certificate."`
	UseETag   bool `arg:"use_etag" doc:"Download again only if the server's ETag has changed."`
}

func cpCacheFile(ctx context.Context, env *runtime.Env, a cpCacheArgs) (any, error) {
	f, err := a.fetch(ctx, env, FetchRequest{Source: a.Path.V, Hash: a.Hash, Insecure: !a.VerifySSL, UseETag: a.UseETag})
	if err != nil || f == nil {
		return false, err
	}
	return CacheFile(env, f)
}

func cpCacheFiles(ctx context.Context, env *runtime.Env, a struct {
	Paths fn.Names `arg:"paths,required" doc:"URLs of the files."`
	cpEnvArg
}) (paths []any, err error) {
	for _, url := range a.Paths {
		one, err := cpCacheFile(ctx, env, cpCacheArgs{cpFileArgs: cpFileArgs{cpSourceArg{fn.Text{V: url}}, a.cpEnvArg}, VerifySSL: true})
		if err != nil {
			return nil, err
		}
		paths = append(paths, one)
	}
	return paths, nil
}

// copyTreeFolder copies the chosen files below a salt:// URL into the folder that the function names.
func copyTreeFolder(ctx context.Context, env *runtime.Env, url string, choose func(string) (bool, error), into func(saltenv, dir string) string) ([]string, error) {
	dir, saltenv, ok := fileserver.ParseURL(url, env.Saltenv)
	if !ok {
		return nil, fmt.Errorf("%s is not a salt:// URL", ShowURL(url))
	}
	prefix := TreePrefix(dir)
	entries, err := fileserver.Entries(ctx, env.Files, saltenv, prefix)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	dest := into(saltenv, prefix)
	if err := os.MkdirAll(dest, 0o777); err != nil {
		return nil, err
	}
	var paths []string
	err = safefile.Within(dest, func(root *os.Root) error {
		for some := range slices.Chunk(entries, copiedAtOnce) {
			files, err := prepareCopies(root, prefix, some, choose)
			if err != nil {
				return err
			}
			fetching := *env
			fetching.Files = fileserver.Snapshot(env.Files)
			fileserver.Prefetch(ctx, fetching.Files, saltenv, files)
			for _, file := range files {
				name := strings.TrimPrefix(file, prefix)
				f, err := Fetch(ctx, &fetching, FetchRequest{Source: "salt://" + file + "?saltenv=" + saltenv})
				if err == nil {
					err = f.Save(root, name, safefile.Attrs{})
				}
				if err != nil {
					return err
				}
				paths = append(paths, filepath.Join(dest, name))
			}
		}
		return nil
	})
	return paths, err
}

// copiedAtOnce bounds the files of a folder that are held in memory.
const copiedAtOnce = 64

// prepareCopies makes the folders among some entries, and returns the files that are chosen.
func prepareCopies(root *os.Root, prefix string, entries []fileserver.Entry, choose func(string) (bool, error)) (files []string, err error) {
	for _, entry := range entries {
		var chosen bool
		if entry.Dir {
			err = root.MkdirAll(strings.TrimPrefix(entry.Path, prefix), 0o777)
		} else {
			chosen, err = choose(entry.Path)
		}
		if err != nil {
			return nil, err
		}
		if chosen {
			files = append(files, entry.Path)
		}
	}
	return files, nil
}

func cpGetDir(ctx context.Context, env *runtime.Env, a struct {
	Path fn.Text `arg:"path,required" doc:"A salt:// folder."`
	Dest fn.Text `arg:"dest,required" doc:"Folder on this machine in which its copy is made."`
	cpEnvArg
	Template string     `arg:"template" doc:"Render path and dest with this engine."`
	_        fn.Ignores `arg:"gzip,makedirs"`
}) ([]string, error) {
	dest, err := renderPaths(ctx, env, a.Template, &a.Path, &a.Dest)
	if err != nil {
		return nil, err
	}
	return copyTreeFolder(ctx, a.in(env), a.Path.String(), func(string) (bool, error) { return true, nil }, func(_, dir string) string {
		return filepath.Join(string(dest), path.Base(dir))
	})
}

func cpCacheDir(ctx context.Context, env *runtime.Env, a struct {
	Path string `arg:"path,required" doc:"A salt:// folder."`
	cpEnvArg
	Include PathPatterns `arg:"include_pat,keyword" doc:"What alone to copy: globs, or regular expressions after E@."`
	Exclude PathPatterns `arg:"exclude_pat,keyword" doc:"What not to copy."`
	_       fn.Ignores   `arg:"include_empty"`
}) ([]string, error) {
	if err := os.MkdirAll(FileCache(env), 0o700); err != nil {
		return nil, err
	}
	choose := func(name string) (bool, error) { return ChoosePath(name, a.Include, a.Exclude) }
	return copyTreeFolder(ctx, a.in(env), a.Path, choose, func(saltenv, name string) string { return treeCachePath(env, saltenv, name) })
}

func cpIsCached(_ context.Context, env *runtime.Env, a cpFileArgs) (string, error) {
	cached := downloadPath(env, a.Path.String())
	if name, saltenv, ok := fileserver.ParseURL(a.Path.String(), a.in(env).Saltenv); ok {
		cached = treeCachePath(env, saltenv, name)
	}
	if _, err := os.Stat(cached); err != nil {
		return "", nil
	}
	return cached, nil
}

func cpHashFile(ctx context.Context, env *runtime.Env, a cpFileArgs) (any, error) {
	var sum string
	var err error
	if name, saltenv, ok := fileserver.ParseURL(a.Path.String(), a.in(env).Saltenv); ok {
		var info fileserver.Info
		info, err = fileserver.Stat(ctx, env.Files, saltenv, name)
		sum = info.Hash
	} else {
		var d Digest
		d, err = (&Fetched{Path: cmp.Or(strings.TrimPrefix(a.Path.String(), "file://"), ".")}).Digest("sha256")
		sum = d.Sum
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return value.NewDict("hsum", sum, "hash_type", "sha256"), err
}

type cpListArgs struct {
	cpEnvArg
	Prefix string `arg:"prefix" doc:"What the paths begin with."`
}

func (a cpListArgs) entries(ctx context.Context, env *runtime.Env) ([]fileserver.Entry, error) {
	return fileserver.Entries(ctx, env.Files, a.in(env).Saltenv, strings.Trim(a.Prefix, "/"))
}

func cpListMaster(ctx context.Context, env *runtime.Env, a cpListArgs) ([]string, error) {
	return env.Files.List(ctx, a.in(env).Saltenv, strings.Trim(a.Prefix, "/"))
}

func cpListMasterDirs(ctx context.Context, env *runtime.Env, a cpListArgs) (dirs []string, err error) {
	entries, err := a.entries(ctx, env)
	for _, entry := range entries {
		if entry.Dir {
			dirs = append(dirs, entry.Path)
		}
	}
	return dirs, err
}

func cpListMasterSymlinks(ctx context.Context, env *runtime.Env, a cpListArgs) (*value.Dict, error) {
	entries, err := a.entries(ctx, env)
	links := value.NewDict()
	for _, entry := range entries {
		if entry.Link != "" {
			links.Set(entry.Path, entry.Link)
		}
	}
	return links, err
}

func cpListStates(ctx context.Context, env *runtime.Env, a cpEnvArg) (names []string, err error) {
	files, err := env.Files.List(ctx, a.in(env).Saltenv, "")
	for _, file := range files {
		if name, ok := strings.CutSuffix(file, ".sls"); ok {
			names = append(names, strings.ReplaceAll(strings.TrimSuffix(name, "/init"), "/", "."))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
