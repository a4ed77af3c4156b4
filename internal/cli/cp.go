package cli

import "github.com/spf13/cobra"

func (a *app) cpCommands() []*cobra.Command { return nil }
