package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/states"
)

// isTerminal reports whether a stream is one.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// flagAliases maps Salt's other spellings of flags to those that are declared.
var flagAliases = map[string]string{
	"output": "out", "output-indent": "out-indent", "output-file": "out-file", "output-file-append": "out-file-append",
	"no-colour": "no-color", "force-colour": "force-color", "state_output": "state-output", "state_verbose": "state-verbose",
	"batch": "batch-size", "documentation": "doc", "auth": "eauth", "external-auth": "eauth",
}

// printer gives a command Salt's output flags. The printer is ready when the command runs.
func (a *app) printer(command *cobra.Command) *output.Printer {
	p := &output.Printer{Out: a.stdout}
	var noColor, forceColor, appends bool
	var file string
	flags := command.Flags()
	flags.StringVar(&p.Format, "out", "", "output format: nested, highstate, json, yaml, txt, raw, pprint or quiet")
	flags.IntVar(&p.Indent, "out-indent", 4, "indentation of JSON; -1 for one line, or for YAML in brackets")
	flags.StringVar(&file, "out-file", "", "write the output to this file")
	flags.BoolVar(&appends, "out-file-append", false, "add to that file, and do not empty it")
	flags.BoolVar(&noColor, "no-color", false, "never use colour")
	flags.BoolVar(&forceColor, "force-color", false, "use colour even when not on a terminal")
	prepareStates := a.stateFlags(command, p)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(flagAliases[name], name))
	})
	command.PreRunE = func(_ *cobra.Command, args []string) (err error) {
		// The function is salt-call's first word, and salt's second.
		p.States = slices.ContainsFunc(args[:min(len(args), 2)], states.Runs)
		if err = cmp.Or(p.Check(), prepareStates()); err == nil && file != "" {
			p.Out, err = newOutFile(file, appends)
		}
		p.Color = forceColor || !noColor && os.Getenv("NO_COLOR") == "" && isTerminal(p.Out)
		return err
	}
	return p
}

// stateFlags gives a command the flags of the highstate format, and returns what checks them.
func (a *app) stateFlags(command *cobra.Command, p *output.Printer) (prepare func() error) {
	mode := command.Flags().String("state-output", "", "how states are printed: full, terse, mixed or changes")
	verbose := command.Flags().String("state-verbose", "", "False leaves out the states that succeeded with no change")
	diff := command.Flags().Bool("output-diff", false, "the same as --state-verbose=False")
	p.StateOptions = sync.OnceValues(func() (options output.StateOptions, err error) {
		role := "master"
		if command.Name() == "call" {
			role = "minion"
		}
		files, err := a.outputConfig(role)
		if err == nil {
			options, err = config.Section[output.StateOptions](files)
		}
		if err == nil && *verbose != "" {
			if options.Verbose, err = fn.Convert[bool](*verbose); err != nil {
				err = fmt.Errorf("--state-verbose is %q, %w", *verbose, err)
			}
		}
		options.Output, options.Diff = cmp.Or(*mode, options.Output), options.Diff || *diff
		return options, cmp.Or(err, output.CheckStateOutput(options.Output))
	})
	return func() (err error) {
		if p.States && p.Format == "" || *mode != "" || *verbose != "" {
			_, err = p.StateOptions() // so that a bad option stops the run, and does not lose its result
		}
		return err
	}
}

// outFile is the file of --out-file. Only its owner may read a new one, since results hold pillar.
type outFile string

func newOutFile(path string, appends bool) (outFile, error) {
	if appends {
		return outFile(path), outFile(path).write(os.O_APPEND, nil)
	}
	return outFile(path), outFile(path).write(os.O_TRUNC, nil)
}

func (f outFile) Write(data []byte) (int, error) {
	if err := f.write(os.O_APPEND, data); err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f outFile) write(flag int, data []byte) error {
	file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
