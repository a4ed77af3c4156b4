package guards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/eventargs"
)

// single judges the arguments of state.single.
func (j *judge) single(named *value.Dict) error {
	args := named.Clone()
	function, _ := args.Delete("fun")
	inline, _ := args.Delete("pillar")
	return cmp.Or(j.pillar(inline), j.state(function, args))
}

// low judges one state that is written as a map with the keys state and fun.
func (j *judge) low(data any) error {
	chunk, ok := data.(*value.Dict)
	if !ok {
		return plainWords(data, "would be read as a state")
	}
	args := chunk.Clone()
	module, _ := args.Delete("state")
	function, _ := args.Delete("fun")
	return j.state(value.Concat(module, ".", function), args)
}

// high judges states by their ids, as an SLS file has them.
func (j *judge) high(data any) error {
	ids, ok := data.(*value.Dict)
	if !ok {
		return plainWords(data, "would be read as states")
	}
	for id, body := range ids.All() {
		if name := value.Str(id); name == "extend" || name == "__extend__" {
			// What is extended may be a command, and is not known here.
			if err := plainWords(body, "would extend another state"); err != nil {
				return err
			}
			continue
		}
		if err := cmp.Or(eventargs.AuthoredCalls(body), j.declared(id, body)); err != nil {
			return err
		}
	}
	if j.inherited {
		return plainWords(ids, "is among states that share arguments through use, such as template")
	}
	return nil
}

// declared judges the states of one id.
func (j *judge) declared(id, body any) error {
	states, ok := body.(*value.Dict)
	if !ok {
		return j.state(body, value.NewDict("name", id))
	}
	for key, written := range states.All() {
		function, args := value.Str(key), value.NewDict("name", id)
		items, _ := value.Items(written)
		for _, item := range items {
			if d, ok := item.(*value.Dict); ok {
				args.Update(d)
			} else {
				function += "." + value.Str(item)
			}
		}
		j.inherited = j.inherited || inherits(args)
		if err := j.state(function, args); err != nil {
			return err
		}
	}
	return nil
}

// inherits reports whether a state takes arguments from another, or gives it its own.
func inherits(args *value.Dict) bool { return args.Has("use") || args.Has("use_in") }

// state judges one state, once for each of its names.
func (j *judge) state(function any, args *value.Dict) error {
	if err := cmp.Or(eventargs.Authored("the function", function), authoredKeys(args), noSlots(args)); err != nil {
		return err
	}
	args = args.Clone()
	listed, _ := args.Delete("names")
	names, _ := value.Items(listed)
	if len(names) == 0 {
		return cmp.Or(plainWords(listed, "would be read as names"), j.named(value.Str(function), args))
	}
	for _, name := range names {
		each := args.Clone()
		each.Set("name", name)
		if d, _ := name.(*value.Dict); d.Len() > 0 { // a name with arguments of its own
			own, _ := value.Repack(d.Entries()[0].Value)
			each.Set("name", d.Entries()[0].Key)
			each.Update(own)
		}
		if err := cmp.Or(authoredKeys(each), j.named(value.Str(function), each)); err != nil {
			return err
		}
	}
	return nil
}

// named judges one state with one name.
func (j *judge) named(function string, args *value.Dict) error {
	a := arguments{named: args}
	switch module, _, _ := strings.Cut(function, "."); module {
	case "cmd", "cron":
		line, _ := args.Delete("name")
		args.Set("cmd", value.Tuple{line, args.Get("cmd")})
		args = withoutRequisites(args)
		if module == "cron" {
			return cronLines(j.shells, arguments{named: args})
		}
		return j.program(function, arguments{named: args})
	case "module":
		return cmp.Or(j.common(a, false), j.moduleRun(withoutRequisites(args)))
	case "salt":
		return cmp.Or(j.common(a, false), plainWords(withoutRequisites(args), passedUnmarked))
	case "loop":
		return cmp.Or(j.common(a, false), plainWords(withoutRequisites(args), "would be read as code, or passed to a function that is not judged"))
	case "schedule":
		return cmp.Or(j.common(a, false), j.scheduled(args, "job_args", "job_kwargs"))
	case "at":
		return cmp.Or(j.common(a, false), j.commandLines(args.Get("job")), j.commandLines(args.Get("name")))
	case "archive":
		return cmp.Or(j.common(a, false), j.commandLines(args.Get("options")), j.commandLines(args.Get("list_options")))
	case "file": // of its arguments, only contents is rendered
		contents := args.Get("contents")
		renders := value.Truth(args.Get("template"))
		args.Delete("template")
		if renders {
			return cmp.Or(j.common(a, false), plainWords(contents, "would be rendered as a template"))
		}
	}
	return j.common(a, false)
}

// withoutRequisites returns a state's arguments but for those that only name other states.
func withoutRequisites(args *value.Dict) *value.Dict {
	own := args.Clone()
	for _, key := range args.Keys() {
		kind, _, _ := strings.Cut(value.Str(key), "_")
		if slices.Contains([]string{"require", "watch", "onchanges", "onfail", "prereq", "listen"}, kind) {
			own.Delete(key)
		}
	}
	return own
}

// moduleRun judges the state module.run in both of its styles: the function as the name, or as a key.
func (j *judge) moduleRun(args *value.Dict) error {
	keywords, functions := value.NewDict(), 0
	for key, v := range args.All() {
		name := value.Str(key)
		if !strings.Contains(name, ".") {
			if name != "name" {
				keywords.Set(strings.TrimPrefix(name, "m_"), v)
			}
			continue
		}
		functions++
		given := fn.Args{Keywords: value.NewDict()}
		items, isList := value.Items(v)
		if !isList {
			items = []any{v}
		}
		for _, item := range items {
			if d, ok := item.(*value.Dict); ok {
				given.Keywords.Update(d)
			} else {
				given.Positional = append(given.Positional, item)
			}
		}
		function, _, _ := strings.Cut(name, ":")
		if err := cmp.Or(authoredKeys(given.Keywords), j.call(function, given)); err != nil {
			return err
		}
	}
	if functions > 0 {
		return nil
	}
	more, _ := value.Repack(keywords.Get("kwargs"))
	keywords.Delete("kwargs")
	keywords.Update(more)
	positional, _ := value.Items(keywords.Get("args"))
	return cmp.Or(eventargs.Authored("the function", args.Get("name")), authoredKeys(keywords),
		j.call(args.Str("name"), fn.Args{Positional: positional, Keywords: keywords}))
}

// conditions judges command lines, among which onlyif and unless may have calls of functions.
func (j *judge) conditions(v any) error {
	items, isList := value.Items(v)
	for _, item := range items {
		if err := j.conditions(item); err != nil {
			return err
		}
	}
	call, isCall := v.(*value.Dict)
	if isList {
		return nil
	} else if !isCall || !call.Has("fun") {
		return j.commandLines(v)
	}
	keywords := call.Clone()
	function, _ := keywords.Delete("fun")
	listed, _ := keywords.Delete("args")
	positional, _ := value.Items(listed)
	return cmp.Or(eventargs.Authored("the function", function), authoredKeys(call),
		j.call(value.Str(function), fn.Args{Positional: positional, Keywords: keywords}))
}

// authoredKeys refuses arguments that an event has named.
func authoredKeys(args *value.Dict) error {
	for name := range args.All() {
		if hasEvent(name) {
			return fmt.Errorf("the argument %s %w", value.Show(name), value.ErrEventNamed)
		}
	}
	return nil
}
