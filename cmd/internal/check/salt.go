package check

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
)

// saltOption names the Python whose Salt supplies what Natron lacks.
const saltOption = "salt_modules"

// usualModules names the modules of Salt 3006, other than those for Windows, in lines of the form "kind: name name".
//
//go:embed salt_modules.txt
var usualModules string

var usualNames = sync.OnceValue(func() map[[2]string]bool {
	names := map[[2]string]bool{}
	for line := range strings.Lines(usualModules) {
		kind, rest, _ := strings.Cut(line, ":")
		for name := range strings.FieldsSeq(rest) {
			names[[2]string{kind, name}] = true
		}
	}
	return names
})

// salt tells what Salt supplies. It reads the source of an installation and loads none of it, since a module that
// declines to load on this machine may load on a minion. Without an installation it guesses, by the names of modules.
type salt struct {
	installed *python.Installation
	// onMaster and onMinions say where the option is set.
	onMaster, onMinions bool
	modules             map[string][]python.SaltModule
	files               map[string]*saltFile
}

// findSalt finds the installation of the given Python, or else of the first daemon that names one.
func (c *checker) findSalt(ctx context.Context, given string, daemons []*daemon) (err error) {
	s := &c.salt
	s.modules, s.files = map[string][]python.SaltModule{}, map[string]*saltFile{}
	if given != "" {
		s.onMaster, s.onMinions = true, true
		s.installed, err = python.FindInstallation(ctx, given)
		return err
	}
	for i, d := range daemons {
		var found *python.Installation
		if executable := d.written.Opts.Str(saltOption); executable != "" {
			found, err = python.FindInstallation(ctx, executable)
			c.fault(Error, optionPlace(d.written, saltOption), Subject{"option", saltOption}, err)
		}
		if s.installed == nil {
			s.installed = found
		}
		// A side whose configuration is not here is taken to be like the other.
		if s.onMinions = found != nil; i == 0 {
			s.onMaster = found != nil
		}
	}
	return nil
}

