package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/cmd/internal/check"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
)

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [TREE...]",
		Short: "List what Natron lacks of a Salt configuration and its trees; changes and runs nothing",
		Long: "List what Natron lacks of a Salt configuration and its trees. It changes nothing and runs nothing.\n\n" +
			"Each TREE is read as a folder of file_roots. With folders, a configuration is read only if -c or\n" +
			"SALT_CONFIG_DIR names one. The exit code is 1 if there is an error.",
		Example: "  natron check -c /etc/salt\n  natron check --out json ./nginx-formula",
	}
	pillarRoots := command.Flags().StringArray("pillar-root", nil, "also read this folder, as pillar")
	saltMinions := command.Flags().Bool("salt-minions", false, "judge only what the master must do, for a fleet that keeps Salt's minions")
	saltModules := command.Flags().String("salt-modules", "", "judge as if the option salt_modules named this Python, on the master and the minions")
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		request := check.Request{FileRoots: args, PillarRoots: *pillarRoots, SaltMinions: *saltMinions, SaltModules: *saltModules}
		if len(args)+len(*pillarRoots) == 0 || a.configDir != "" || os.Getenv("SALT_CONFIG_DIR") != "" {
			request.ConfigDir = config.Dir(a.configDir)
		}
		report, err := check.Run(command.Context(), request)
		if err != nil {
			return err
		}
		return printRuleReport(p, report.Data(), report.Text(), min(report.Count(check.Error), 1))
	}
	return command
}

func (a *app) configCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "config [master|minion] [OPTION]",
		Short: "Print the effective configuration, and where each value comes from",
		Long: "Print the effective configuration, and where each value comes from. Secrets are masked.\n\n" +
			"Without a role it is the master's, or the minion's where only that has files.",
		Example: "  natron config\n  natron config minion master_port", Args: cobra.MaximumNArgs(2),
	}
	p := a.printer(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		dir := config.Dir(a.configDir)
		role, args, err := configRole(dir, args)
		if err != nil {
			return err
		}
		settings, err := check.Effective(dir, role)
		if err == nil && len(args) > 0 {
			settings, err = oneSetting(settings, role, args[0])
		}
		if err != nil {
			return err
		}
		data := value.NewDict()
		var text strings.Builder
		for _, s := range settings {
			from := value.NewList()
			for _, place := range s.From {
				from.Items = append(from.Items, value.NewDict("file", place.File, "line", place.Line))
			}
			data.Set(s.Name, value.NewDict("value", s.Value, "from", from, "remark", s.Remark))
			if err := writeSetting(&text, s); err != nil {
				return err
			}
		}
		return printRuleReport(p, data, text.String(), 0)
	}
	return command
}

// configRole returns the role that is asked for or has files, and the other arguments.
func configRole(dir string, args []string) (role string, rest []string, err error) {
	roles := []string{"master", "minion"}
	if len(args) > 0 && slices.Contains(roles, args[0]) {
		return args[0], args[1:], nil
	} else if len(args) == 2 {
		return "", nil, fmt.Errorf("the role is %q, want master or minion", args[0])
	}
	for _, role := range roles {
		if files, _ := config.LoadPartial(dir, role); files.Exists() {
			return role, args, nil
		}
	}
	return "", nil, fmt.Errorf("%s has no configuration of a master or a minion; name a role to see its defaults", dir)
}

func oneSetting(settings []check.Setting, role, name string) ([]check.Setting, error) {
	var names []string
	for _, s := range settings {
		if s.Name == name {
			return []check.Setting{s}, nil
		}
		names = append(names, s.Name)
	}
	return nil, fmt.Errorf("the %s has no value for %q%s", role, name, source.Suggest(name, names))
}

// writeSetting writes an option as YAML, with its origin in a comment.
func writeSetting(into *strings.Builder, s check.Setting) error {
	text, err := yaml.Style{Width: 1 << 20}.Format(value.NewDict(s.Name, s.Value))
	if s.Raw != "" {
		text = s.Name + ": " + s.Raw + "\n"
	}
	comment := "default"
	if s.From != nil {
		places := make([]string, len(s.From))
		for i, place := range s.From {
			places[i] = place.String()
		}
		comment = strings.Join(places, ", ")
	}
	if s.Remark != "" {
		comment += "; " + s.Remark
	}
	if _, isText := value.String(s.Value); isText && strings.Count(text, "\n") > 1 {
		fmt.Fprintf(into, "# %s\n%s", comment, text)
	} else {
		first, rest, _ := strings.Cut(text, "\n")
		fmt.Fprintf(into, "%s  # %s\n%s", first, comment, rest)
	}
	return err
}
