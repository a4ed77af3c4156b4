package check

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/reactor"
)

// declaration is one call under an id of a state file, an orchestration or a reaction.
type declaration struct {
	// function has all its parts, as in file.managed or local.state.apply.
	function string
	line     int
	id       string
	args     []*node
	// evident is set if it could hardly be anything else, such as data that a template imports.
	evident bool
}

var (
	functionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*){1,2}$`) })
	// Salt's states are named for what is to be the case, which data seldom is.
	statePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\w+\.\w*(present|absent|installed|removed|managed|running|latest|enabled|disabled|exists)$`)
	})
	reactionKinds = []string{"local", "cmd", "caller", "runner", "wheel"}
)

// declarations returns the calls under an id: as "module.function: [arguments]", as "module: [function, arguments]" or
// as "module.function" alone.
func (c *checker) declarations(id *node, f family) (found []declaration) {
	add := func(function string, line int, args []*node, shaped bool) {
		if !functionPattern().MatchString(function) {
			return
		}
		module, rest, _ := strings.Cut(function, ".")
		evident := shaped || c.has(f, function) || statePattern().MatchString(function)
		if strings.Contains(rest, ".") {
			evident = slices.Contains(reactionKinds, module)
		}
		found = append(found, declaration{function, line, id.key, args, evident && id.key != "mine_functions"})
	}
	add(id.text(), id.line, nil, false)
	for _, body := range id.all(entry) {
		if body.all(entry) != nil || body.text() != "" && !computed(body.text()) {
			continue
		}
		args, words := body.entries(), body.words()
		if strings.Contains(body.key, ".") {
			module, _, _ := strings.Cut(body.key, ".")
			add(body.key, body.line, args, len(words) == 0 && (args != nil || body.text() == "" && c.hasModule(f, module)))
			continue
		}
		for _, word := range words {
			// Beside a function that is written out, a computed item is an argument.
			if !computed(word.text()) || len(words) == 1 && len(body.kids) > 0 && word == body.kids[0] {
				add(body.key+"."+word.text(), max(word.line, body.line), args, len(words) == 1 && named(args, "name") != nil && c.hasModule(f, body.key))
			}
		}
	}
	return found
}

// states checks what a file declares. It reports false for one that seems to hold other data.
func (c *checker) states(at Place, root *node, f family) bool {
	ids := append(except(root.all(entry), "include", "exclude", "extend"), inside(named(root.all(entry), "extend"))...)
	var all []declaration
	for _, id := range ids {
		all = append(all, c.declarations(id, f)...)
	}
	printed := c.printed(at, root, "states")
	for _, id := range ids {
		printed = c.printed(at, id, "functions") || printed
	}
	if !slices.ContainsFunc(all, func(d declaration) bool { return d.evident }) && named(root.all(entry), "extend") == nil {
		return printed || len(ids) == 0 && root.all(item) == nil
	}
	c.declared(at, all, f)
	for _, id := range ids {
		for _, body := range id.all(entry) {
			c.printed(at, body, "arguments")
			if computed(body.text()) {
				c.add(Unjudged, at.at(body.line), Subject{Kind: "template"}, "the arguments that the template prints here are not seen")
			}
		}
	}
	return true
}

// isThorium reports whether a file of the state tree is Thorium's: it calls some function that only Thorium has, and
// none that only states have.
func (c *checker) isThorium(root *node) (found bool) {
	for _, id := range except(root.all(entry), "include", "exclude", "extend") {
		for _, d := range c.declarations(id, thoriumFunction) {
			isThorium, isState := c.has(thoriumFunction, d.function), c.has(stateFunction, d.function)
			if isState && !isThorium {
				return false
			}
			found = found || isThorium && !isState
		}
	}
	return found
}

// fragment checks what a macro evidently declares. Its ids may be written elsewhere.
func (c *checker) fragment(at Place, root *node) {
	all := c.declarations(root, stateFunction)
	for _, id := range root.all(entry) {
		all = append(all, c.declarations(id, stateFunction)...)
	}
	c.declared(at, slices.DeleteFunc(all, func(d declaration) bool { return !d.evident }), stateFunction)
}

// printed notes the lines directly below a node that a template prints, and reports whether there are any.
func (c *checker) printed(at Place, n *node, what string) bool {
	lines := n.all(output)
	if lines != nil {
		c.add(Unjudged, at.at(lines[0].line), Subject{Kind: "template"}, "the %s that the template prints here are not seen", what)
	}
	return lines != nil
}

func (c *checker) declared(file Place, all []declaration, f family) {
	orchestration := slices.ContainsFunc(all, func(d declaration) bool {
		return strings.HasPrefix(d.function, "salt.") || strings.HasPrefix(d.function, "natron.")
	})
	if orchestration {
		c.orchestrations[file.File] = true
		c.masterFiles[file.File] = true
	}
	for _, d := range all {
		at := file.at(d.line)
		if kind, function, _ := strings.Cut(d.function, "."); f != thoriumFunction && strings.Contains(function, ".") {
			c.reaction(at, kind, function, d.args)
			continue
		}
		for _, arg := range d.args {
			c.engineCalls(at, arg)
		}
		s := c.find(at, f, d.function)
		if s == nil {
			continue
		}
		guarded := named(d.args, "onlyif", "unless", "check_cmd") != nil
		args := slices.Clone(d.args)
		for _, names := range named(d.args, "names") {
			args = append(args, inside(names.entries())...)
		}
		args = slices.DeleteFunc(args, func(n *node) bool {
			if n.key == "runas_password" && param(s, n.key) == nil {
				c.lacks(at.at(n.line), "argument", n.key, "")
				return true
			}
			if f == stateFunction && slices.Contains(stepKeys, n.key) {
				c.stepKeysAt[at.at(n.line)] = true
			}
			return param(s, n.key) == nil && (n.key == "name" || n.key == "names" || n.key == "<<" || states.ForEngine(n.key, guarded) ||
				orchestration && slices.Contains(stepKeys, n.key))
		})
		unknownLevel := Ignored
		if c.noteTemplates(args) && param(s, "context") != nil {
			unknownLevel = "" // its template is given them
		}
		c.arguments(at, d.function, s, args, unknownLevel)
		c.passedOn(at, d, args)
	}
}

