package cli

import "github.com/spf13/cobra"

func (a *app) orchCommands() []*cobra.Command { return nil }