// claimants returns the files that may load as a module, on a machine where Natron runs Python.
func (s *salt) claimants(kind, module string) (paths []string) {
	if _, listed := s.modules[kind]; !listed {
		s.modules[kind] = slices.DeleteFunc(s.installed.Modules(kind), func(m python.SaltModule) bool {
			return strings.HasPrefix(m.Names[0], "win_") || m.Names[0] == "reg" || m.Names[0] == "chocolatey"
		})
	}
	for _, m := range s.modules[kind] {
		if slices.Contains(m.Names, module) {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

// hasModule reports whether Salt has a module, or probably has.
func (s *salt) hasModule(kind, module string) bool {
	if s.installed == nil {
		return usualNames()[[2]string{kind, module}]
	}
	return s.claimants(kind, module) != nil
}

// has reports whether Salt has a function that can run under Natron, or probably has.
func (s *salt) has(kind, name string) bool {
	if module, _, _ := strings.Cut(name, "."); s.installed == nil {
		return s.hasModule(kind, module)
	}
	f := s.function(kind, name)
	return f != nil && !f.connects
}

// function returns a function of the installation, or nil. Of several providers, it has the parameters of all.
func (s *salt) function(kind, name string) (merged *saltFunction) {
	module, attribute, _ := strings.Cut(name, ".")
	for _, path := range s.claimants(kind, module) {
		if s.files[path] == nil {
			s.files[path] = readSaltFile(path)
		}
		if f := s.files[path].function(attribute); f != nil && merged == nil {
			merged = f
		} else if f != nil {
			merged = &saltFunction{slices.Concat(merged.params, f.params), merged.doc + "\n" + f.doc, merged.connects && f.connects}
		}
	}
	return merged
}

// counterpart returns the kind of a built-in function that may hand a call to Salt's of the same name, or "".
func (s *salt) counterpart(name string, builtIn signature) string {
	kind := execution.folder
	if state := states.Builtin()[name]; state != nil && builtIn == signature(state) {
		kind = stateFunction.folder
	} else if builtIn != builtin()[execution][name] {
		return ""
	}
	if !python.MayHandOff(name) || !s.has(kind, name) {
		return ""
	}
	return kind
}

// handoff returns the rule by which a built-in function hands calls to the installation's, or nil if it never does.
func (s *salt) handoff(name string, builtIn signature) *runtime.HandoffRule {
	kind := s.counterpart(name, builtIn)
	if kind == "" || s.installed == nil {
		return nil
	}
	theirs := s.function(kind, name)
	return &runtime.HandoffRule{BuiltIn: builtIn, Salt: &python.Function{Params: theirs.params, Doc: theirs.doc}}
}

// takesOver reports whether Salt's function would make a call that a built-in one cannot, or probably would.
func (s *salt) takesOver(name string, builtIn signature, args fn.Args) bool {
	if rule := s.handoff(name, builtIn); rule != nil {
		return rule.Applies(args) && rule.Check(args) == nil
	}
	return s.counterpart(name, builtIn) != "" && errors.Is(builtIn.Check(args), fn.ErrUnsupportedArg)
}

// wholeCall notes why a call would be refused, beyond what each argument shows by itself.
func (c *checker) wholeCall(at Place, name string, builtIn signature, keywords []*node) {
	installs := strings.HasPrefix(name, "pkg.") || strings.HasPrefix(name, "pkgrepo.")
	if c.salt.installed == nil && !installs {
		return
	}
	args, supplied := fn.Args{Keywords: value.NewDict(), Warn: func(string) {}}, false
	for _, k := range keywords {
		v, _ := k.data()
		if param(builtIn, k.key) != nil {
			args.Keywords.Set(k.key, v)
		} else if c.salt.installed != nil && c.salt.takesOver(name, builtIn, fn.Args{Keywords: value.NewDict(k.key, v)}) {
			args.Keywords.Set(k.key, v)
			supplied = true
		}
	}
	var err error
	if supplied {
		err = c.salt.handoff(name, builtIn).Check(args)
	} else if installs {
		err = runtime.CheckPublished(args.Keywords)
	}
	if err != nil {
		c.add(Error, at, Subject{"argument", "combination in " + name}, "%s: %v", name, err)
	}
}

// lacksImport returns the start of a dotted name that the installed package salt does not have, or "" if it has the name
// or there is no installation.
func (s *salt) lacksImport(dotted string) string {
	if s.installed == nil {
		return ""
	}
	for _, folder := range s.installed.Folders["modules"] {
		if parent := filepath.Dir(folder); filepath.Base(parent) == "salt" {
			return python.LacksIn(os.DirFS(filepath.Dir(parent)), dotted)
		}
	}
	return dotted
}

// interpreter says which Python runs the site's modules.
func (s *salt) interpreter() string {
	if s.installed != nil {
		return "the Python of " + saltOption
	}
	return "the machine's own python3"
}

// saltFunctions is the last link of a chain.
type saltFunctions struct {
	salt *salt
	kind string
}

func (f saltFunctions) MayHave(name string) bool {
	return f.salt.installed != nil && f.salt.has(f.kind, name)
}

func (f saltFunctions) Find(name string) (signature, error) {
	return f.salt.function(f.kind, name), nil
}

// lacksUnlessSalt notes something that Natron does not have, and whether Salt supplies it.
func (c *checker) lacksUnlessSalt(supplied bool, at Place, kind, name, advice string) {
	if !supplied && c.salt.installed != nil {
		advice += "; so does Salt " + c.salt.installed.Version
	}
	c.inSalt(supplied, func() { c.lacks(at, kind, name, advice) })
}

// lacksModule notes a module, such as a beacon, that neither Natron nor the site has.
func (c *checker) lacksModule(at Place, noun, kind, name string) {
	c.lacksUnlessSalt(c.salt.hasModule(kind, name), at, noun, name, "")
}

// inSalt makes a check, and marks its findings if Salt supplies what they are about.
func (c *checker) inSalt(supplied bool, check func()) {
	first := len(c.findings)
	check()
	for i := first; i < len(c.findings); i++ {
		c.findings[i].InSalt = supplied
	}
}

// supplies reports whether a finding is no error, because Salt supplies it on a side that has the option.
func (s *salt) supplies(f Finding) bool {
	if f.OnMinions {
		return f.InSalt && s.onMinions
	}
	return f.InSalt && s.onMaster
}
