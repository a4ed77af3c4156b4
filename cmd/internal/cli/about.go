package cli

import (
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/version"
)

// Tree returns the commands, for what describes them: manual pages, completions and tests.
func Tree() *cobra.Command { return (&app{stdout: io.Discard, stderr: io.Discard}).root() }

// addOwnCommands adds the commands that are about the program itself.
func addOwnCommands(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:     "version",
		Short:   "Print the release, and what it was built with",
		Example: "  natron version",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(command.OutOrStdout(), "natron %s\nfollows Salt %s\nbuilt with %s for %s/%s\n",
				version.Natron(), version.Salt, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	examples := map[string]string{
		"bash":       "  source <(natron completion bash)",
		"zsh":        "  natron completion zsh > \"${fpath[1]}/_natron\"",
		"fish":       "  natron completion fish > ~/.config/fish/completions/natron.fish",
		"powershell": "  natron completion powershell | Out-String | Invoke-Expression",
	}
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  natron help event send"
		case "completion":
			command.Example = examples["bash"]
			for _, shell := range command.Commands() {
				shell.Long, shell.Example = "", examples[shell.Name()]
			}
		}
	}
}

// actAs returns the arguments that make the program the command of one of Salt's names.
func actAs(root *cobra.Command, name, subcommand string, args []string) []string {
	// Scripts take the second word for the release of Salt.
	root.SetVersionTemplate(name + " " + version.Salt + " (Natron {{.Version}})\n")
	at := 0
	if len(args) > 0 && (args[0] == cobra.ShellCompRequestCmd || args[0] == cobra.ShellCompNoDescRequestCmd) {
		at = 1
	}
	return slices.Insert(slices.Clone(args), at, subcommand)
}
