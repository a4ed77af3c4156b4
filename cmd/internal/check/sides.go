package check

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// sides tells what the master must do from what its minions do, which is no concern of Natron's if they are Salt's own.
type sides struct {
	// inMinionCall is set while a call is checked that a file of the master's has minions make.
	inMinionCall bool
	// minionFiles are those that only minions read, unless a file that the master reads needs them.
	minionFiles map[string]bool
	// masterFiles are those among them that are known to be the master's, such as orchestrations.
	masterFiles map[string]bool
	// reads has the names in the state tree that each file reads, and modules the custom modules that it calls.
	reads, modules map[string][]string
}

func newSides() sides {
	return sides{minionFiles: map[string]bool{}, masterFiles: map[string]bool{}, reads: map[string][]string{}, modules: map[string][]string{}}
}

// masterKinds are the kinds of custom module that the master loads whether or not a file names them.
const masterKinds = "auth cache clouds engines fileserver netapi output pillar queues roster runners sdb thorium tokens tops wheel wrapper"

var importPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{%[-+]?\s*(?:import\w*|from|include|extends)\s[^'"%]*['"]([^'"]+)['"]`)
})

// forMinions makes a check whose findings are about minions, whatever file they are in.
func (c *checker) forMinions(check func()) {
	before := c.inMinionCall
	c.inMinionCall = true
	check()
	c.inMinionCall = before
}

// noteImports remembers what a template imports. Of a computed name, the end that is written out has to do.
func (c *checker) noteImports(file, text string) {
	for _, m := range importPattern().FindAllStringSubmatch(text, -1) {
		c.reads[file] = append(c.reads[file], m[1])
	}
}

// noteSLS remembers the SLS files that one includes or runs as orchestrations.
func (c *checker) noteSLS(file string, lists []*node) {
	for _, list := range lists {
		for _, word := range list.words() {
			for name := range strings.SplitSeq(word.text(), ",") {
				name = strings.ReplaceAll(strings.TrimSpace(name), ".", "/")
				c.reads[file] = append(c.reads[file], name+".sls", name+"/init.sls")
			}
		}
	}
}

// noteOrchestration remembers the SLS files that a call of a runner runs, if it is an orchestration.
func (c *checker) noteOrchestration(file, function string, positional, keywords []*node) {
	if strings.HasPrefix(function, "state.orch") || function == "state.sls" {
		c.noteSLS(file, slices.Concat(positional, named(keywords, "mods")))
	}
}

// noteModule remembers that a file calls a custom module, if there is one of that name.
func (c *checker) noteModule(file, kind, name string) {
	for _, m := range c.custom[kind] {
		if !c.inMinionCall && slices.Contains(m.names, name) {
			c.modules[file] = append(c.modules[file], m.path)
		}
	}
}

// settleSides marks the findings in the files that only minions read.
func (c *checker) settleSides(trees []*tree, modules []customModule) {
	byBase := map[string][]treeFile{}
	for _, t := range trees {
		for _, f := range t.files {
			if t.kind == stateTree {
				byBase[path.Base(f.name)] = append(byBase[path.Base(f.name)], f)
			} else {
				c.masterFiles[f.path] = true
			}
		}
	}
	onMinions := func(file string) bool { return c.minionFiles[file] && !c.masterFiles[file] }
	c.listMinionFiles(byBase, modules)
	var pending []string
	for _, needs := range []map[string][]string{c.reads, c.modules} {
		for file := range needs {
			if !onMinions(file) {
				pending = append(pending, file)
			}
		}
	}
	for len(pending) > 0 {
		file := pending[0]
		pending = pending[1:]
		for _, needed := range slices.Concat(c.modules[file], c.filesReadBy(file, byBase)) {
			if onMinions(needed) {
				c.masterFiles[needed] = true
				pending = append(pending, needed)
			}
		}
	}
	for i, f := range c.findings {
		c.findings[i].OnMinions = f.OnMinions || onMinions(f.File) && f.Kind != "link" && f.Kind != "reaction" && f.Kind != "event text"
	}
}

// listMinionFiles notes the files that are the minions' unless the master needs them.
func (c *checker) listMinionFiles(stateFiles map[string][]treeFile, modules []customModule) {
	for _, files := range stateFiles {
		for _, f := range files {
			c.minionFiles[f.path] = true
		}
	}
	for _, m := range modules {
		c.minionFiles[m.path] = true
		if slices.Contains(strings.Fields(masterKinds), m.kind) {
			c.masterFiles[m.path] = true
		}
		for _, util := range c.custom["utils"] {
			if slices.ContainsFunc(util.names, func(name string) bool { return strings.Contains(m.text, name) }) {
				c.modules[m.path] = append(c.modules[m.path], util.path)
			}
		}
	}
}

// filesReadBy returns the files of the state tree that a file imports, includes or runs.
func (c *checker) filesReadBy(file string, byBase map[string][]treeFile) (paths []string) {
	for _, name := range c.reads[file] {
		relative := strings.TrimLeft(name, "./")
		for _, f := range byBase[path.Base(name)] {
			// A name that is relative, or the end of a computed one, is looked for in the folders above the file.
			folder, ends := strings.CutSuffix(f.path, "/"+relative)
			if f.name == name || relative != name && ends && strings.HasPrefix(file, folder+"/") {
				paths = append(paths, f.path)
			}
		}
	}
	return paths
}
