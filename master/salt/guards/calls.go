package guards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/eventargs"
	"github.com/natronhq/natron/internal/wire"
)

// positions names the first parameters of Salt's functions that take a command line, code, a template or another
// function. A "*" stands for the rest of a name.
var positions = map[string]string{
	"cmd.*":                           "cmd cwd stdin runas",
	"cmd.run_bg":                      "cmd cwd runas",
	"cmd.run_chroot":                  "root cmd cwd stdin runas",
	"cmd.script*":                     "source args cwd stdin runas",
	"cmd.exec_code*":                  "lang code cwd args",
	"cmd.tty":                         "device echo",
	"archive.tar":                     "options tarfile sources dest cwd template",
	"at.at":                           "timespec cmd",
	"cron.set_job":                    "user minute hour daymonth month dayweek cmd commented comment identifier",
	"cron.set_special":                "user special cmd commented comment identifier",
	"cron.set_env":                    "user name value",
	"container_resource.run":          "name cmd",
	"docker.run*":                     "name cmd",
	"docker.retcode":                  "name cmd",
	"docker.script*":                  "name source saltenv args template",
	"lxc.run*":                        "name cmd",
	"lxc.retcode":                     "name cmd",
	"nspawn.run*":                     "name cmd",
	"nspawn.retcode":                  "name cmd",
	"cp.get_file":                     "path dest saltenv makedirs template",
	"cp.get_dir":                      "path dest saltenv template",
	"cp.get_template":                 "path dest template",
	"file.apply_template_on_contents": "contents template context defaults",
	"slsutil.renderer":                "path string",
	"state.template_str":              "tem",
	"state.single":                    "fun name",
	"state.apply":                     "mods",
	"state.sls":                       "mods",
	"state.test":                      "mods",
	"pillar.get":                      "key default",
	"grains.get":                      "key default",
	"state.high":                      "data",
	"state.low":                       "data",
	"chroot.call":                     "root function",
	"docker.call":                     "name function",
	"sudo.salt_call":                  "runas fun",
	"mine.send":                       "name",
}

// commandParams hold a command line in whatever function or state has them.
var commandParams = []string{"cmd", "command", "onlyif", "unless", "check_cmd"}

// alwaysRender are the functions that render an argument without being given "template".
var alwaysRender = []string{"state.template_str", "slsutil.renderer", "cp.get_template"}

// passedUnmarked is the danger of a function or state that has the master start a job.
const passedUnmarked = "would be passed on to another job, which could not tell that it is event text"

// arguments are a call's, by name as far as their positions are known.
type arguments struct {
	named *value.Dict
	rest  []any
}

func paramsOf(function string) []string {
	params := positions[function]
	for end := len(function); params == "" && end > 0; end-- {
		params = positions[function[:end]+"*"]
	}
	return strings.Fields(params)
}

// bind names the arguments that it can. A parameter that is given twice fails on the minion.
func bind(function string, given fn.Args) arguments {
	a := arguments{named: value.NewDict(), rest: given.Positional}
	for _, name := range paramsOf(function) {
		if len(a.rest) > 0 {
			a.named.Set(name, a.rest[0])
			a.rest = a.rest[1:]
		}
	}
	a.named.Update(given.Keywords)
	return a
}

// except returns the values of all arguments but some.
func (a arguments) except(names ...string) value.Tuple {
	others := slices.Clone(a.rest)
	for name, v := range a.named.All() {
		if !slices.Contains(names, value.Str(name)) {
			others = append(others, v)
		}
	}
	return others
}

// job judges a call as the minion gets it.
func (j *judge) job(call wire.Call) error {
	return j.listed(call.Fun, call.Arguments())
}

// listed judges a call whose positional arguments are searched for keywords.
func (j *judge) listed(function string, given fn.Args) error {
	for _, arg := range given.Positional {
		if err := staysPositional(arg); err != nil {
			return err
		}
	}
	positional, keywords := yaml.Keywords(given.Positional)
	keywords.Update(given.Keywords)
	return j.call(function, fn.Args{Positional: positional, Keywords: keywords})
}

// call judges a call of an execution function.
func (j *judge) call(function string, given fn.Args) error {
	module, name, _ := strings.Cut(function, ".")
	if module == "dockermod" {
		function = "docker." + name
	}
	a := bind(function, given)
	if module == "test" || module == "event" || !hasEvent(value.Tuple{a.named, value.Tuple(a.rest)}) {
		return nil
	}
	switch function {
	case "state.single":
		return j.single(a.named)
	case "state.low":
		return j.low(a.named.Get("data"))
	case "state.high":
		return cmp.Or(j.pillar(a.named.Get("pillar")), j.high(a.named.Get("data")))
	case "chroot.call", "docker.call":
		return j.passedOn(function, a, "function")
	case "sudo.salt_call":
		return j.passedOn(function, a, "fun")
	case "mine.send":
		if a.named.Has("mine_function") {
			return j.passedOn(function, a, "mine_function")
		}
		return j.passedOn(function, a, "name")
	case "schedule.add", "schedule.modify":
		return j.scheduled(a.named, "job_args", "job_kwargs")
	case "saltutil.cmd", "saltutil.cmd_iter", "saltutil.runner", "saltutil.wheel":
		return plainWords(a.except(), passedUnmarked)
	case "archive.tar":
		if err := j.commandLines(a.named.Get("options")); err != nil {
			return err
		}
	case "docker.script", "docker.script_retcode":
		return j.program(function, a)
	}
	switch module {
	case "cmd":
		return j.program(function, a)
	case "cron":
		return cronLines(j.shells, a)
	case "at":
		return j.commandLines(a.except())
	case "state", "chroot":
		maps := slices.DeleteFunc(slices.Clone(a.rest), func(arg any) bool { _, isMap := arg.(*value.Dict); return !isMap })
		for _, inline := range maps {
			if err := j.pillar(inline); err != nil {
				return err
			}
		}
	}
	return j.common(a, slices.Contains(alwaysRender, function))
}

