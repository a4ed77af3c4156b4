package check

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/reactor/thorium"
	"github.com/natronhq/natron/runners"
)

// signature is anything that takes named arguments.
type signature = runtime.Signature

// fields is the signature of an argument struct.
type fields[A any] struct{}

func (fields[A]) Params() []fn.Param { return fn.Params[A]() }

func (fields[A]) Check(args fn.Args) error {
	_, err := fn.Bind[A](args)
	return err
}

// family is a kind of function.
type family struct {
	// noun names one in messages, and folder is the kind of custom module that has more.
	noun, folder string
}

var (
	execution       = family{"execution function", "modules"}
	stateFunction   = family{"state", "states"}
	runner          = family{"runner", "runners"}
	wheel           = family{"wheel function", "wheel"}
	thoriumFunction = family{"Thorium function", ""}
)

var builtin = sync.OnceValue(func() map[family]map[string]signature {
	all := map[family]map[string]signature{
		execution: signatures(minion.Functions()), stateFunction: signatures(states.Builtin()), thoriumFunction: signatures(thorium.Functions()),
		runner: signatures(runners.Tables()[wire.Runner]), wheel: signatures(runners.Tables()[wire.Wheel]),
	}
	maps.Copy(all[execution], signatures(fn.NewTable(runners.MasterFunctions())))
	maps.Copy(all[stateFunction], signatures(orchestrate.Steps))
	return all
})

func signatures[E any](table fn.Table[E]) map[string]signature {
	all := make(map[string]signature, len(table))
	for name, f := range table {
		all[name] = f
	}
	return all
}

// functions returns the chain that the runtime resolves names by, with the modules read and not loaded.
func (c *checker) functions(f family) runtime.Chain[signature] {
	return runtime.Chain[signature]{Site: moduleSources{c, f.folder}, BuiltIn: builtin()[f], Salt: saltFunctions{&c.salt, f.folder}}
}

// hasModule reports whether Natron or the site has any function of a module.
func (c *checker) hasModule(f family, module string) bool {
	for name := range builtin()[f] {
		if strings.HasPrefix(name, module+".") {
			return true
		}
	}
	return c.hasCustom(f.folder, module)
}

// has reports whether Natron, the site or an installed Salt has a function.
func (c *checker) has(f family, name string) bool {
	return c.functions(f).Has(name)
}

// find returns the built-in function of a name or Salt's, and nil for any other. It notes one that Natron lacks, or
// that is computed.
func (c *checker) find(at Place, f family, name string) signature {
	module, _, _ := strings.Cut(name, ".")
	c.noteModule(at.File, f.folder, module)
	found, origin, _ := c.functions(f).Resolve(name) // the findings below say more than the error
	switch {
	case computed(name) && (computed(module) || c.hasModule(f, module) || c.salt.claimants(f.folder, module) != nil):
		c.add(Unjudged, at, Subject{f.noun, name}, "the name of the %s %s is computed", f.noun, name)
		return nil
	case origin == runtime.NotFound, origin == runtime.SaltModule:
		c.lacksFunction(at, f, name)
	}
	return found
}

// lacksFunction notes a function that neither Natron nor the site has.
func (c *checker) lacksFunction(at Place, f family, name string) {
	module, _, _ := strings.Cut(name, ".")
	supplied := c.salt.has(f.folder, name)
	switch {
	case !supplied && c.salt.function(f.folder, name) != nil:
		c.lacks(at, f.noun, name, "; Salt's needs Salt's own master or minion")
	case c.hasCustom(f.folder, module):
		c.inSalt(supplied, func() {
			c.add(Error, at, Subject{f.noun, name}, "neither Natron nor your module %s has the %s %s", module, f.noun, name)
		})
	case c.hasModule(f, module) || !supplied && c.salt.hasModule(f.folder, module):
		c.lacksUnlessSalt(supplied, at, f.noun, name, "")
	default:
		c.lacksUnlessSalt(supplied, at, f.noun, name, ", and all of "+module)
	}
}

// call checks a call whose unknown arguments are errors.
func (c *checker) call(at Place, f family, name string, keywords []*node) {
	if found := c.find(at, f, name); found != nil {
		c.arguments(at, name, found, keywords, Error)
	}
}

