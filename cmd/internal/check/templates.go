package check

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

// pipe notes the renderers of a pipe that are missing, and returns the names of all.
func (c *checker) pipe(at Place, pipe string) (names []string) {
	for stage := range strings.SplitSeq(pipe, "|") {
		name, _, _ := strings.Cut(strings.TrimSpace(stage), " ")
		if !slices.Contains([]string{"jinja", "yaml", "json", "text", "gpg", "py"}, name) && !c.hasCustom("renderers", name) {
			c.lacksModule(at, "renderer", "renderers", name)
		}
		c.noteModule(at.File, "renderers", name)
		names = append(names, name)
	}
	return names
}

// rendered checks a file's renderers and its template. It returns the outline of its data, or nil if there is none.
func (c *checker) rendered(file, text, usual string) (root *node, fragments []*node) {
	at := Place{file, 1}
	stages := strings.Split(strings.ReplaceAll(usual, " ", ""), "|")
	if first, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(first, "#!") && !strings.HasPrefix(first, "#!/") {
		stages = c.pipe(at, first[2:])
		text = text[len(first):]
	}
	templated := slices.Contains(stages, "jinja") && hasJinja(text)
	if templated {
		c.template(file, text)
	}
	// What is decrypted before it is parsed need not be valid as it is written.
	decrypted := slices.Contains(stages[:max(slices.Index(stages, "yaml"), 0)], "gpg") && strings.Contains(text, "BEGIN PGP MESSAGE")
	stages = slices.DeleteFunc(stages, func(name string) bool { return name == "jinja" || name == "gpg" })
	switch {
	case slices.Contains(stages, "py"):
		c.python(file, "modules", text)
		c.add(Unjudged, at, Subject{"renderer", "py"}, "what the Python of this file returns is not seen")
	case len(stages) == 0 || len(stages) == 1 && stages[0] == "text":
	case len(stages) > 1 || stages[0] != "yaml" && (stages[0] != "json" || templated):
		pipe := strings.Join(stages, "|")
		c.add(Unjudged, at, Subject{"renderer", pipe}, "what %s makes of this file is not seen", pipe)
	case templated || decrypted:
		return outline(text)
	default:
		parse := map[string]func(string, any) (any, error){"yaml": yaml.Parse, "json": yaml.ParseJSON}[stages[0]]
		data, err := parse(file, text)
		if err == nil {
			return nodeOf(entry, value.Entry{Value: data, Line: 1}, 0), nil
		}
		c.fault(Error, at, Subject{Kind: "syntax"}, err)
		return outline(text)
	}
	return nil, nil
}

