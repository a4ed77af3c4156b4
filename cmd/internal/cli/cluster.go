package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/cluster"
)

const (
	clusterInitExample = "  natron cluster init a=10.0.0.1:4510 b=10.0.0.2:4510 c=10.0.0.3:4510"
	clusterJoinExample = "  natron cluster join natron-cluster.json b"
)

func (a *app) clusterCommands() []*cobra.Command {
	command := &cobra.Command{
		Use: "cluster", Short: "Make three or five masters one cluster", Example: clusterInitExample + "\n" + clusterJoinExample,
		Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(a.clusterInit(), a.clusterJoin())
	return []*cobra.Command{command, a.statusCommand(), a.backupCommand(), a.restoreCommand()}
}

// ownMaster loads the configuration for a command that writes in the master's data folder.
func (a *app) ownMaster() (*config.Master, error) {
	cfg, err := config.LoadMaster(config.Dir(a.configDir))
	if err != nil {
		return nil, err
	}
	return cfg, cfg.CheckUser()
}

func (a *app) clusterInit() *cobra.Command {
	command := &cobra.Command{
		Use: "init NAME=HOST:PORT...", Short: "Make this master the first member that is named, and write the invitation for the others",
		Example: clusterInitExample, Args: needs(1),
	}
	invitation := command.Flags().String("invitation", "natron-cluster.json", "the file to write; it holds the cluster's keys")
	command.RunE = func(_ *cobra.Command, args []string) error {
		members := &bus.Cluster{Members: map[string]string{}}
		for _, arg := range args {
			name, address, ok := strings.Cut(arg, "=")
			if _, twice := members.Members[name]; !ok || twice {
				return fmt.Errorf("a member is given as %q, want NAME=HOST:PORT with a name of its own", arg)
			}
			members.Self, members.Members[name] = cmp.Or(members.Self, name), address
		}
		cfg, err := a.ownMaster()
		if err != nil {
			return err
		}
		if err := cluster.Init(cfg, members, *invitation); err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "This master is the member %s; its options are in %s.\n"+
			"Copy %s to each other member, and run there: natron cluster join %[3]s NAME\n"+
			"Then start all of them. Keep the file as you would a root password: a member that loses its disk needs it again.\n",
			members.Self, cluster.ConfigFile(cfg), *invitation)
		return nil
	}
	return command
}

func (a *app) clusterJoin() *cobra.Command {
	return &cobra.Command{
		Use: "join INVITATION NAME", Short: "Make this master a member of the cluster that an invitation is for",
		Example: clusterJoinExample, Args: cobra.MatchAll(needs(2), cobra.MaximumNArgs(2)),
		RunE: func(_ *cobra.Command, args []string) error {
			cfg, err := a.ownMaster()
			if err != nil {
				return err
			}
			members, err := cluster.Join(cfg, args[0], args[1])
			if err == nil {
				fmt.Fprintf(a.stdout, "This master is the member %s; its options are in %s. Start it.\n", members.Self, cluster.ConfigFile(cfg))
			}
			return err
		},
	}
}

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "status", Short: "Show the members, the leader, their lag and what is paused; the exit code is 1 if work is refused",
		Example: "  natron status\n  natron status --out json", Args: cobra.NoArgs,
	}
	printer := a.printer(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return a.withClient(func(c *client.Client) error {
			status, err := bus.Call(command.Context(), c.Client, wire.Status, wire.Nothing{})
			if err != nil {
				return err
			}
			if status.Member == "" {
				own := &status.Members[0]
				status.Member, own.Name, own.Address = c.Config.ID, c.Config.ID, c.Config.LocalAddress()
				status.Leader = status.Member
			}
			if err := printStatus(printer, status); err != nil || status.Problem == "" {
				return err
			}
			return exit(1)
		})
	}
	return command
}

func printStatus(printer *output.Printer, status wire.ClusterStatus) error {
	if printer.Format != "" {
		members := value.NewList()
		for _, m := range status.Members {
			members.Items = append(members.Items, value.NewDict("name", m.Name, "address", m.Address, "reachable", m.Reachable,
				"role", m.Role, "seq", m.Seq, "lag", m.Lag, "connections", m.Connections, "low_disk", m.LowDisk))
		}
		return printer.Print(value.NewDict("member", status.Member, "leader", status.Leader, "problem", status.Problem,
			"warnings", value.Strings(status.Warnings), "pauses", wire.PauseDocuments(status.Pauses), "members", members))
	}
	table := tabwriter.NewWriter(printer.Out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MEMBER\tADDRESS\tROLE\tSEQ\tLAG\tCONNECTIONS\tDISK")
	for _, m := range status.Members {
		name, rest := m.Name, "-\t-\t-\t-"
		if name == status.Member && len(status.Members) > 1 {
			name += " (this)"
		}
		if m.Reachable {
			rest = fmt.Sprintf("%d\t%d\t%d\t%s", m.Seq, m.Lag, m.Connections, map[bool]string{false: "ok", true: "low"}[m.LowDisk])
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", name, m.Address, m.Role, rest)
	}
	if status.Problem != "" {
		fmt.Fprintf(table, "\nProblem: %s.\n", status.Problem)
	}
	for _, warning := range status.Warnings {
		fmt.Fprintf(table, "\nWarning: %s\n", warning)
	}
	var pauses []string
	for _, pause := range status.Pauses {
		pauses = append(pauses, pause.String())
	}
	return cmp.Or(table.Flush(), printPauses(printer, pauses))
}
