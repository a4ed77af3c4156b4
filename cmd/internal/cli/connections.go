package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/connect"
)

func (a *app) connectionsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "connections", Short: "Show the state and lag of each source and sink; the exit code is 1 if one is down",
		Example: "  natron connections\n  natron connections --out json", Args: cobra.NoArgs,
	}
	printer := a.printer(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.withClient(func(c *client.Client) error {
			all, err := bus.Call(command.Context(), c.Client, connect.StatusMethod, wire.Nothing{})
			if err != nil {
				return err
			}
			if printer.Format != "" {
				err = printer.Print(connect.Documents(all))
			} else {
				err = printConnections(printer.Out, all)
			}
			if err == nil && slices.ContainsFunc(all, func(s connect.Status) bool { return s.State == connect.Down }) {
				return exit(1)
			}
			return err
		})
	}
	return command
}

func printConnections(out io.Writer, all []connect.Status) error {
	if len(all) == 0 {
		_, err := fmt.Fprintln(out, "The master has no sources and no sinks.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAME\tDRIVER\tSTATE\tLAG\tEVENTS\tREFUSED\tFAILURES")
	for _, s := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%d\t%d\n", s.Kind, s.Name, cmp.Or(s.Driver, "-"), s.State, lagText(s), s.Events, s.Refused, s.Failures)
	}
	for _, s := range all {
		if s.State == connect.Removed {
			fmt.Fprintf(table, "\nThe log is still kept for the sink %s. If it is gone for good, run: natron event cursors --drop %s%[1]s\n", s.Name, connect.CursorPrefix)
		} else if s.LastError != "" {
			fmt.Fprintf(table, "\nLast error of the %s %s, at %s: %s\n", s.Kind, s.Name, wire.Stamp(s.LastErrorTime), output.Printable(s.LastError))
		}
	}
	return table.Flush()
}

func lagText(s connect.Status) string {
	switch {
	case s.Lag == connect.UnknownLag:
		return "-"
	case s.LagSeconds >= 1:
		return fmt.Sprintf("%d (%s)", s.Lag, time.Duration(s.LagSeconds)*time.Second)
	}
	return strconv.FormatInt(s.Lag, 10)
}