// common judges the arguments that mean the same in every function and state.
func (j *judge) common(a arguments, renders bool) error {
	for _, name := range commandParams {
		if err := j.conditions(a.named.Get(name)); err != nil {
			return err
		}
	}
	if err := j.pillar(a.named.Get("pillar")); err != nil {
		return err
	}
	if renders || value.Truth(a.named.Get("template")) {
		return plainWords(a.except("context", "defaults"), "would be rendered as a template")
	}
	return nil
}

// program judges a function or state that runs a command, a script or code.
func (j *judge) program(function string, a arguments) error {
	defer func(usual shells) { j.shells = usual }(j.shells)
	shell := strings.ToLower(a.named.Str("shell"))
	if strings.Contains(function+shell, "powershell") || strings.Contains(shell, "pwsh") {
		j.windows = true
	}
	lines := []string{"cmd", "args", "onlyif", "unless", "check_cmd"}
	for _, name := range lines {
		if err := j.conditions(a.named.Get(name)); err != nil {
			return err
		}
	}
	// Where the positions after the known ones are used, template may be among them.
	if value.Truth(a.named.Get("template")) || len(a.rest) > 0 {
		return plainWords(a.except("stdin", "env"), "would be rendered as a template")
	}
	if err := environment(a.named.Get("env")); err != nil {
		return err
	}
	return plainWords(a.except(append(lines, "stdin", "env", "cwd", "creates")...), "would be read as code, or choose how a program is run")
}

// environment refuses variables that an event has named, such as BASH_ENV.
func environment(env any) error {
	variables, ok := value.Repack(env)
	if !ok {
		return plainWords(env, "would be read as YAML")
	}
	for name := range variables.All() {
		if err := eventargs.Authored("the variable", name); err != nil {
			return err
		}
	}
	return nil
}

// cronLines refuses event text that could add to a crontab, where a line break or % ends even a quoted word.
func cronLines(s shells, a arguments) error {
	return cmp.Or(s.commandLines(a.named.Get("cmd")), eachText(a.except(), func(text *value.Text) error {
		for _, part := range eventParts(text) {
			if strings.ContainsAny(text.S[part.Start:part.End], "%\r\n") {
				return fmt.Errorf("the event text %s has %% or a line break, which cron acts on even in quotes", shown(text, part))
			}
		}
		return nil
	}), s.commandLines(a.except("cmd", "comment", "identifier")))
}

// passedOn judges a function that calls the one under a parameter with its further arguments.
func (j *judge) passedOn(outer string, a arguments, param string) error {
	function, keywords := a.named.Get(param), a.named.Clone()
	for _, own := range append(paramsOf(outer), param) {
		keywords.Delete(own)
	}
	if err := eventargs.Authored("the function", function); err != nil {
		return err
	}
	if err := j.listed(value.Str(function), fn.Args{Positional: a.rest, Keywords: keywords}); err != nil || outer == "mine.send" {
		return err
	}
	// The others start salt-call, and give it the arguments as words.
	for _, arg := range (arguments{named: keywords, rest: a.rest}).except() {
		if err := staysText(arg); err != nil {
			return err
		}
	}
	return nil
}

// scheduled judges the function of a schedule, whose arguments are under two keys.
func (j *judge) scheduled(named *value.Dict, args, kwargs string) error {
	if err := eventargs.Authored("the function", named.Get("function")); err != nil {
		return err
	}
	positional, isList := value.Items(named.Get(args))
	keywords, isMap := value.Repack(named.Get(kwargs))
	if !isList && hasEvent(named.Get(args)) || !isMap && hasEvent(named.Get(kwargs)) {
		return fmt.Errorf("the event gives all of %s or %s; write out each argument that it may give", args, kwargs)
	}
	return cmp.Or(authoredKeys(keywords), j.listed(named.Str("function"), fn.Args{Positional: positional, Keywords: keywords}))
}

// pillar judges inline pillar. The minion prints it into SLS files, where it could be YAML or part of a command.
func (j *judge) pillar(inline any) error {
	if d, ok := inline.(*value.Dict); ok {
		j.inline = append(j.inline, d)
		if j.inspected {
			j.inspected = false // that holds for the job's own pillar alone
			return noSlots(inline)
		}
	}
	return cmp.Or(plainWords(inline, "is in inline pillar, where it could change the YAML or a command that the minion renders "+
		"(the master can tell only for state.apply, state.sls and state.test with the names of SLS files)"), noSlots(inline))
}
