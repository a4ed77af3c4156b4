package cli

import "github.com/spf13/cobra"

func (a *app) ruleCommands() []*cobra.Command { return nil }