// noteTemplates remembers the sources that a state renders as Jinja, and reports whether it renders any.
func (c *checker) noteTemplates(args []*node) bool {
	engines := named(args, "template")
	if len(engines) == 1 && engines[0].text() == "jinja" {
		for _, sources := range named(args, "source") {
			for _, word := range sources.words() {
				if path, _, ok := fileserver.ParseURL(word.text(), ""); ok {
					c.templates[path] = true
				}
			}
		}
	}
	return engines != nil
}

// engineCalls checks the functions that an argument has the engine call: in conditions, and in slots.
func (c *checker) engineCalls(at Place, arg *node) {
	if arg.key == "onlyif" || arg.key == "unless" {
		for _, condition := range append(arg.all(item), arg) {
			keys := condition.all(entry)
			for _, fun := range named(keys, "fun") {
				c.call(at.at(fun.line), execution, cmp.Or(fun.text(), hole), except(keys, "fun", "args", "get_return"))
			}
		}
	}
	arg.walk(func(n *node) {
		if slot, ok := strings.CutPrefix(n.text(), "__slot__:salt:"); ok {
			name, _, _ := strings.Cut(slot, "(")
			c.find(at.at(n.line), execution, strings.TrimSpace(name))
		}
	})
}

// passedOn checks the call that a state or a step makes on its author's behalf.
func (c *checker) passedOn(at Place, d declaration, args []*node) {
	names := named(args, "name")
	if names == nil && named(d.args, "names") == nil {
		names = []*node{{scalar: d.id}}
	}
	each := func(names []*node, f family, keywords []*node) {
		for _, name := range names {
			if len(names) > 1 { // each branch has arguments of its own
				keywords = nil
			}
			c.call(at.at(name.line), f, cmp.Or(name.text(), hole), keywords)
		}
	}
	keywords := passed(named(args, "arg"), named(args, "kwarg"))
	switch d.function {
	case "salt.function":
		c.forMinions(func() { each(names, execution, keywords) })
		each(named(args, "fail_function"), execution, nil)
	case "salt.runner", "salt.wheel":
		keywords = append(keywords, except(args, "name", "arg", "kwarg", "full_return")...)
		for _, name := range names {
			c.noteOrchestration(at.File, name.text(), named(args, "arg"), keywords)
		}
		each(names, onMaster[strings.TrimPrefix(d.function, "salt.")], keywords)
	case "salt.parallel_runners":
		for _, call := range inside(named(args, "runners")) {
			own := call.entries()
			names = named(own, "name")
			if names == nil {
				names = []*node{{scalar: call.key, line: call.line}}
			}
			each(names, runner, append(passed(named(own, "arg"), named(own, "kwarg")), except(own, "name", "arg", "kwarg")...))
		}
	case "module.run", "module.wait", "module.watch":
		c.moduleRun(at, names, except(args, "name", "runas"))
	case "schedule.present":
		each(named(args, "function"), execution, inside(named(args, "job_kwargs")))
	case "beacon.present":
		if modules := named(args, "beacon_module"); modules != nil {
			names = modules
		}
		for _, name := range names {
			c.beaconKind(at.at(name.line), name.text())
		}
	}
}

var onMaster = map[string]family{"runner": runner, "wheel": wheel}

// moduleRun reads both of its syntaxes.
func (c *checker) moduleRun(at Place, names, args []*node) {
	newer := false
	for _, arg := range args {
		if function, _, _ := strings.Cut(arg.key, ":"); strings.Contains(function, ".") {
			newer = true
			c.call(at.at(arg.line), execution, function, arg.entries())
		}
	}
	for _, name := range names {
		if newer && (name.key == "" || !functionPattern().MatchString(name.text())) {
			continue
		}
		function := cmp.Or(name.text(), hole)
		s := c.find(at.at(name.line), execution, function)
		if s == nil || len(names) > 1 {
			continue
		}
		keywords := inside(named(args, "kwargs"))
		for _, arg := range except(args, "kwargs", "args", "m_names") {
			renamed := *arg
			if !strings.Contains(arg.key, ".") && (param(s, "*") == nil || arg.all(item) == nil) {
				renamed.key = strings.TrimPrefix(arg.key, "m_")
				keywords = append(keywords, &renamed)
			}
		}
		c.arguments(at, function, s, keywords, Ignored)
	}
}

// reaction checks the function of a reaction. The reactor's own inspection sees to its other keys.
func (c *checker) reaction(at Place, kind, function string, args []*node) {
	keywords := passed(named(args, "arg"), named(args, "args", "kwarg"))
	switch f, ok := onMaster[kind]; {
	case ok:
		if named(args, "args") == nil {
			keywords = append(keywords, except(except(args, "name", "order", "arg", "kwarg"), reactor.IgnoredKeys...)...)
		}
		c.masterFiles[at.File] = true
		c.noteOrchestration(at.File, function, named(args, "arg"), keywords)
		c.call(at, f, function, keywords)
	case slices.Contains(reactionKinds, kind):
		if kind != "caller" { // which is a minion's own reactor's
			c.masterFiles[at.File] = true
		}
		c.forMinions(func() { c.call(at, execution, function, keywords) })
	default:
		c.find(at, stateFunction, kind+"."+function)
	}
}
