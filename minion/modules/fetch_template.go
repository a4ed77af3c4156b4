package modules

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
)

// Templating says how a file is rendered. It may be embedded in an argument struct.
type Templating struct {
	Template string      `arg:"template" doc:"Template engine, such as jinja."`
	Context  *value.Dict `arg:"context" doc:"Variables for the template."`
	Defaults *value.Dict `arg:"defaults" doc:"Variables that context may override."`
}

// Renders reports whether an engine is named.
func (t Templating) Renders() bool {
	return t.Template != "" && t.Template != "False" && t.Template != "None"
}

// FetchText gets a file and renders it. The result is a string, or marked text.
func (e *Env) FetchText(ctx context.Context, r FetchRequest, t Templating) (any, error) {
	f, err := e.Fetch(ctx, r)
	if err != nil {
		return nil, err
	}
	return e.RenderFetched(ctx, f, t, map[string]any{"name": r.Name})
}

// binaryProbe is how many bytes at a file's start decide whether it is binary.
const binaryProbe = 2048

// IsBinary reports whether the content begins with something else than UTF-8 text. Such a file is never a template.
func (f *Fetched) IsBinary() (binary bool, err error) {
	err = f.Read(func(r *io.SectionReader) error {
		head, err := io.ReadAll(io.LimitReader(r, binaryProbe+utf8.UTFMax))
		for at := 0; at < min(len(head), binaryProbe) && !binary; {
			c, size := utf8.DecodeRune(head[at:])
			binary = c == 0 || c == utf8.RuneError && size == 1
			at += size
		}
		return err
	})
	return binary, err
}

// CheckRenderTo refuses a destination that is the template itself, which would be lost.
func (f *Fetched) CheckRenderTo(dest string) error {
	if f.Path == "" {
		return nil
	}
	from, _ := filepath.EvalSymlinks(f.Path) // empty for what is missing, and so cannot be lost
	if to, _ := filepath.EvalSymlinks(dest); to != "" && to == from {
		return fmt.Errorf("%s is its own template, which rendering would overwrite; keep the template in another file", dest)
	}
	return nil
}

// RenderFetched returns a file's content, rendered if an engine is named and it is not binary. The template also sees
// vars, which may be nil.
func (e *Env) RenderFetched(ctx context.Context, f *Fetched, t Templating, vars map[string]any) (any, error) {
	data, err := f.Bytes()
	if err != nil || !t.Renders() {
		return string(data), err
	}
	if binary, err := FetchedBytes(data).IsBinary(); err != nil || binary || bytes.IndexByte(data, 0) >= 0 {
		return string(data), err
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("the template %s has bytes that are not UTF-8; convert it, or do not render it", f.Name)
	}
	if vars == nil {
		vars = map[string]any{}
	}
	vars["source"], vars["tplfile"], vars["tpldir"] = f.Name, f.file, path.Dir(f.file)
	text, err := e.RenderTemplate(ctx, render.File{Name: f.file, Env: f.saltenv, Text: source.Decode(data), Vars: vars}, t)
	if err == nil && t.Template == "jinja" && bytes.HasPrefix(data, []byte("\uFEFF")) {
		text = value.Concat("\uFEFF", text) // Decode took the byte order mark off
	}
	return text, err
}

// RenderTemplate renders a text if an engine is named. It adds the context to the file's variables.
func (e *Env) RenderTemplate(ctx context.Context, file render.File, t Templating) (any, error) {
	if !t.Renders() {
		return file.Text, nil
	}
	if file.Env = cmp.Or(file.Env, e.Saltenv); file.Vars == nil {
		file.Vars = map[string]any{}
	}
	file.Vars["opts"] = jinja.Lazy(func() any {
		opts := e.Config.Opts.DeepCopy()
		opts.Set("test", e.Test)
		return opts
	})
	merged := t.Defaults.DeepCopy()
	value.Merge(merged, t.Context, false)
	for name, v := range merged.All() {
		file.Vars[value.Str(name)] = v
	}
	text, err := e.Renderer(ctx).Pipe(ctx, file, t.Template)
	if _, ok := value.String(text); err == nil && !ok {
		err = fmt.Errorf("the template engine %s gave a %s, want text", t.Template, value.TypeName(text))
	}
	return text, err
}
