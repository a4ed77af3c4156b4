package check

import (
	_ "embed"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
)

// standardLibrary names the modules that Python brings along, without those that newer releases have dropped.
//
//go:embed stdlib.txt
var standardLibrary string

// moduleKinds are the kinds of module that Salt loads from a tree.
const moduleKinds = `auth beacons cache clouds engines executors fileserver grains log_handlers matchers modules netapi output pillar
proxy queues renderers returners roster runners sdb serializers states thorium tokens tops utils wheel wrapper`

// customModule is a file of the site's own Python.
type customModule struct {
	kind, path, text string
	// names are those that its module may have.
	names []string
}

// findModules reads the custom modules of the state trees and of the folders that options name.
func (c *checker) findModules(trees []*tree, daemons []*daemon) (found []customModule) {
	seen := map[[3]string]bool{} // through links or options, one file may be a module of several kinds
	add := func(kind, name, path string) {
		if !strings.HasSuffix(name, ".py") {
			return
		}
		stem, _, _ := strings.Cut(strings.TrimSuffix(name, ".py"), "/")
		text, resolved, ok := c.contents(path)
		if !ok || seen[[3]string{kind, stem, resolved}] {
			return
		}
		seen[[3]string{kind, stem, resolved}] = true
		if python.Loads(kind) {
			m := customModule{kind, path, text, python.Names(stem, text)}
			c.custom[kind], found = append(c.custom[kind], m), append(found, m)
		} else if stem != "__init__" {
			c.lacks(Place{File: path}, "kind of module", "_"+kind, "")
		}
	}
	kinds := strings.Fields(moduleKinds)
	for _, t := range trees {
		for _, f := range t.files {
			folder, name, _ := strings.Cut(f.name, "/")
			if kind, ok := strings.CutPrefix(folder, "_"); ok && t.kind == stateTree && slices.Contains(kinds, kind) {
				add(kind, name, f.path)
			}
		}
	}
	for _, d := range daemons {
		for _, kind := range kinds {
			for _, dir := range d.moduleFolders(kind) {
				_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error { // it is never stopped
					if !os.IsNotExist(err) {
						c.unread(filepath.Join(dir, name), err)
						add(kind, name, filepath.Join(dir, name))
					}
					return nil
				})
			}
		}
	}
	return found
}

// moduleFolders returns where the configuration has modules of a kind, beside the tree.
func (d *daemon) moduleFolders(kind string) []string {
	opts := d.written.Opts
	folders, _ := fn.Convert[[]string](opts.Get(python.DirsOption(kind))) // what is no list of folders names none
	parents, _ := fn.Convert[[]string](opts.Get("module_dirs"))
	if kind == "modules" { // the files at the top of those are execution modules, and the folders are other kinds
		folders = slices.DeleteFunc(folders, func(dir string) bool {
			matches, _ := filepath.Glob(filepath.Join(dir, "*.py"))
			return matches == nil
		})
	}
	var below []string
	for _, dir := range parents {
		below = append(below, filepath.Join(dir, kind), filepath.Join(dir, "_"+kind))
	}
	if dir := opts.Str("extension_modules"); dir != "" {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(d.RootDir, dir)
		}
		below = append(below, filepath.Join(dir, kind))
	}
	return append(below, folders...)
}

// moduleSources finds functions in the source of the site's modules of one kind. Their signatures are unknown, and nil.
type moduleSources struct {
	checker *checker
	kind    string
}

func (m moduleSources) Override(name string) (signature, bool) {
	return nil, m.checker.customHas(m.kind, name, true)
}

func (m moduleSources) MayHave(name string) bool { return m.checker.customHas(m.kind, name, false) }

// Find takes a function that the source may define for one that exists.
func (moduleSources) Find(string) (signature, error) { return nil, nil }

func (c *checker) hasCustom(kind, module string) bool {
	return slices.ContainsFunc(c.custom[kind], func(m customModule) bool { return slices.Contains(m.names, module) })
}

// customHas reports whether a custom module may have a function. With surely, it must be plain to see.
func (c *checker) customHas(kind, name string, surely bool) bool {
	module, function, _ := strings.Cut(name, ".")
	if !c.hasCustom(kind, module) {
		return false
	}
	function = regexp.QuoteMeta(function)
	pattern := `(?m)^def ` + function + `_?\(`
	if !surely { // by an assignment, an import, __func_alias__, or in a way that names nothing
		pattern += `|^\s*(?:def )?` + function + `\s*[=(]|import .*\b` + function + `\b|:\s*['"]` + function + `['"]|import \*|globals\(\)|setattr\(`
	}
	defines := regexp.MustCompile(pattern)
	return slices.ContainsFunc(c.custom[kind], func(m customModule) bool { return slices.Contains(m.names, module) && defines.MatchString(m.text) })
}

var pythonPatterns = sync.OnceValue(func() (p struct{ imports, dotted, table, dunder, hook *regexp.Regexp }) {
	p.imports = regexp.MustCompile(`(?m)^([ \t]*)(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:\\\n|[^\n;])+)`)
	p.dotted = regexp.MustCompile(`[\w.]*\w\.\w+`)
	p.table = regexp.MustCompile(`\b(?:__)?(salt|states__|runners__|utils__)(?:__)?\[\s*(?:['"](\w+\.\w+)['"]\s*\]|\S)`)
	p.dunder = regexp.MustCompile(`\b__(?:running|lowstate|proxy)__`)
	p.hook = regexp.MustCompile(`(?m)^def (mod_init|mod_aggregate|mod_beacon)\b`)
	return p
})

