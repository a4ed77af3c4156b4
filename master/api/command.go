package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// clientType is one of Salt's ways to run a command.
type clientType struct {
	name  string
	kind  wire.Kind
	async bool
}

var clientTypes = []clientType{
	{"local", wire.Local, false}, {"local_async", wire.Local, true}, {"local_batch", wire.Local, false}, {"local_subset", wire.Local, false},
	{"runner", wire.Runner, false}, {"runner_async", wire.Runner, true}, {"wheel", wire.Wheel, false}, {"wheel_async", wire.Wheel, true},
}

func clientNames() (names []string) {
	for _, client := range clientTypes {
		names = append(names, client.name)
	}
	return names
}

func (c *Config) enables(client string) bool { return slices.Contains(c.Clients, client) }

func (c *Config) checkEnabled(client string) error {
	if !c.enables(client) {
		return refuse(http.StatusBadRequest,
			"the client %s is disabled; add %[1]s to the list netapi_enable_clients in the master's configuration, and restart the master", client)
	}
	return nil
}

// command is one chunk of what Salt calls lowstate.
type command struct {
	client clientType
	spec   wire.Spec
	// credentials holds the keys that say who asks. They are no part of the job.
	credentials *value.Dict
	fullReturn  bool
	// wait, if not 0, bounds the wait for a function on the master.
	wait time.Duration
	// number is set if the caller may repeat the request.
	number wire.Number

	// The gate sets these. See wire.LimitedOrder.
	caller   *caller
	anywhere bool
	within   []string
}

type commandArgs struct {
	Fun        string         `arg:"fun,required"`
	Arg        any            `arg:"arg"`
	Kwarg      *value.Dict    `arg:"kwarg"`
	Timeout    *time.Duration `arg:"timeout"`
	FullReturn bool           `arg:"full_return"`
	Rest       *value.Dict    `arg:"**"`
}

type localArgs struct {
	Target     any           `arg:"tgt,required"`
	TargetType string        `arg:"tgt_type"`
	ExprForm   string        `arg:"expr_form"`
	Delimiter  string        `arg:"delimiter"`
	Batch      string        `arg:"batch"`
	BatchWait  time.Duration `arg:"batch_wait"`
	Failhard   bool          `arg:"failhard"`
	Subset     *int          `arg:"subset"`
	Sub        *int          `arg:"sub"`
	// Rest holds the job's options, and what Salt passes over too.
	Rest *value.Dict `arg:"**"`
	_    fn.Lacks    `arg:"jid,module_executors,executor_opts,raw,raw_shell"`
}

// commandOf reads a chunk, which it changes.
func (x *exchange) commandOf(chunk *value.Dict) (*command, error) {
	c := &command{credentials: value.NewDict()}
	for _, key := range []string{"token", "eauth", "username", "password", "token_expire"} {
		if e, ok := chunk.Entry(key); ok {
			c.credentials.Put(e)
			chunk.Delete(key)
		}
	}
	name := chunk.Str("client")
	chunk.Delete("client")
	i := slices.Index(clientNames(), name)
	if name == "ssh" {
		return nil, refuse(http.StatusBadRequest, "Natron lacks the client ssh")
	} else if i < 0 {
		return nil, refuse(http.StatusBadRequest, "there is no client %.40q%s", name, source.Suggest(name, clientNames()))
	}
	c.client, c.spec.Kind = clientTypes[i], clientTypes[i].kind
	if err := c.read(chunk, x.mediaType() == formType); err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if c.spec.Kind == wire.Local && !c.client.async {
		c.spec.TTL = cmp.Or(c.spec.TTL, x.config.master.Timeout)
	}
	return c, nil
}

