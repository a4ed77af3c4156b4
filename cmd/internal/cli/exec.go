package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// exitNoMatch is Salt's exit code for a target that selects nobody.
const exitNoMatch = 2

// noParseFlag gives a command the flag that names the keywords for callOf to leave as text.
func noParseFlag(command *cobra.Command) *[]string {
	return command.Flags().StringSlice("no-parse", nil, "keywords whose values stay text, with commas")
}

// callOf reads a function and its arguments from a command line.
func callOf(words []string, unparsed ...string) wire.Call {
	positional, keywords := yaml.Words(words[1:])
	for _, word := range words[1:] {
		if name, text, _ := strings.Cut(word, "="); name != word && slices.Contains(unparsed, name) && keywords.Has(name) {
			keywords.Put(value.Entry{Key: name, Value: text})
		}
	}
	return wire.CallOf(words[0], fn.Args{Positional: positional, Keywords: keywords})
}

// needs refuses too few arguments, and says how the command is used.
func needs(count int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < count {
			return fmt.Errorf("too few arguments; usage: %s", command.UseLine())
		}
		return nil
	}
}

// seconds is a flag that takes seconds, or a time with a unit.
type seconds struct{ *time.Duration }

func (seconds) Type() string { return "seconds" }

func (s seconds) String() string {
	if s.Duration == nil || *s.Duration == 0 {
		return ""
	}
	return s.Duration.String()
}

func (s seconds) Set(text string) (err error) {
	*s.Duration, err = fn.Convert[time.Duration](text)
	return err
}

// targetFlags gives a command the flags that choose a type of target, and returns what reads the target.
func targetFlags(command *cobra.Command) func(word string) (target any, kind string) {
	kinds := []struct{ flag, short, kind, help string }{
		{"list", "L", "list", "a list of ids, with commas"},
		{"pcre", "E", "pcre", "a regular expression on ids"},
		{"grain", "G", "grain", "a grain and a glob, as in os:Deb*"},
		{"grain-pcre", "P", "grain_pcre", "a grain and a regular expression"},
		{"pillar", "I", "pillar", "a pillar key and a glob"},
		{"pillar-pcre", "J", "pillar_pcre", "a pillar key and a regular expression"},
		{"ipcidr", "S", "ipcidr", "an address or a subnet"},
		{"compound", "C", "compound", "an expression, as in 'web* and G@os:Debian'"},
		{"nodegroup", "N", "nodegroup", "the name of a node group"},
	}
	var names []string
	for _, k := range kinds {
		command.Flags().BoolP(k.flag, k.short, false, "the target is "+k.help)
		names = append(names, k.flag)
	}
	command.MarkFlagsMutuallyExclusive(names...)
	return func(word string) (any, string) {
		for _, k := range kinds {
			if !command.Flags().Changed(k.flag) {
				continue
			}
			if k.kind == "list" {
				ids, _ := fn.Convert[fn.Names](word) // text always converts
				return value.Strings(ids), k.kind
			}
			return word, k.kind
		}
		return word, "glob"
	}
}

// returnerFlags gives a command the flags that name returners, and returns what reads them as a job's options, or nil.
func returnerFlags(command *cobra.Command) func() *value.Dict {
	flags := command.Flags()
	names := flags.String("return", "", "custom returners that are also given the result, with commas")
	config := flags.String("return_config", "", "passed to them as ret_config")
	kwargs := flags.String("return_kwargs", "", "a map, passed to them as ret_kwargs")
	return func() *value.Dict {
		if *names+*config+*kwargs == "" {
			return nil
		}
		options := value.NewDict("ret", *names)
		if *config != "" {
			options.Set("ret_config", *config)
		}
		if *kwargs != "" {
			options.Set("ret_kwargs", yaml.Argument(*kwargs))
		}
		return options
	}
}

type execution struct {
	*app
	printer                       *output.Printer
	spec                          wire.Spec
	async, static, showJID        bool
	preview, summary, hideTimeout bool
	// A job for safeLimit minions or more runs in batches of safeSize.
	safeLimit int
	safeSize  string
}

