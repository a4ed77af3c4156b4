package cli

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/natronhq/natron/internal/output"
)

// isTerminal reports whether a stream is one.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// printer gives a command Salt's output flags. The printer is ready when the command runs.
func (a *app) printer(command *cobra.Command) *output.Printer {
	p := &output.Printer{Out: a.stdout}
	var noColor, forceColor bool
	flags := command.Flags()
	flags.StringVar(&p.Format, "out", "", "output format: nested, json, yaml, txt, raw or quiet")
	flags.IntVar(&p.Indent, "out-indent", 4, "indentation of JSON; -1 for one line")
	flags.BoolVar(&noColor, "no-color", false, "never use colour")
	flags.BoolVar(&forceColor, "force-color", false, "use colour even when not on a terminal")
	aliases := map[string]string{
		"output": "out", "output-indent": "out-indent", "no-colour": "no-color", "force-colour": "force-color",
		"batch": "batch-size",
	}
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if alias, ok := aliases[name]; ok {
			name = alias
		}
		return pflag.NormalizedName(name)
	})
	command.PreRunE = func(*cobra.Command, []string) error {
		p.Color = forceColor || !noColor && os.Getenv("NO_COLOR") == "" && isTerminal(a.stdout)
		return p.Check()
	}
	return p
}
