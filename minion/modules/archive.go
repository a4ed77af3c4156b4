package modules

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/archive"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/minion/runtime"
)

func archiveFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("archive.list", "List what is in a tar or zip archive.", archiveList, fn.ReadOnly),
		fn.New("archive.unzip", "Extract a zip archive.", archiveUnzip, fn.Repeatable),
		fn.New("archive.cmd_unzip", "Extract a zip archive.", archiveUnzip, fn.Repeatable),
		fn.New("archive.zip", "Make a zip archive.", archiveZip, fn.Repeatable),
		fn.New("archive.cmd_zip", "Make a zip archive.", archiveZip, fn.Repeatable),
		fn.New("archive.tar", "Run tar, and return the lines that it prints.", archiveTar),
		fn.New("archive.gzip", "Run gzip on a file.", func(ctx context.Context, env *runtime.Env, a struct {
			File FilePath `arg:"sourcefile,required" doc:"The file."`
			gzipOptions
		}) ([]string, error) {
			return a.run(ctx, env, "gzip", a.File)
		}),
		fn.New("archive.gunzip", "Run gunzip on a file.", func(ctx context.Context, env *runtime.Env, a struct {
			File FilePath `arg:"gzipfile,required" doc:"The file."`
			gzipOptions
		}) ([]string, error) {
			return a.run(ctx, env, "gunzip", a.File)
		}),
	}
}

// ListArchive returns the entries of a file that is an archive.
func (f *Fetched) ListArchive(ctx context.Context, s archive.Selection) (entries []archive.Entry, err error) {
	err = f.Read(func(r *io.SectionReader) error {
		entries, err = archive.List(ctx, r, s)
		return err
	})
	return entries, err
}

// ExtractArchive extracts a file that is an archive. It makes the folder if that is missing.
func (f *Fetched) ExtractArchive(ctx context.Context, dir string, o archive.Options) error {
	if err := safefile.MkdirAll(safefile.Host, dir, o.Owner); err != nil {
		return err
	}
	return safefile.Within(dir, func(root *os.Root) error {
		return f.Read(func(r *io.SectionReader) error { return archive.Extract(ctx, r, root, o) })
	})
}

// TrimOutput is an argument that is how many names to report, or True for 100.
type TrimOutput int

// SetArg takes a bool or a number.
func (t *TrimOutput) SetArg(e value.Entry) error {
	if on, ok := e.Value.(bool); ok {
		if on {
			*t = 100
		}
		return nil
	}
	n, err := fn.Convert[int](e.Value)
	*t = TrimOutput(n)
	return err
}

// Names returns the entries' names.
func (t TrimOutput) Names(entries []archive.Entry) (names []string) {
	for i, entry := range entries {
		if t > 0 && i == int(t) {
			return append(names, "The rest of the list is left out.")
		}
		names = append(names, entry.Name)
	}
	return names
}

func archiveList(ctx context.Context, env *runtime.Env, a struct {
	Name    fn.Text    `arg:"name,required" doc:"URL or path of the archive."`
	Strip   int        `arg:"strip_components,keyword" doc:"How many leading parts to take off each name."`
	Verbose bool       `arg:"verbose,keyword" doc:"Return the names by type."`
	Hash    any        `arg:"source_hash,keyword" doc:"Digest that it must have."`
	Saltenv string     `arg:"saltenv,keyword" doc:"Environment of a salt:// URL."`
	UseETag bool       `arg:"use_etag,keyword" doc:"Download again only if the server's ETag has changed."`
	_       fn.Ignores `arg:"archive_format,options,clean"`
}) (any, error) {
	f, err := Fetch(ctx, cpEnvArg{a.Saltenv}.in(env), FetchRequest{Source: a.Name.V, Hash: a.Hash, SkipVerify: !value.Truth(a.Hash), UseETag: a.UseETag})
	if err != nil {
		return nil, err
	}
	entries, err := f.ListArchive(ctx, archive.Selection{Strip: max(a.Strip, 0)})
	names := func(entries []archive.Entry, kinds ...archive.Kind) (names []string) {
		for _, e := range entries {
			if e.Kind == archive.Folder {
				e.Name += "/"
			}
			if slices.Contains(kinds, e.Kind) {
				names = append(names, e.Name)
			}
		}
		slices.Sort(names)
		return names
	}
	if !a.Verbose {
		return names(entries, archive.Folder, archive.File, archive.Symlink), err
	}
	top := archive.TopLevel(entries)
	return value.NewDict(
		"dirs", names(entries, archive.Folder), "files", names(entries, archive.File), "links", names(entries, archive.Symlink),
		"top_level_dirs", names(top, archive.Folder), "top_level_files", names(top, archive.File), "top_level_links", names(top, archive.Symlink),
	), err
}

func archiveUnzip(ctx context.Context, _ *runtime.Env, a struct {
	File     AbsPath    `arg:"zip_file,required" doc:"The archive."`
	Dest     AbsPath    `arg:"dest,required" doc:"Folder to extract into."`
	Excludes fn.Names   `arg:"excludes" doc:"Names or globs to leave out."`
	Trim     TrimOutput `arg:"trim_output,keyword" doc:"Return only so many names."`
	Perms    bool       `arg:"extract_perms,keyword" default:"True" doc:"Keep the modes in the archive."`
	_        fn.Lacks   `arg:"options,template,runas,password"`
}) ([]string, error) {
	f, o := &Fetched{Path: string(a.File)}, archive.Options{Selection: archive.Selection{Exclude: a.Excludes}, NoModes: !a.Perms}
	entries, err := f.ListArchive(ctx, o.Selection)
	if err != nil {
		return nil, err
	}
	return a.Trim.Names(entries), f.ExtractArchive(ctx, string(a.Dest), o)
}