// lackingExecFlags are those of Salt that Natron refuses by name.
var lackingExecFlags = strings.Fields("module-executors executor-opts")

func (a *app) execCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "exec TARGET FUNCTION [ARGUMENT...]",
		Short:   "Run a function on minions (salt)",
		Example: "  natron exec 'web*' cmd.run uptime\n  natron exec -L web1,db1 test.ping --out=json --static",
	}
	e := &execution{app: a, printer: a.printer(command), spec: wire.Spec{Kind: wire.Local}}
	readTarget, flags := targetFlags(command), command.Flags()
	flags.StringVar(&e.spec.Delimiter, "delimiter", "", `what parts the keys of a grain or pillar target (default ":")`)
	flags.BoolVar(&e.preview, "preview-target", false, "list the minions that the target selects, and run nothing")
	flags.VarP(seconds{&e.spec.TTL}, "timeout", "t", "time within which a minion must start the job, or it never will")
	flags.BoolVar(&e.async, "async", false, "print the job's id and do not wait")
	flags.BoolVarP(&e.static, "static", "s", false, "print all answers as one document at the end")
	flags.BoolVar(&e.showJID, "show-jid", false, "print the job's id on standard error")
	flags.BoolVarP(&e.showJID, "verbose", "v", false, "the same as --show-jid")
	flags.BoolVar(&e.summary, "summary", false, "count the answers at the end, and name who gave none or failed")
	flags.BoolVar(&e.hideTimeout, "hide-timeout", false, "do not print the minions that gave no answer; the command still fails")
	flags.Bool("show-timeout", true, "print them, as is the default")
	flags.StringVarP(&e.spec.Batch, "batch-size", "b", "", "run on so many minions at a time, or on a percentage")
	flags.Var(seconds{&e.spec.BatchWait}, "batch-wait", "pause before the next minion of a batch")
	flags.IntVar(&e.safeLimit, "batch-safe-limit", 0, "run in batches if the target selects so many minions or more")
	flags.StringVar(&e.safeSize, "batch-safe-size", "8", "the size of those batches")
	flags.BoolVar(&e.spec.Failhard, "failhard", false, "end a batch at its first failure")
	flags.IntVar(&e.spec.Subset, "subset", 0, "run on so many of the targets, picked at random")
	metadata := flags.String("metadata", "", "a value to keep with the job and its returns, for jobs.list_jobs to search")
	returners, unparsed := returnerFlags(command), noParseFlag(command)
	doc := flags.BoolP("doc", "d", false, "print the documentation of a module or function: -d [[TARGET] FUNCTION]")
	a.eauthFlags(command, "a")
	for _, name := range lackingExecFlags {
		flags.Func(name, "", func(string) error { return fmt.Errorf("Natron lacks --%s", name) })
		flags.Lookup(name).Hidden = true
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		words := 2
		if *doc {
			args = e.docArguments(args)
		} else if e.preview {
			words = 1
		}
		if err := needs(words)(command, args); err != nil {
			return err
		}
		e.spec.Target.V, e.spec.TargetType = readTarget(args[0])
		if len(args) > 1 {
			e.spec.Call = callOf(args[1:], *unparsed...)
		}
		if strings.Contains(e.spec.Call.Fun, ",") {
			return fmt.Errorf("Natron lacks compound commands such as %q; run each function by itself", e.spec.Call.Fun)
		}
		e.spec.Options = returners()
		if *metadata != "" {
			e.spec.Options = e.spec.Options.Clone()
			e.spec.Options.Set("metadata", yaml.Argument(*metadata))
		}
		return a.withClient(func(c *client.Client) error { return e.run(command.Context(), c) })
	}
	return command
}

// docArguments returns the command line that -d stands for. Without a target, one minion is asked.
func (e *execution) docArguments(args []string) []string {
	if len(args) < 2 {
		args, e.spec.Subset = append([]string{"*"}, args...), 1
	}
	return slices.Insert(args, 1, "sys.doc")
}

func (e *execution) noMatch() error {
	fmt.Fprintf(e.stderr, "The target %s matches no accepted minion, so no job was sent.\n", value.Show(e.spec.Target.V))
	return exit(exitNoMatch)
}

