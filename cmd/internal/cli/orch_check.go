package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/cmd/internal/check"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/simulation"
)

func (a *app) orchCheck() *cobra.Command {
	command := &cobra.Command{
		Use: "check [SLS...]", Short: "Check orchestrations, by default all in the tree; needs no master",
		Example: "  natron orch check\n  natron orch check deploy --pillar '{version: v7}'",
	}
	pillarText := command.Flags().String("pillar", "", "the inline pillar, as a map; without it, keys that a template needs get a stand-in")
	env := command.Flags().String("saltenv", "base", "environment of the SLS files")
	strict := command.Flags().Bool("strict", false, "fail on warnings too")
	p := a.printer(command)
	command.RunE = func(command *cobra.Command, names []string) error {
		pillar, isMap := yaml.Argument(cmp.Or(*pillarText, "{}")).(*value.Dict)
		if !isMap {
			return fmt.Errorf("--pillar is %q, want a map such as '{version: v7}'", *pillarText)
		}
		cfg, site, err := a.simulatedSite(simulation.Dry{Effect: func(wire.Call) {}})
		if err != nil {
			return err
		}
		written, err := check.Orchestrations(command.Context(), cfg, *env)
		if err != nil {
			return err
		}
		c := orchChecks{site: site, written: written, args: fn.Args{}.With("saltenv", *env, "pillar", pillar), wholePillar: *pillarText != ""}
		c.index()
		if len(names) == 0 {
			names, err = c.roots(command.Context())
		}
		for i := 0; i < len(names) && err == nil; i++ {
			err = c.check(command.Context(), names[i])
		}
		if err != nil {
			return err
		}
		return c.findings.print(p, fmt.Sprint("Orchestrations checked: ", len(names)), *strict)
	}
	return command
}

// orchChecks joins what a rendering finds with what natron check finds in every branch of the same files.
type orchChecks struct {
	site        *simulation.Site
	written     []check.Orchestration
	args        fn.Args
	wholePillar bool
	findings    findings
	// byFile and byStem hold positions in written.
	byFile, byStem map[string][]int
}

func (c *orchChecks) index() {
	c.byFile, c.byStem = map[string][]int{}, map[string][]int{}
	for i, o := range c.written {
		stem := top.Stem(slsName(o.Name))
		c.byFile[o.Name] = append(c.byFile[o.Name], i)
		c.byStem[stem] = append(c.byStem[stem], i)
	}
}

// filesOf returns in order the positions of the files that have a name or one of its steps.
func (c *orchChecks) filesOf(name string, steps []sls.Origin) []int {
	positions := slices.Clone(c.byStem[top.Stem(name)])
	for _, step := range steps {
		positions = append(positions, c.byFile[step.File]...)
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

func (c *orchChecks) render(ctx context.Context, name string) (simulation.Checked, error) {
	return c.site.Check(ctx, wire.CallOf("state.orchestrate", c.args.With("mods", name)), c.wholePillar)
}

func slsName(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(file, ".sls"), "/init"), "/", ".")
}

// roots returns the tree's orchestrations, without the files that cannot be run alone and that another includes or nests.
func (c *orchChecks) roots(ctx context.Context) (names []string, err error) {
	broken, reached := map[string]bool{}, map[string]bool{}
	for _, o := range c.written {
		checked, err := c.render(ctx, slsName(o.Name))
		if err != nil {
			return nil, err
		}
		broken[o.Name] = checked.Steps == nil
		for _, step := range checked.Steps {
			reached[step.File] = true
		}
	}
	for _, o := range c.written {
		if !broken[o.Name] || !reached[o.Name] {
			names = append(names, slsName(o.Name))
		}
	}
	return names, nil
}

func (c *orchChecks) check(ctx context.Context, name string) error {
	checked, err := c.render(ctx, name)
	for _, fault := range checked.Errors {
		c.findings.add("error", fault)
	}
	for _, fault := range checked.Notes {
		c.findings.add("note", fmt.Errorf("%w; its plan was not checked", fault))
	}
	for _, i := range c.filesOf(name, checked.Steps) {
		for _, f := range c.written[i].Findings {
			if !slices.ContainsFunc(checked.Errors, func(err error) bool { return sameStep(checked.Steps, err, f.Place) }) {
				c.findings.add(map[bool]string{true: "error", false: "warning"}[f.Level == check.Error], source.Errorf(f.File, f.Line, "%s", f.Message))
			}
		}
	}
	return err
}

// sameStep reports whether an error is at a place, or at the step that has the place.
func sameStep(steps []sls.Origin, err error, at check.Place) bool {
	file, line := source.Place(err)
	if file != at.File || line > at.Line || steps == nil {
		return file == at.File && line == at.Line
	}
	return !slices.ContainsFunc(steps, func(step sls.Origin) bool { return step.File == file && line < step.Line && step.Line <= at.Line })
}
