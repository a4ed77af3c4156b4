package python

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// DirsOption returns the option that lists further folders of a kind of module, or "" for a kind that is not loaded.
func DirsOption(kind string) string { return kinds[kind] }

// Names returns the names that a module may have, as far as its text tells.
func Names(stem, text string) []string {
	if !strings.Contains(text, "__virtual") {
		return []string{stem}
	}
	return append(aliasesIn(text), stem)
}

// Lacks returns the start of a dotted name, such as salt.utils.files.fopen, that Natron's package salt does not have,
// or "" if it has the name. It runs no Python, and looks no further than a module's top level.
func Lacks(dotted string) string {
	host, _ := fs.Sub(hostFiles, "host") // the name is valid
	return LacksIn(host, dotted)
}

// LacksIn is Lacks for the packages in a folder.
func LacksIn(folder fs.FS, dotted string) string {
	steps := strings.Split(dotted, ".")
	var text []byte
	for i := range steps {
		path := strings.Join(steps[:i+1], "/")
		if module, err := fs.ReadFile(folder, path+".py"); err == nil {
			text = module
		} else if init, err := fs.ReadFile(folder, path+"/__init__.py"); err == nil {
			text = init
		} else if defines(text, steps[i]) || importsAll(folder, text, steps[i]) {
			return ""
		} else {
			return strings.Join(steps[:i+1], ".")
		}
	}
	return ""
}

// importsAll reports whether a module gets a name by "import *" from another in the folder.
func importsAll(folder fs.FS, text []byte, name string) bool {
	for _, m := range regexp.MustCompile(`(?m)^from ([\w.]+) import \*`).FindAllSubmatch(text, -1) {
		if other, err := fs.ReadFile(folder, strings.ReplaceAll(string(m[1]), ".", "/")+".py"); err == nil && defines(other, name) {
			return true
		}
	}
	return false
}

// defines reports whether a module has a name: by def, class, import or assignment, or as a key of a table of names.
func defines(text []byte, name string) bool {
	name = regexp.QuoteMeta(name)
	return slices.ContainsFunc([]string{
		`(?m)^(?:    )?(?:def|class) ` + name + `\b`, `(?m)^(?:    )?(?:from \S+ )?import (?:\([^)]*|.*)\b` + name + `\b`,
		`(?m)^(?:[\w, =]*[ ,])?` + name + `\b[\w, ]*(?::.*)? = `, `(?m)^    "` + name + `": "\w+",$`,
	}, func(pattern string) bool { return regexp.MustCompile(pattern).Match(text) })
}
