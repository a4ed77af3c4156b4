package states

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

// keepableMode is a mode, or "keep" for that of the source.
type keepableMode struct {
	safefile.Mode
	keep bool
}

func (m *keepableMode) SetArg(e value.Entry) error {
	m.keep = strings.EqualFold(value.Str(e.Value), "keep")
	if m.keep {
		return nil
	}
	return m.Mode.SetArg(e)
}

// fileSourceArgs say where content comes from, and how it is verified.
type fileSourceArgs struct {
	Source     any    `arg:"source" doc:"A salt://, http(s):// or file:// URL or a path, or a list of which the first that exists is taken."`
	Hash       any    `arg:"source_hash" doc:"The source's digest, or the URL of a file of digests."`
	HashName   string `arg:"source_hash_name" doc:"Name to look for in the file of digests."`
	SkipVerify bool   `arg:"skip_verify" doc:"Allow a download without source_hash."`
	VerifySSL  bool   `arg:"verify_ssl" default:"True" doc:"Check the server's certificate."`
	KeepSource bool   `arg:"keep_source" default:"True" doc:"Keep the source in the cache."`
	UseETag    bool   `arg:"use_etag" doc:"Allow a download without source_hash, and repeat it only if the server's ETag has changed."`
}

func (a fileSourceArgs) request(name string) modules.FetchRequest {
	return modules.FetchRequest{
		Source: a.Source, Hash: a.Hash, HashName: a.HashName, Name: name, SkipVerify: a.SkipVerify, Insecure: !a.VerifySSL,
		UseETag: a.UseETag,
	}
}

// release drops a download that is not to be kept.
func (a fileSourceArgs) release(f *modules.Fetched) {
	if f != nil && f.Downloaded && !a.KeepSource {
		_ = os.Remove(f.Path) // it is only a cache
	}
}

// wholeFileArgs are shared by file.managed and file.serialize.
type wholeFileArgs struct {
	fileOwnerArgs
	Mode           keepableMode  `arg:"mode" doc:"Octal mode, or keep for that of the source."`
	Makedirs       bool          `arg:"makedirs" doc:"Make missing folders above it."`
	DirMode        safefile.Mode `arg:"dir_mode" doc:"Mode of those folders. The default follows from mode."`
	Create         bool          `arg:"create" default:"True" doc:"False leaves a missing file missing."`
	Backup         any           `arg:"backup" doc:"minion keeps the replaced content in the minion's cache."`
	ShowChanges    bool          `arg:"show_changes" default:"True" doc:"Report a diff."`
	ShowDiff       bool          `arg:"show_diff" default:"True" doc:"Another name for show_changes."`
	FollowSymlinks bool          `arg:"follow_symlinks" default:"True" doc:"False replaces a link, and not the file that it leads to."`
	Encoding       string        `arg:"encoding" doc:"utf-8, utf-8-sig, utf-16, utf-16-le, utf-16-be, latin-1 or cp1252."`
	EncodingErrors string        `arg:"encoding_errors" default:"strict" doc:"strict fails on a character that the encoding lacks."`
	CheckCmd       []fn.Command  `arg:"check_cmd" doc:"Command that is given a file with the new content, and must succeed."`
	TmpDir         string        `arg:"tmp_dir" doc:"Folder for that file."`
	TmpExt         string        `arg:"tmp_ext" doc:"Suffix for that file."`
	_              fn.Lacks      `arg:"attrs,selinux"`
}

// spelled is any value, with a number as it was written.
type spelled struct{ v any }

func (s *spelled) SetArg(e value.Entry) error {
	s.v = e.Value
	if e.Raw != "" {
		s.v = e.Raw
	}
	return nil
}

type fileManagedArgs struct {
	fileNameArg
	fileSourceArgs
	wholeFileArgs
	runtime.Templating
	Replace    bool     `arg:"replace" default:"True" doc:"False leaves the content of an existing file alone."`
	Contents   spelled  `arg:"contents" doc:"The content, as text or a list of lines."`
	Pillar     []string `arg:"contents_pillar" doc:"Pillar keys that hold the content."`
	Grains     []string `arg:"contents_grains" doc:"Grains that hold the content."`
	Newline    bool     `arg:"contents_newline" default:"True" doc:"End such content with a line break."`
	Delimiter  string   `arg:"contents_delimiter" default:":" doc:"What separates the steps of those keys."`
	AllowEmpty bool     `arg:"allow_empty" default:"True" doc:"False fails if such content is empty."`
}