func (e *execution) run(ctx context.Context, c *client.Client) error {
	if e.preview || e.safeLimit > 0 {
		minions, err := bus.Call(ctx, c.Client, wire.Preview, e.spec)
		switch {
		case err != nil:
			return err
		case len(minions) == 0:
			return e.noMatch()
		case e.preview:
			return e.printer.Print(value.Strings(minions))
		case len(minions) >= e.safeLimit:
			e.spec.Batch = cmp.Or(e.spec.Batch, e.safeSize)
		}
	}
	if !e.async {
		e.spec.TTL = cmp.Or(e.spec.TTL, c.Config.Timeout)
	}
	started, err := c.Submit(ctx, e.spec)
	switch {
	case err != nil:
		return err
	case started.JID == "":
		return e.noMatch()
	case e.async:
		if _, err := fmt.Fprintf(e.stdout, "Executed command with job ID: %s\n", started.JID); err != nil || len(started.Unknown) == 0 {
			return err
		}
		return fmt.Errorf("the job was not sent to these ids, which have no accepted key: %s", strings.Join(started.Unknown, ", "))
	case e.showJID:
		fmt.Fprintf(e.stderr, "jid: %s\n", started.JID)
	}
	return e.collect(ctx, c, started)
}

// collect prints each target's verdict once, and fails unless all are successes.
func (e *execution) collect(ctx context.Context, c *client.Client, started wire.Started) error {
	all := map[string]any{}
	var silent, failed []string
	take := func(ret wire.Return) error {
		if ret.Verdict == wire.Expired || ret.Verdict == wire.Lost {
			silent = append(silent, ret.Minion)
			if e.hideTimeout {
				return nil
			}
		} else if ret.Code != 0 {
			failed = append(failed, ret.Minion)
		}
		if e.static {
			all[ret.Minion] = ret.Value.V
			return nil
		}
		return e.printer.Print(value.NewDict(ret.Minion, ret.Value.V))
	}
	err := e.await(ctx, c, started.JID, take)
	for _, id := range started.Unknown {
		ret := wire.Unanswered(started.JID, wire.Expired, "The job never started: no accepted key has this id.")
		ret.Minion = id
		if err == nil {
			err = take(*ret)
		}
	}
	if err == nil && e.static {
		err = e.printer.Print(value.From(all))
	}
	if err == nil && e.summary {
		e.printSummary(len(started.Minions)+len(started.Unknown), silent, failed)
	}
	return cmp.Or(err, exit(min(1, len(silent)+len(failed))))
}

// printSummary has Salt's layout, and keeps out of output that a program reads.
func (e *execution) printSummary(targeted int, silent, failed []string) {
	out, rule := e.stdout, strings.Repeat("-", 43)
	if e.printer.Format != "" {
		out = e.stderr
	}
	fmt.Fprintf(out, "\n%s\nSummary\n%s\n# of minions targeted: %d\n# of minions returned: %d\n", rule, rule, targeted, targeted-len(silent))
	fmt.Fprintf(out, "# of minions that did not return: %d\n# of minions with errors: %d\n", len(silent), len(failed))
	name := func(label string, ids []string) {
		slices.Sort(ids)
		if ids != nil {
			fmt.Fprintf(out, "Minions %s: %s\n", label, output.Printable(strings.Join(ids, " ")))
		}
	}
	name("not responding", silent)
	name("with failures", failed)
	fmt.Fprintln(out, rule)
}

// waitBrokenOff reports whether a wait ended before its job did: by an interrupt, or with the login.
func waitBrokenOff(err error) bool {
	return errors.Is(err, context.Canceled) || errors.Is(err, client.ErrSignedOut)
}

// await waits for a job, and says how to find it again if the wait is broken off.
func (a *app) await(ctx context.Context, c *client.Client, jid string, f func(wire.Return) error) error {
	err := c.Await(ctx, jid, f)
	if waitBrokenOff(err) {
		fmt.Fprintf(a.stderr, "\nThe job goes on. To see its result: natron run jobs.lookup_jid %s\n", jid)
	}
	return err
}