func (c *command) read(chunk *value.Dict, form bool) error {
	if err := refuseCompound(chunk.Get("fun")); err != nil {
		return err
	}
	if text, ok := chunk.Get("kwarg").(string); ok && form {
		chunk.Set("kwarg", yaml.Argument(text))
	}
	a, err := fn.Bind[commandArgs](fn.Args{Keywords: chunk})
	if err != nil {
		return err
	}
	if _, isList := value.Items(a.Rest.Get("args")); isList && a.Arg == nil && c.spec.Kind != wire.Local {
		a.Arg, _ = a.Rest.Delete("args") // as Debian's pepper spells it
	}
	given, isList := value.Items(a.Arg)
	if !isList && a.Arg != nil {
		given = []any{a.Arg}
	}
	positional, keywords := yaml.Keywords(given)
	for i, arg := range positional {
		if text, ok := arg.(string); ok && (form || c.spec.Kind != wire.Local) {
			positional[i] = yaml.Argument(text)
		}
	}
	keywords.Update(a.Kwarg)
	keywords.Delete("__kwarg__")
	c.fullReturn = a.FullReturn
	if a.Timeout != nil {
		c.wait = *a.Timeout
	}
	if c.spec.Kind == wire.Local {
		c.spec.TTL, c.wait = c.wait, 0
		err = c.readLocal(a.Rest)
	} else {
		keywords.Update(a.Rest)
	}
	hidePassword(keywords)
	c.spec.Call = wire.CallOf(a.Fun, fn.Args{Positional: positional, Keywords: keywords})
	return err
}

func refuseCompound(fun any) error {
	text, _ := value.String(fun)
	if _, several := value.Items(fun); several || strings.Contains(text, ",") {
		return errors.New("Natron lacks compound commands; send a list with one command for each function")
	}
	return nil
}

// hidePassword makes a secret of a login that was put among a function's arguments.
func hidePassword(keywords *value.Dict) {
	if e, ok := keywords.Entry("password"); ok && keywords.Has("eauth") {
		keywords.Set("password", value.Marked(secretText(e), value.Secret))
	}
}

func (c *command) readLocal(rest *value.Dict) error {
	a, err := fn.Bind[localArgs](fn.Args{Keywords: rest})
	if err != nil {
		return err
	}
	s := &c.spec
	s.Target.V, s.TargetType, s.Delimiter = a.Target, cmp.Or(a.TargetType, a.ExprForm), a.Delimiter
	s.Batch, s.BatchWait, s.Failhard = a.Batch, a.BatchWait, a.Failhard
	switch c.client.name {
	case "local_batch":
		s.Batch = cmp.Or(s.Batch, "10%")
	case "local_subset":
		s.Subset = *cmp.Or(a.Sub, a.Subset, new(3))
		if s.Subset < 1 {
			return fmt.Errorf("the subset is %d, want a number above 0", s.Subset)
		}
	}
	s.Options = jobOptions(a.Rest)
	return nil
}

// jobOptions returns those that a caller may give a job, or nil.
func jobOptions(given *value.Dict) (options *value.Dict) {
	for _, name := range []string{"ret", "ret_config", "ret_kwargs", "metadata"} {
		if v := given.Get(name); value.Truth(v) {
			options = options.Clone()
			options.Set(name, v)
		}
	}
	return options
}

// commandsOf reads the chunks of the body, each with some keys set as its route has them.
func (x *exchange) commandsOf(fixed *value.Dict) (commands []*command, err error) {
	chunks, err := x.chunks()
	if err == nil && len(chunks) == 0 {
		err = refuse(http.StatusBadRequest, "the body holds no command")
	}
	commands = make([]*command, len(chunks))
	for i := 0; i < len(chunks) && err == nil; i++ {
		chunks[i].Update(fixed)
		commands[i], err = x.commandOf(chunks[i])
	}
	return commands, err
}

// oneCommand returns the command that a route stands for, from alternating keys and values.
func (x *exchange) oneCommand(pairs ...any) ([]*command, error) {
	c, err := x.commandOf(value.NewDict(pairs...))
	return []*command{c}, err
}

func (x *exchange) postedCommands() ([]*command, error) { return x.commandsOf(nil) }

func (x *exchange) asyncCommands() ([]*command, error) {
	return x.commandsOf(value.NewDict("client", "local_async"))
}

func (x *exchange) grainsCommand() ([]*command, error) {
	return x.oneCommand("client", "local", "tgt", cmp.Or(x.r.PathValue("id"), "*"), "fun", "grains.items")
}