func fileManaged(ctx context.Context, env *Env, a fileManagedArgs) (Plan, error) {
	given := 0
	for _, is := range [...]bool{value.Truth(a.Source), a.Contents.v != nil, a.Pillar != nil, a.Grains != nil} {
		if is {
			given++
		}
	}
	if given > 1 {
		return Plan{}, errors.New("give only one of source, contents, contents_pillar and contents_grains")
	}
	a.Defaults = withExtraArguments[fileManagedArgs](env, a.Templating)
	if texts, err := accumulated(ctx, env, a.path()); err != nil {
		return Plan{}, err
	} else if texts.Len() > 0 && a.Renders() {
		a.Defaults.Set("accumulator", texts)
	}
	var fetched *modules.Fetched
	plan, err := a.plan(ctx, env, a.path(), func(w *wantedFile, old fs.FileInfo) (err error) {
		w.once = !a.Replace && given > 0
		switch {
		case given == 0 || old != nil && !a.Replace:
		case value.Truth(a.Source):
			fetched, err = a.fromSource(ctx, env.Env, w, old)
		case a.Mode.keep:
			err = errors.New("mode: keep needs a source")
		default:
			w.content, err = a.fromContents(ctx, env)
		}
		return err
	})
	apply := plan.Apply
	if apply == nil {
		a.release(fetched)
		return plan, err
	}
	plan.Apply = func(ctx context.Context) (Report, error) {
		defer a.release(fetched)
		if fetched != nil && a.KeepSource {
			if _, err := modules.CacheFile(env.Env, fetched); err != nil {
				env.Log.Warn("cannot keep a source in the cache", "source", fetched.Name, "error", err)
			}
		} else if fetched != nil {
			modules.UncacheTreeFile(env.Env, fetched)
		}
		return apply(ctx)
	}
	return plan, nil
}

func (a fileManagedArgs) vars() map[string]any {
	vars := map[string]any{"name": a.path(), "source": nil, "user": nil, "group": nil, "mode": nil}
	for name, v := range map[string]string{"user": a.user(), "group": a.Group} {
		if v != "" {
			vars[name] = v
		}
	}
	if a.Mode.Given() {
		vars["mode"] = a.Mode.String()
	}
	return vars
}

func (a fileManagedArgs) fromSource(ctx context.Context, env *runtime.Env, w *wantedFile, old fs.FileInfo) (*modules.Fetched, error) {
	request := a.request(a.path())
	if modules.IsDownload(a.Source) && !a.Renders() && old != nil && !isSymlink(old) {
		want, err := modules.SourceDigest(ctx, env, request)
		if err != nil || want.Sum != "" && want.Check(&modules.Fetched{Path: w.path}) == nil {
			return nil, err // the file is already what would be downloaded
		}
		request.Hash = want.Sum
	}
	f, err := modules.Fetch(ctx, env, request)
	if err == nil && a.Mode.keep {
		w.attrs.Mode, err = f.Mode()
	}
	w.content = (fileContent{Fetched: f, sourced: true})
	if err != nil || !a.Renders() {
		return f, err
	}
	if binary, err := f.IsBinary(); err != nil || binary {
		return f, err
	}
	if !isSymlink(old) { // a link is replaced, and what it leads to stays
		if err := f.CheckRenderTo(w.path); err != nil {
			return f, err
		}
	}
	text, err := modules.RenderFetched(ctx, env, f, a.Templating, a.vars())
	w.content = textContent(text)
	w.content.sourced = true
	return f, err
}

func (a fileManagedArgs) fromContents(ctx context.Context, env *Env) (fileContent, error) {
	contents := a.Contents.v
	if contents == nil {
		place, what := env.Grains.Get(), "grain"
		if a.Pillar != nil {
			place = env.Pillar(ctx)
			what = "pillar key"
		}
		list := value.NewList()
		for _, key := range slices.Concat(a.Pillar, a.Grains) {
			v, _ := value.Traverse(place, key, a.Delimiter)
			if v == nil {
				return fileContent{}, fmt.Errorf("the %s %q does not exist", what, key)
			}
			list.Items = append(list.Items, listOrOne(v)...)
		}
		contents = list
	}
	text := joinContents(listOrOne(contents), a.Newline)
	if !a.AllowEmpty && value.Str(text) == "" {
		return fileContent{}, errors.New("the content is empty, and allow_empty is False")
	}
	text, err := env.RenderTemplate(ctx, render.File{Name: "the contents of " + a.path(), Text: text, Vars: a.vars()}, a.Templating)
	return textContent(text), err
}

func listOrOne(v any) []any {
	if items, ok := value.Items(v); ok {
		return items
	}
	return []any{v}
}

// joinContents ends each line with LF. A single binary part is left as it is.
func joinContents(parts []any, newline bool) any {
	var b value.Builder
	for _, part := range parts {
		part = value.Concat(part)
		text, at := value.Str(part), 0
		if len(parts) == 1 && (!utf8.ValidString(text) || strings.Contains(text, "\x00")) {
			return part
		}
		for line := range strings.Lines(text) {
			b.Write(value.Substring(part, at, at+len(strings.TrimRight(line, "\r\n"))))
			b.WriteString("\n")
			at += len(line)
		}
	}
	if !newline {
		return value.Substring(b.Value(), 0, len(strings.TrimRight(value.Str(b.Value()), "\n")))
	}
	return b.Value()
}

