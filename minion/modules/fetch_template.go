package modules

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/minion/runtime"
)

// FetchText gets a file and renders it. The result is a string, or marked text.
func FetchText(ctx context.Context, env *runtime.Env, r FetchRequest, t runtime.Templating) (any, error) {
	f, err := Fetch(ctx, env, r)
	if err != nil {
		return nil, err
	}
	return RenderFetched(ctx, env, f, t, map[string]any{"name": r.Name})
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
func RenderFetched(ctx context.Context, env *runtime.Env, f *Fetched, t runtime.Templating, vars map[string]any) (any, error) {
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
	text, err := env.RenderTemplate(ctx, render.File{Name: f.file, Env: f.saltenv, Text: source.Decode(data), Vars: vars}, t)
	if err == nil && t.Template == "jinja" && bytes.HasPrefix(data, []byte("\uFEFF")) {
		text = value.Concat("\uFEFF", text) // Decode took the byte order mark off
	}
	return text, err
}