// python checks the imports of a module of some kind, and the functions that it calls by name.
func (c *checker) python(file, kind, text string) {
	s, p := newScript(file, text), pythonPatterns()
	c.imports(s)
	asked := askedFor(s.code)
	families := map[string]family{"states": stateFunction, "runners": runner}
	bindings := s.bindings()
	for _, m := range p.table.FindAllStringSubmatchIndex(s.code, -1) {
		at, table, name := s.place(m[0]), strings.Trim(s.code[m[2]:m[3]], "_"), hole
		if m[4] >= 0 {
			name = s.code[m[4]:m[5]]
		}
		families["salt"] = c.saltTable(kind, bindings, m[0], name)
		switch f := families[table]; {
		case s.bare[m[0]] == ' ', s.bare[m[0]] != '_' && !strings.HasSuffix(file, ".sls"): // only a template has plain salt
		case table == "utils":
			if !computed(name) && !c.customHas("utils", name, false) && python.Lacks("salt.utils."+name) != "" {
				c.lacksUnlessSalt(c.salt.has("utils", name), at, "utility", name, "")
			}
		case !c.has(f, name) && asked[name]:
			c.add(Unjudged, at, Subject{f.noun, name}, "Natron lacks %s, and the module asks whether it is there", name)
		default:
			c.find(at, f, name)
		}
	}
	for _, span := range p.dunder.FindAllStringIndex(s.bare, -1) {
		if at, name := s.place(span[0]), s.bare[span[0]:span[1]]; c.salt.installed == nil {
			c.lacks(at, "Python global", name, "")
		} else {
			c.add(Ignored, at, Subject{"Python global", name}, "%s is always empty in Natron", name)
		}
	}
	for _, m := range p.hook.FindAllStringSubmatchIndex(s.bare, -1) {
		if hook := s.bare[m[2]:m[3]]; hook != "mod_init" || c.salt.installed == nil {
			c.add(Ignored, s.place(m[0]), Subject{"hook", hook}, "Natron does not call %s", hook)
		}
	}
}

// saltTable returns what __salt__ holds at an offset in a module of some kind. Where that may be execution functions or
// runners, it is whichever has the name.
func (c *checker) saltTable(kind string, bindings []binding, offset int, name string) family {
	usual := execution
	if kind == "runners" {
		usual = runner
	}
	holds := usual
	if kind == "utils" || kind == "engines" { // the master may be where these run
		holds = family{}
	}
	for _, b := range bindings {
		if b.start <= offset && offset < b.end {
			holds = b.holds
		}
	}
	if holds != (family{}) {
		return holds
	}
	for _, f := range []family{execution, runner} {
		if c.has(f, name) {
			return f
		}
	}
	return usual
}

// imported checks a dotted name that a script imports, or reads from the package salt. Said has what was noted before.
func (c *checker) imported(at Place, dotted string, tried bool, said map[string]bool) {
	top, _, _ := strings.Cut(dotted, ".")
	if top != "salt" {
		if !said[top] && !slices.Contains(strings.Fields(standardLibrary), top) && !c.hasCustom("utils", top) && !hasNeighbour(at.File, top) {
			c.add(Unjudged, at, Subject{"Python import", top}, "%s has to be installed for %s", top, c.salt.interpreter())
		}
		said[top] = true
		return
	}
	ours := python.Lacks(dotted)
	if ours == "" { // it fills in where an installed Salt has dropped a name
		return
	}
	theirs := c.salt.lacksImport(dotted)
	missing := max(theirs, ours) // the longer, since both begin the name
	switch about := (Subject{"Python import", missing}); {
	case said[missing]:
	case tried && (theirs != "" || c.salt.installed == nil):
		c.add(Unjudged, at, about, "Natron lacks %s, and the module is prepared for that import to fail", missing)
	case tried:
	default:
		c.lacksUnlessSalt(theirs == "", at, about.Kind, missing, "")
	}
	said[missing] = true
}

// imports checks what a script imports, and what it then reads from the package salt.
func (c *checker) imports(s *script) {
	said, bound := map[string]bool{}, map[string]string{}
	judge := func(offset int, dotted string, tried bool) { c.imported(s.place(offset), dotted, tried, said) }
	for _, m := range pythonPatterns().imports.FindAllStringSubmatchIndex(s.bare, -1) {
		from := ""
		if m[4] >= 0 {
			from = s.bare[m[4]:m[5]] + "."
		}
		for name := range strings.SplitSeq(strings.NewReplacer("(", "", ")", "", `\`, "").Replace(s.bare[m[6]:m[7]]), ",") {
			words := strings.Fields(name)
			if len(words) == 0 || strings.HasPrefix(from, ".") {
				continue
			}
			dotted := strings.TrimSuffix(from+words[0], ".*")
			judge(m[3], dotted, s.tried(m[0], m[3]-m[2]))
			if top, _, _ := strings.Cut(dotted, "."); top == "salt" && from == "" && len(words) == 1 {
				bound[top] = top
			} else if top == "salt" {
				bound[words[len(words)-1]] = dotted
			}
		}
	}
	for _, span := range pythonPatterns().dotted.FindAllStringIndex(s.bare, -1) {
		if first, rest, _ := strings.Cut(s.bare[span[0]:span[1]], "."); bound[first] != "" {
			judge(span[0], bound[first]+"."+rest, false)
		}
	}
}

func hasNeighbour(file, module string) bool {
	return slices.ContainsFunc([]string{module + ".py", module}, func(name string) bool {
		path := filepath.Join(filepath.Dir(file), name)
		_, err := os.Stat(path)
		return err == nil && path != file
	})
}