func hasJinja(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

var templatePatterns = sync.OnceValue(func() (p struct{ imported, shadowed, salts, lackingTag, asks *regexp.Regexp }) {
	p.imported = regexp.MustCompile(`\{%[-+]?\s*(?:import\w*|from|include|extends)\s+['"]([^'"]+)['"]`)
	p.shadowed = regexp.MustCompile(`\{%[-+]?\s*(?:(?:set|for)\s+salt\b|(?:import\w*|from|load_\w+)\s[^%]*\b(?:as|import)\s+salt\b)`)
	p.salts = regexp.MustCompile(`\{%|\{\{[^}]*\b(?:salt|pillar|grains)\b`)
	p.lackingTag = regexp.MustCompile(`the tag "(\w+)" is unknown|lacks (autoescape)`)
	p.asks = regexp.MustCompile(`(?:salt\.)?(\w+\.\w+)(?:['"]\s+(?:not\s+)?in\s+(?:__)?salt|` +
		`(?:['"]\])?(?:\s+is\s+(?:not\s+)?(?:defined|undefined|callable)|\s*\|\s*(?:default|d)\b))`)
	return p
})

// otherFile checks a file that is no SLS. Which of those are rendered is often computed, so one that is not known to be
// counts as a template if it has the marks of one and compiles. Those of other languages seldom do.
func (c *checker) otherFile(f treeFile, text string) {
	if !hasJinja(text) {
		return
	}
	isJinja := path.Ext(f.name) == ".jinja"
	if !c.templates[f.name] && !isJinja {
		if slices.Contains([]string{".md", ".rst", ".adoc"}, path.Ext(f.name)) || !templatePatterns().salts.MatchString(text) {
			return
		} else if _, err := jinja.Compile(f.path, text); err != nil {
			at, message := placed(err, Place{File: f.path})
			c.add(Unjudged, at, Subject{Kind: "syntax"}, "if this file is rendered as Jinja, it fails: %s", message)
			return
		}
	}
	c.template(f.path, text)
	if isJinja && f.tree.kind == stateTree {
		_, fragments := outline(text)
		for _, fragment := range fragments {
			c.fragment(Place{File: f.path}, fragment)
		}
	}
}

// template checks the tags, filters, tests and functions that a template names.
func (c *checker) template(file, text string) {
	uses, faults := jinja.Inspect(file, text)
	for _, err := range faults {
		about := Subject{Kind: "syntax"}
		if m := templatePatterns().lackingTag.FindStringSubmatch(err.Error()); m != nil {
			about = Subject{"Jinja tag", m[1] + m[2]}
		}
		c.fault(Error, Place{File: file}, about, err)
	}
	for _, m := range templatePatterns().imported.FindAllStringSubmatch(text, -1) {
		c.templates[m[1]] = true
	}
	c.noteImports(file, text)
	shadowed := templatePatterns().shadowed.MatchString(text)
	asked := sync.OnceValue(func() map[string]bool { return askedFor(text) })
	for _, use := range uses {
		at := Place{file, use.Line}
		if applied, ok := use.Applied(); ok && applied.Lacking() {
			use = applied
		}
		switch {
		case use.Lacking():
			c.lacks(at, "Jinja "+string(use.Kind), use.Name, "")
		case use.Kind != jinja.UsesFunction:
			c.fault(Error, at, Subject{"argument", "of the filter " + use.Name}, use.Misfit())
		case shadowed && (use.Args == nil || !c.hasModule(execution, strings.Split(use.Name, ".")[0])):
			// The template has a variable of its own that is called salt.
		case use.Name == "":
			c.add(Unjudged, at, Subject{Kind: execution.noun}, "the name of the function is computed")
		case !c.has(execution, use.Name) && asked()[use.Name]:
			c.add(Unjudged, at, Subject{execution.noun, use.Name}, "Natron lacks %s, and the template asks whether it is there", use.Name)
		default:
			c.templateCall(at, use)
		}
	}
}

// askedFor returns the functions for whose presence a template, or Python, tests.
func askedFor(text string) map[string]bool {
	asked := map[string]bool{}
	for _, m := range templatePatterns().asks.FindAllStringSubmatch(text, -1) {
		asked[m[1]] = true
	}
	return asked
}

func (c *checker) templateCall(at Place, use jinja.Use) {
	s := c.find(at, execution, use.Name)
	if s == nil || use.Args == nil {
		return
	}
	keywords := nodeOf(entry, value.Entry{Value: use.Args.Keywords}, 0).kids
	given := use.Args.Positional
	for _, p := range s.Params() {
		if p.Name == "*" {
			given = nil
		} else if !p.Keyword && p.Name != "**" && len(given) > 0 {
			keywords = append(keywords, nodeOf(entry, value.Entry{Key: p.Name, Value: given[0]}, 0))
			given = given[1:]
		}
	}
	count := len(use.Args.Positional)
	if len(given) > 0 {
		c.inSalt(c.salt.takesOver(use.Name, s, fn.Args{Positional: use.Args.Positional}), func() {
			c.add(Error, at, Subject{"argument", "count of " + use.Name}, "%s: %d arguments are given, and it takes at most %d", use.Name, count, count-len(given))
		})
	}
	c.arguments(at, use.Name, s, keywords, Error)
	if f, ok := onMaster[strings.TrimPrefix(use.Name, "saltutil.")]; ok {
		for _, name := range named(keywords, "name") {
			c.find(at, f, name.text())
		}
	}
}