// arguments checks each keyword by itself. UnknownLevel is the level of one that the function does not know, or "" for none.
func (c *checker) arguments(at Place, function string, s signature, keywords []*node, unknownLevel Level) {
	c.wholeCall(at, function, s, keywords)
	c.serializerOptions(at, function, s, keywords)
	for _, k := range keywords {
		at, about := at.at(k.line), Subject{"argument", k.key + " of " + function}
		if computed(k.key) {
			c.add(Unjudged, at, Subject{Kind: "argument"}, "the name of an argument of %s is computed", function)
			continue
		}
		if p := param(s, k.key); p != nil {
			if err := valueError(*p, k); err != nil {
				c.add(Error, at, about, "%s: %v", function, err)
			}
			if _, fromSalt := s.(*saltFunction); !fromSalt {
				c.choice(at, k)
			}
			continue
		}
		unknown := ""
		v, _ := k.data()
		alone := fn.Args{Keywords: value.NewDict(k.key, v)}
		switch {
		case refuses(s, k.key, v, func(message string) { unknown = message }):
			c.inSalt(c.salt.takesOver(function, s, alone), func() { c.lacks(at, about.Kind, about.Name, "") })
		case unknown != "" && unknownLevel != "":
			c.inSalt(c.salt.takesOver(function, s, alone), func() { c.add(unknownLevel, at, about, "%s: %s", function, unknown) })
		case unknown == "" && param(s, "**") == nil && !refuses(s, k.key, true, nil):
			c.add(Ignored, at, about, "%s: %s has no effect in Natron", function, k.key)
		}
	}
}

// serializerOptions checks the keywords that slsutil passes on, if the serializer is built in.
func (c *checker) serializerOptions(at Place, function string, s signature, keywords []*node) {
	var options signature
	switch {
	case s != builtin()[execution][function]:
		return
	case function == "slsutil.serialize":
		options = fields[modules.Layout]{}
	case function == "slsutil.deserialize":
		options = fields[modules.INIOptions]{}
	default:
		return
	}
	if names := named(keywords, "serializer"); len(names) == 1 && modules.CheckSerializer(names[0].text()) == nil {
		rest := slices.DeleteFunc(slices.Clone(keywords), func(k *node) bool { return param(s, k.key) != nil })
		c.arguments(at, function, options, rest, Error)
	}
}

// refuses reports whether an argument is one that Salt honours and Natron lacks. Unknown, which may be nil, is told of
// one that neither has.
func refuses(s signature, name string, v any, unknown func(string)) bool {
	err := s.Check(fn.Args{Keywords: value.NewDict(name, v), Warn: unknown})
	return errors.Is(err, fn.ErrUnsupportedArg)
}

func param(s signature, name string) *fn.Param {
	params := s.Params()
	if i := slices.IndexFunc(params, func(p fn.Param) bool { return p.Name == name }); i >= 0 {
		return &params[i]
	}
	return nil
}

// valueError returns why a parameter refuses a node's value, if that value is certain.
func valueError(p fn.Param, n *node) error {
	v, certain := n.data()
	if !certain || p.Check(value.Entry{Key: p.Name, Value: v, Raw: n.raw}) == nil {
		return nil
	}
	concealed := wire.ConcealOptions(value.NewDict(p.Name, v)).(*value.Dict)
	return p.Check(value.Entry{Key: p.Name, Value: concealed.Get(p.Name), Raw: n.raw})
}

// choice checks the values that choose among several implementations, which a function looks at only when it runs.
func (c *checker) choice(at Place, k *node) {
	for _, word := range k.words() {
		text := word.text()
		if scheme, _, _ := strings.Cut(text, "://"); k.key == "source" && slices.Contains([]string{"ftp", "s3", "swift"}, scheme) {
			c.lacks(at.at(word.line), "kind of source", scheme+"://", "")
		}
		switch {
		case computed(text) || strings.HasPrefix(text, "__slot__:"):
		case k.key == "template" && text != "False" && text != "None":
			c.pipe(at, text)
		case (k.key == "serializer" || k.key == "formatter") && modules.CheckSerializer(strings.ToLower(text)) != nil:
			if name := strings.ToLower(text); !c.hasCustom("serializers", name) {
				c.lacksModule(at, "serializer", "serializers", name)
			}
		case k.key == "archive_format" && !strings.HasPrefix(text, "tar") && text != "zip",
			k.key == "strategy" && text == "aggregate":
			c.lacks(at, k.key, text, "")
		}
	}
}

// passed returns the keywords that some arguments pass on to another function: the entries of maps, and the words of
// the form key=value.
func passed(lists, maps []*node) []*node {
	keywords := inside(maps)
	for _, list := range lists {
		for _, word := range list.words() {
			_, given := yaml.Keywords([]any{word.text()})
			for _, e := range given.Entries() {
				keywords = append(keywords, nodeOf(entry, e, word.line))
				if computed(word.text()) {
					keywords[len(keywords)-1] = &node{key: value.Str(e.Key), line: word.line, scalar: hole}
				}
			}
		}
	}
	return keywords
}