// plan is the plan for one file, whose content the function fills in.
func (a wholeFileArgs) plan(ctx context.Context, env *Env, path string, fill func(*wantedFile, fs.FileInfo) error) (Plan, error) {
	attrs, err := a.attrs(env, a.Mode.Mode)
	if err != nil {
		return Plan{}, err
	}
	old, err := inspectPath(safefile.Host, path)
	if isSymlink(old) && a.FollowSymlinks {
		if path, err = safefile.Resolve(path); err == nil {
			old, err = inspectPath(safefile.Host, path)
		}
	}
	switch {
	case err != nil:
		return Plan{}, err
	case old == nil && !a.Create:
		return Unchanged(path + " is not there, and create is False."), nil
	case old != nil && old.IsDir():
		return Plan{}, fmt.Errorf("%s is a folder", path)
	case old != nil && !old.Mode().IsRegular() && !isSymlink(old):
		return Plan{}, fmt.Errorf("%s is not a regular file", path)
	}
	w := wantedFile{name: path, path: path, attrs: attrs, owner: a.fileOwnerArgs, backup: a.Backup, hideDiff: !a.ShowChanges || !a.ShowDiff}
	if err := fill(&w, old); err != nil {
		return Plan{}, err
	}
	if err := a.encode(&w.content); err != nil {
		return Plan{}, err
	}
	work, err := w.compare(ctx, env, safefile.Host, old)
	if err != nil || work.changes.Len() == 0 {
		return Unchanged(path + " is as it should be."), err
	}
	what := "updated"
	if old == nil {
		what = "created"
	}
	plan := Change(path, what, work.changes, func(ctx context.Context) error { return a.apply(ctx, env, work) })
	plan.Changes = work.plannedChanges()
	return plan, nil
}

func (a wholeFileArgs) apply(ctx context.Context, env *Env, work fileWork) error {
	if work.write && len(a.CheckCmd) > 0 {
		if err := a.check(ctx, env, work.content); err != nil {
			return err
		}
	}
	if work.old == nil {
		folders := work.attrs
		folders.Mode = work.attrs.Mode.Searchable()
		if a.DirMode.Given() {
			folders.Mode = a.DirMode
		}
		if err := ensureParent(work.path, a.Makedirs, folders); err != nil {
			return err
		}
	}
	return work.apply(env, safefile.Host)
}

// check runs check_cmd on a copy of the content that only the minion's user can read.
func (a wholeFileArgs) check(ctx context.Context, env *Env, content fileContent) error {
	suffix := a.TmpExt
	if suffix != "" && !strings.HasPrefix(suffix, ".") {
		suffix = "." + suffix
	}
	candidate, err := os.CreateTemp(a.TmpDir, "natron-check-*"+suffix)
	if err != nil {
		return err
	}
	candidate.Close()
	defer os.Remove(candidate.Name())
	if err := content.Save(safefile.Host, candidate.Name(), safefile.Attrs{}); err != nil {
		return err
	}
	for _, command := range a.CheckCmd {
		line := strings.TrimSpace(command.String()) + " " + runtime.PathWord(candidate.Name())
		out, err := env.Exec(ctx, runtime.Process{Argv: runtime.ShellArgv(runtime.StandardShell, line), MergeStderr: true})
		if err != nil {
			return err
		}
		if out.Code != 0 {
			// What a checker prints often quotes the file.
			said := value.Marked(strings.TrimSpace(out.Stdout), value.Marks(content.text)|value.Marks(command.V))
			return fmt.Errorf("check_cmd refused the new content with exit code %d: %s", out.Code, value.Str(value.Mask(said)))
		}
	}
	return nil
}

// encode converts text that was made here. A source that is only copied keeps its bytes.
func (a wholeFileArgs) encode(content *fileContent) error {
	if a.Encoding == "" || content.text == nil {
		return nil
	}
	var to encoding.Encoding
	switch strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(a.Encoding)) {
	case "utf8":
		return nil
	case "utf8sig":
		to = unicode.UTF8BOM
	case "utf16":
		to = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case "utf16le":
		to = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		to = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "latin1", "iso88591":
		to = charmap.ISO8859_1
	case "cp1252", "windows1252":
		to = charmap.Windows1252
	default:
		return fmt.Errorf("Natron lacks the encoding %q", a.Encoding)
	}
	if a.EncodingErrors != "strict" {
		return fmt.Errorf("Natron lacks encoding_errors %q", a.EncodingErrors)
	}
	text, err := to.NewEncoder().String(value.Str(content.text))
	if err != nil {
		return fmt.Errorf("the content has a character that %s lacks", a.Encoding)
	}
	content.Fetched = modules.FetchedBytes([]byte(text))
	content.text = value.Marked(text, value.Marks(content.text))
	return nil
}