// archiveSources expands globs, which are relative to a folder, into names that are too.
func archiveSources(sources []string, cwd string) (names []string) {
	for _, source := range sources {
		full := source
		if !filepath.IsAbs(source) {
			full = filepath.Join(cwd, source)
		}
		matches, _ := filepath.Glob(full)
		if len(matches) == 0 || matches[0] == full {
			names = append(names, source)
			continue
		}
		for _, match := range matches {
			if relative, err := filepath.Rel(cwd, match); err == nil && !filepath.IsAbs(source) {
				match = relative
			}
			names = append(names, match)
		}
	}
	return names
}

func archiveZip(_ context.Context, _ *runtime.Env, a struct {
	File    AbsPath    `arg:"zip_file,required" doc:"The archive."`
	Sources fn.Names   `arg:"sources,required" doc:"Paths or globs of what goes in."`
	Cwd     AbsPath    `arg:"cwd,keyword" doc:"Folder that relative sources are in."`
	_       fn.Ignores `arg:"zip64"`
	_       fn.Lacks   `arg:"template,runas"`
}) ([]string, error) {
	var names, paths []string
	for _, source := range archiveSources(a.Sources, string(a.Cwd)) {
		base := cmp.Or(string(a.Cwd), "/")
		if filepath.IsAbs(source) != (a.Cwd == "") {
			return nil, errors.New("sources must be relative with cwd, and absolute without it")
		}
		add := func(path string, _ fs.FileInfo) error {
			name, err := filepath.Rel(base, path)
			if name != "." && filepath.Clean(path) != string(a.File) {
				names = append(names, filepath.ToSlash(name))
				paths = append(paths, path)
			}
			return err
		}
		top := filepath.Join(base, source)
		info, err := os.Lstat(top)
		if err = cmp.Or(err, add(top, info)); err == nil && info.IsDir() {
			err = safefile.Walk(safefile.Host, top, add)
		}
		if err != nil {
			return nil, err
		}
	}
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		z := zip.NewWriter(w)
		var err error
		for i := 0; i < len(names) && err == nil; i++ {
			err = panics.Catch(func() error { return addZipped(z, names[i], paths[i]) })
		}
		w.CloseWithError(cmp.Or(err, z.Close()))
	}()
	return names, safefile.Copy(safefile.Host, string(a.File), r, safefile.Attrs{})
}

func addZipped(z *zip.Writer, name, path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	header, err := zip.FileInfoHeader(info)
	if err != nil {
		return err
	}
	header.Name, header.Method = name, zip.Deflate
	if info.IsDir() {
		header.Name += "/"
	}
	w, err := z.CreateHeader(header)
	if target, notLink := os.Readlink(path); err == nil && notLink == nil {
		_, err = io.WriteString(w, target)
	}
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	return (&Fetched{Path: path}).Read(func(r *io.SectionReader) error {
		_, err := io.Copy(w, r)
		return err
	})
}

func archiveTar(ctx context.Context, env *runtime.Env, a struct {
	Options fn.Command `arg:"options,required" doc:"Options of tar, such as czf."`
	File    FilePath   `arg:"tarfile,required" doc:"The archive."`
	Sources fn.Names   `arg:"sources" doc:"Paths or globs of what goes in, or comes out."`
	Dest    FilePath   `arg:"dest" doc:"Folder to extract into."`
	Cwd     FilePath   `arg:"cwd" doc:"Folder to run it in."`
	RunAs   string     `arg:"runas,keyword" doc:"User to run it as."`
	_       fn.Lacks   `arg:"template"`
}) ([]string, error) {
	file := string(a.File)
	if !filepath.IsAbs(file) {
		file = "./" + file // tar would take host:name for a remote archive
	}
	argv := slices.Concat([]string{"tar"}, strings.Fields(a.Options.String()), []string{file})
	if a.Dest != "" {
		argv = append(argv, "-C", string(a.Dest))
	}
	argv = slices.Concat(argv, []string{"--"}, archiveSources(a.Sources, string(a.Cwd)))
	return printedLines(env.Must(ctx, runtime.Process{Argv: argv, Dir: string(a.Cwd), User: a.RunAs, MergeStderr: true}))
}

type gzipOptions struct {
	RunAs   string     `arg:"runas,keyword" doc:"User to run it as."`
	Options fn.Command `arg:"options,keyword" doc:"Further options."`
	_       fn.Lacks   `arg:"template"`
}

func (o gzipOptions) run(ctx context.Context, env *runtime.Env, program string, file FilePath) ([]string, error) {
	argv := slices.Concat([]string{program}, strings.Fields(o.Options.String()), []string{"--", string(file)})
	return printedLines(env.Must(ctx, runtime.Process{Argv: argv, User: o.RunAs, MergeStderr: true}))
}

func printedLines(out string, err error) ([]string, error) {
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}
