package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/internal/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

func (a *app) keyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "key",
		Short:   "List, accept, reject and delete minions' keys (salt-key)",
		Example: "  natron key -L\n  natron key -f web1\n  natron key -a web1",
		Args:    cobra.NoArgs,
	}
	printer, flags := a.printer(command), command.Flags()
	flags.BoolP("list-all", "L", false, "list all keys")
	yes := flags.BoolP("yes", "y", false, "do not ask for confirmation")
	finger := flags.StringP("finger", "f", "", "print the fingerprints of the keys that match")
	fingerAll := flags.BoolP("finger-all", "F", false, "print the master's fingerprint")
	actions := map[string]*string{}
	for _, action := range []string{"accept", "reject", "delete"} {
		actions[action] = flags.StringP(action, action[:1], "", action+" the keys that match")
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		return a.withClient(func(c *client.Client) error {
			call := wire.Call{Fun: "key.list_all"}
			if *finger != "" {
				call = wire.CallOf("key.finger", fn.Call(*finger))
			} else if *fingerAll {
				call.Fun = "key.finger_master"
			}
			for action, match := range actions {
				if *match == "" {
					continue
				}
				if !*yes {
					if err := a.confirmKeys(ctx, c, action, *match); err != nil {
						return err
					}
				}
				call = wire.CallOf("key."+action, fn.Call(*match))
			}
			result, err := c.Call(ctx, wire.Wheel, call)
			if err != nil {
				return err
			}
			return printer.Print(result)
		})
	}
	return command
}

func (a *app) confirmKeys(ctx context.Context, c *client.Client, action, match string) error {
	matching, err := c.Call(ctx, wire.Wheel, wire.CallOf("key.name_match", fn.Call(match)))
	if err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "%s\nProceed to %s? [y/N] ", value.Repr(matching), action)
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
	if !strings.HasPrefix(strings.ToLower(answer), "y") {
		return errors.New("nothing was changed")
	}
	return nil
}
