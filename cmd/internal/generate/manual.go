package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func manualPath(name string) string { return "usr/share/man/man1/" + name + ".1.gz" }

func pageName(command *cobra.Command) string {
	return strings.ReplaceAll(command.CommandPath(), " ", "-")
}

func subcommands(command *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(command.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.")

// roff returns text that is printed as it is written, and so can be pasted into a shell.
func roff(text string) string { return roffEscapes.Replace("\n" + text)[1:] }

// manual returns the page of a command that is typed as the given words.
func manual(command *cobra.Command, typed, version string) []byte {
	var b bytes.Buffer
	name := strings.ReplaceAll(typed, " ", "-")
	retyped := func(text string) string { return roff(strings.ReplaceAll(text, command.CommandPath(), typed)) }
	command.InitDefaultHelpFlag()
	fmt.Fprintf(&b, ".TH %q 1 \"\" \"Natron %s\" \"Natron\"\n.nh\n.ad l\n", strings.ToUpper(name), version)
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n", name, roff(command.Short))
	usage := command.UseLine()
	if command.HasAvailableSubCommands() {
		usage = command.CommandPath() + " COMMAND [flags]"
	}
	fmt.Fprintf(&b, ".SH SYNOPSIS\n%s\n", retyped(usage))
	fmt.Fprintf(&b, ".SH DESCRIPTION\n%s\n", roff(cmp.Or(command.Long, command.Short+".")))
	if command.HasAvailableSubCommands() {
		b.WriteString(".SH COMMANDS\n")
	}
	for _, below := range subcommands(command) {
		fmt.Fprintf(&b, ".TP\n.BR %s (1)\n%s\n", roff(pageName(below)), roff(below.Short))
	}
	b.WriteString(".SH OPTIONS\n")
	for _, flags := range []*pflag.FlagSet{command.LocalFlags(), command.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) { b.WriteString(option(flag)) })
	}
	fmt.Fprintf(&b, ".SH EXAMPLES\n.nf\n%s\n.fi\n", retyped(command.Example))
	b.WriteString(".SH SEE ALSO\n")
	if command.HasParent() {
		fmt.Fprintf(&b, ".BR %s (1),\n", roff(pageName(command.Parent())))
	}
	b.WriteString(".I /usr/share/doc/natron\n")
	return b.Bytes()
}

func option(flag *pflag.Flag) string {
	if flag.Hidden {
		return ""
	}
	kind, usage := pflag.UnquoteUsage(flag)
	spelling := `\fB` + roff("--"+flag.Name) + `\fR`
	if flag.Shorthand != "" {
		spelling = `\fB` + roff("-"+flag.Shorthand) + `\fR, ` + spelling
	}
	if kind != "" {
		spelling += ` \fI` + kind + `\fR`
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return ".TP\n" + spelling + "\n" + roff(usage) + "\n"
}

func compress(page []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write(page) // a buffer takes everything
	_ = w.Close()
	return b.Bytes()
}
