package check

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

var saltPatterns = sync.OnceValue(func() (p struct{ def, alias, renames, rename, dynamic, doc *regexp.Regexp }) {
	p.def = regexp.MustCompile(`(?m)^def (\w+)\(`)
	p.alias = regexp.MustCompile(`(?m)^(?:([a-zA-Z]\w*) = (\w+)\s*$|[ \t]*([a-zA-Z]\w*) = [\w.]*(?:alias|namespaced)_function\(\s*([\w.]+))`)
	p.renames = regexp.MustCompile(`(?m)^__func_alias__ = \{[^}]*`)
	p.rename = regexp.MustCompile(`['"](\w+)['"]\s*:\s*['"](\w+)['"]`)
	p.dynamic = regexp.MustCompile(`globals\(\)(?:\[[^\n]*\] = |\.update\()|setattr\(\s*sys\.modules`)
	p.doc = regexp.MustCompile(`(?s)""".*?"""`)
	return p
})

// saltFile is the source of a module of Salt's or of an extension.
type saltFile struct {
	functions map[string]*saltFunction
	// dynamic is set if it makes more functions as it loads.
	dynamic bool
}

// saltFunction is the signature of a function in a saltFile.
type saltFunction struct {
	params []fn.Param
	doc    string
	// connects is set if it uses a part of Salt's master or minion, which the host refuses.
	connects bool
}

// anyArguments stands for a function whose parameters the source does not show.
var anyArguments = &saltFunction{params: []fn.Param{{Name: "*"}, {Name: "**"}}}

func (f *saltFunction) Params() []fn.Param { return f.params }

func (f *saltFunction) Check(args fn.Args) error {
	names := make([]string, len(f.params))
	for i, p := range f.params {
		names[i] = p.Name
	}
	for key := range args.Keywords.All() {
		if name := value.Str(key); args.Warn != nil && !slices.Contains(names, name) && !slices.Contains(names, "**") {
			args.Warn(fmt.Sprintf("there is no argument %q%s", name, source.Suggest(name, names)))
		}
	}
	return nil
}

// readSaltFile finds the functions of a module, under the names that Salt's loader gives them.
func readSaltFile(path string) *saltFile {
	text, _ := os.ReadFile(path) // what cannot be read supplies nothing
	s, p := newScript(path, string(text)), saltPatterns()
	file := &saltFile{functions: map[string]*saltFunction{}, dynamic: p.dynamic.MatchString(s.bare)}
	bodies, refused := map[string]string{}, python.RefusedCalls(s.bare)
	defs := p.def.FindAllStringSubmatchIndex(s.bare, -1)
	for i, m := range defs {
		name, end := s.bare[m[2]:m[3]], len(s.bare)
		if i+1 < len(defs) {
			end = defs[i+1][0]
		}
		bodies[name] = s.bare[m[1]:end]
		file.functions[name] = &saltFunction{
			params: parameters(bodies[name]), doc: strings.Trim(string(p.doc.Find(text[m[1]:end])), `"`),
			connects: slices.ContainsFunc(refused, func(call string) bool { return strings.Contains(bodies[name], call) }),
		}
	}
	file.spreadConnects(bodies)
	for _, m := range p.alias.FindAllStringSubmatch(s.bare, -1) {
		if same := file.functions[m[2]]; same != nil {
			file.functions[m[1]] = same
		} else if m[3] != "" {
			file.functions[m[3]] = cmp.Or(file.functions[m[4]], anyArguments)
		}
	}
	for _, m := range p.rename.FindAllStringSubmatch(p.renames.FindString(s.code), -1) {
		if f := file.functions[m[1]]; f != nil {
			delete(file.functions, m[1])
			file.functions[m[2]] = f
		}
	}
	return file
}

// spreadConnects marks the functions that call one which connects.
func (file *saltFile) spreadConnects(bodies map[string]string) {
	var pending []string
	for name, f := range file.functions {
		if f.connects {
			pending = append(pending, name)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for name, f := range file.functions {
			if !f.connects && strings.Contains(bodies[name], " "+pending[0]+"(") {
				f.connects = true
				pending = append(pending, name)
			}
		}
	}
}

// function returns a public function, or nil.
func (file *saltFile) function(name string) *saltFunction {
	if strings.HasPrefix(name, "_") {
		return nil
	} else if f := file.functions[name]; f != nil || !file.dynamic {
		return f
	}
	return anyArguments
}

// parameters reads those of a def, from the text after its opening parenthesis. The text has no strings or comments.
func parameters(text string) (params []fn.Param) {
	keywordOnly := false
	for i, start, depth := 0, 0, 0; i < len(text) && depth >= 0; i++ {
		if strings.IndexByte("([{", text[i]) >= 0 {
			depth++
		} else if strings.IndexByte(")]}", text[i]) >= 0 {
			depth--
		}
		if depth > 0 || depth == 0 && text[i] != ',' {
			continue
		}
		name, _, _ := strings.Cut(text[start:i], "=")
		name, _, _ = strings.Cut(name, ":")
		name, start = strings.TrimSpace(name), i+1
		switch {
		case strings.HasPrefix(name, "**"):
			params = append(params, fn.Param{Name: "**"})
		case name == "*":
			keywordOnly = true
		case strings.HasPrefix(name, "*"):
			params = append(params, fn.Param{Name: "*"})
		case name != "" && name != "/":
			params = append(params, fn.Param{Name: name, Keyword: keywordOnly})
		}
	}
	return params
}
