package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/output"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/internal/yaml"
)

// exitNoMatch is Salt's exit code for a target that selects nobody.
const exitNoMatch = 2

// callOf reads a function and its arguments from a command line.
func callOf(words []string) wire.Call {
	positional, keywords := yaml.Words(words[1:])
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

type execution struct {
	*app
	printer                *output.Printer
	spec                   wire.Spec
	async, static, showJID bool
}

func (a *app) execCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "exec TARGET FUNCTION [ARGUMENT...]",
		Short:   "Run a function on minions (salt)",
		Example: "  natron exec 'web*' cmd.run uptime\n  natron exec -L web1,db1 test.ping --out=json --static",
		Args:    needs(2),
	}
	e := &execution{app: a, printer: a.printer(command), spec: wire.Spec{Kind: wire.Local}}
	readTarget, flags := targetFlags(command), command.Flags()
	flags.VarP(seconds{&e.spec.TTL}, "timeout", "t", "time within which a minion must start the job, or it never will")
	flags.BoolVar(&e.async, "async", false, "print the job's id and do not wait")
	flags.BoolVarP(&e.static, "static", "s", false, "print all answers as one document at the end")
	flags.BoolVar(&e.showJID, "show-jid", false, "print the job's id on standard error")
	flags.BoolVarP(&e.showJID, "verbose", "v", false, "the same as --show-jid")
	flags.StringVarP(&e.spec.Batch, "batch-size", "b", "", "run on so many minions at a time, or on a percentage")
	flags.Var(seconds{&e.spec.BatchWait}, "batch-wait", "pause before the next minion of a batch")
	flags.BoolVar(&e.spec.Failhard, "failhard", false, "end a batch at its first failure")
	flags.IntVar(&e.spec.Subset, "subset", 0, "run on so many of the targets, picked at random")
	command.RunE = func(command *cobra.Command, args []string) error {
		e.spec.Target.V, e.spec.TargetType = readTarget(args[0])
		e.spec.Call = callOf(args[1:])
		return a.withClient(func(c *client.Client) error { return e.run(command.Context(), c) })
	}
	return command
}

func (e *execution) run(ctx context.Context, c *client.Client) error {
	if !e.async {
		e.spec.TTL = cmp.Or(e.spec.TTL, c.Config.Timeout)
	}
	started, err := c.Submit(ctx, e.spec)
	switch {
	case err != nil:
		return err
	case started.JID == "":
		fmt.Fprintf(e.stderr, "The target %s matches no accepted minion, so no job was sent.\n", value.Show(e.spec.Target.V))
		return exit(exitNoMatch)
	case e.async:
		_, err := fmt.Fprintf(e.stdout, "Executed command with job ID: %s\n", started.JID)
		return err
	case e.showJID:
		fmt.Fprintf(e.stderr, "jid: %s\n", started.JID)
	}
	all, code := map[string]any{}, 0
	err = e.await(ctx, c, started.JID, func(ret wire.Return) error {
		if ret.Code != 0 {
			code = 1
		}
		if e.static {
			all[ret.Minion] = ret.Value.V
			return nil
		}
		return e.printer.Print(value.NewDict(ret.Minion, ret.Value.V))
	})
	if err == nil && e.static {
		err = e.printer.Print(value.From(all))
	}
	return cmp.Or(err, exit(code))
}

// await waits for a job, and says how to find it again if the wait is broken off.
func (a *app) await(ctx context.Context, c *client.Client, jid string, f func(wire.Return) error) error {
	err := c.Await(ctx, jid, f)
	if errors.Is(err, context.Canceled) {
		fmt.Fprintf(a.stderr, "\nThe job goes on. To see its result: natron run jobs.lookup_jid %s\n", jid)
	}
	return err
}
