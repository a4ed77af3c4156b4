package render

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
	"github.com/natronhq/natron/internal/tree/fileserver"
)

func (r *Renderer) jinja(ctx context.Context, file File, text any) (jinja.Output, error) {
	ctx = volatile.Watch(ctx)
	vars := make(map[string]any, len(r.Vars)+len(file.Vars)+6)
	locate(vars, file.Name)
	vars["tplpath"] = file.Name
	for name, v := range r.Vars {
		vars[name] = jinja.Shared(func() any { return force(v) })
	}
	vars["salt"], vars["saltenv"] = functions{ctx: ctx, table: r.Functions}, file.Env
	maps.Copy(vars, file.Vars)
	opts, _ := force(r.Vars["opts"]).(*value.Dict)
	syntax, err := syntaxOf(opts, value.Truth(file.Vars["sls"]))
	if err != nil {
		return jinja.Output{}, &source.Error{File: file.Name, Err: err}
	}
	template, err := syntax.Compile(file.Name, shield(text, vars))
	if err != nil {
		return jinja.Output{}, err
	}
	dir, _ := value.String(vars["tpldir"])
	env := &jinja.Env{Vars: vars, Dir: dir, KeepTypes: r.KeepTypes, AllowUndefined: value.Truth(opts.Get("allow_undefined"))}
	files := &loader{ctx: ctx, renderer: r, env: file.Env, dir: &env.Dir}
	env.Load, env.LoadLocal = files.load, files.loadLocal
	return template.Render(ctx, env)
}

func force(v any) any {
	if lazy, ok := v.(jinja.Lazy); ok {
		return lazy()
	}
	return v
}

// locate sets the variables that tell a template where it is.
func locate(vars map[string]any, name string) {
	dir, _ := path.Split(name)
	vars["tplfile"], vars["tpldir"] = name, path.Dir(name)
	vars["tpldot"] = strings.ReplaceAll(strings.TrimSuffix(dir, "/"), "/", ".")
}

// syntaxOf reads Jinja's options from the configuration, which has one set for SLS files and one for other templates.
func syntaxOf(opts *value.Dict, isSLS bool) (jinja.Syntax, error) {
	section := "jinja_env"
	if isSLS {
		section = "jinja_sls_env"
	}
	var syntax jinja.Syntax
	for key, v := range opts.Dict(section).All() {
		switch name := strings.ToLower(value.Str(key)); name {
		case "trim_blocks":
			syntax.TrimBlocks = value.Truth(v)
		case "lstrip_blocks":
			syntax.LstripBlocks = value.Truth(v)
		case "keep_trailing_newline":
			syntax.KeepTrailingNewline = value.Truth(v)
		default:
			if usual, known := fixedOptions[name]; known && value.Truth(v) && v != any(usual) {
				return syntax, fmt.Errorf("Natron lacks the option %s of %s", name, section)
			}
		}
	}
	syntax.TrimBlocks = syntax.TrimBlocks || value.Truth(opts.Get("jinja_trim_blocks"))
	syntax.LstripBlocks = syntax.LstripBlocks || value.Truth(opts.Get("jinja_lstrip_blocks"))
	return syntax, nil
}

// CheckSyntax refuses those of Jinja's options in a configuration that Natron lacks.
func CheckSyntax(opts *value.Dict) error {
	_, forSLS := syntaxOf(opts, true)
	_, forOthers := syntaxOf(opts, false)
	return errors.Join(forSLS, forOthers)
}

// fixedOptions are those of Jinja that can only have their usual value.
var fixedOptions = map[string]string{
	"block_start_string": "{%", "block_end_string": "%}", "variable_start_string": "{{", "variable_end_string": "}}",
	"comment_start_string": "{#", "comment_end_string": "#}", "line_statement_prefix": "", "line_comment_prefix": "",
	"newline_sequence": "\n",
}

// loader finds what the templates of one render import.
type loader struct {
	ctx      context.Context
	renderer *Renderer
	env      string
	// dir is the folder of the last template that was named from the root, which is where Salt starts a relative name.
	dir *string
}

func (l *loader) load(name, from string) (jinja.Source, error) {
	if l.renderer.Files == nil {
		return jinja.Source{}, errors.New("there is no state tree to import from")
	}
	if !isRelative(name) {
		found, err := l.read(name)
		if err == nil {
			*l.dir = path.Dir(found.Name)
		}
		return found, err
	}
	found, err := l.read(path.Join(path.Dir(from), name))
	if errors.Is(err, fs.ErrNotExist) && *l.dir != path.Dir(from) {
		if other, missing := l.read(path.Join(*l.dir, name)); missing == nil {
			return other, nil
		}
	}
	return found, err
}

func (l *loader) read(url string) (jinja.Source, error) {
	name, env, _ := fileserver.ParseURL(url, l.env)
	file, err := l.renderer.Load(l.ctx, env, path.Clean(name))
	return imported(file.Name, value.Str(file.Text)), err
}

// loadLocal reads a file of this machine: one with an absolute name, or beside a template that has one.
func (l *loader) loadLocal(name, from string) (jinja.Source, error) {
	if isRelative(name) {
		name = path.Join(path.Dir(from), name)
	}
	if !l.renderer.LocalImports || !filepath.IsAbs(name) {
		return jinja.Source{}, fs.ErrNotExist
	}
	volatile.Note(l.ctx)
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return jinja.Source{}, fmt.Errorf("%s is not a regular file", name)
	}
	data, err := os.ReadFile(name)
	return imported(name, source.Decode(data)), err
}

func isRelative(name string) bool {
	return strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../")
}

func imported(name, text string) jinja.Source {
	found := jinja.Source{Name: name, Text: text, Vars: map[string]any{}}
	locate(found.Vars, name)
	return found
}

// shield returns a template's source with each marked stretch moved into a variable, where it is only printed.
func shield(text any, vars map[string]any) string {
	t, ok := text.(*value.Text)
	if !ok {
		return value.Str(text)
	}
	var b strings.Builder
	count := 0
	for part, span := range t.Parts() {
		if span.Mark != 0 {
			count++
			name := fmt.Sprintf("__marked_%d", count)
			vars[name], part = value.Marked(part, span.Mark), "{{ "+name+" }}"
		}
		b.WriteString(part)
	}
	return b.String()
}
