package states

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/system"
)

type groupNameArgs struct {
	Name system.Account `arg:"name,required" doc:"The group."`
}

type groupArgs struct {
	groupNameArgs
	GID       *int            `arg:"gid" doc:"Its number."`
	System    bool            `arg:"system" doc:"Take a new gid from the range for system groups."`
	AddUsers  system.Accounts `arg:"addusers" doc:"Users that are among its members."`
	DelUsers  system.Accounts `arg:"delusers" doc:"Users that are not."`
	Members   system.Accounts `arg:"members" doc:"All of its members."`
	NonUnique bool            `arg:"non_unique" doc:"Allow a gid that another group has."`
}

// members returns the members that a group should have.
func (a groupArgs) members(current []string) ([]string, error) {
	if a.Members != nil {
		if len(a.AddUsers)+len(a.DelUsers) > 0 {
			return nil, errors.New("members cannot be given with addusers or delusers")
		}
		return a.Members, nil
	}
	members := slices.DeleteFunc(slices.Clone(current), func(name string) bool { return slices.Contains(a.DelUsers, name) })
	for _, name := range a.AddUsers {
		if slices.Contains(a.DelUsers, name) {
			return nil, fmt.Errorf("%s is in both addusers and delusers", name)
		} else if !slices.Contains(members, name) {
			members = append(members, name)
		}
	}
	return members, nil
}

func groupPresent(ctx context.Context, env *Env, a groupArgs) (Plan, error) {
	m := env.Machine()
	g, err := m.Group(ctx, a.Name)
	if err != nil {
		return Plan{}, err
	}
	var steps systemSteps
	var current []string
	what := "changed"
	if g == nil {
		what = "created"
		steps.add(func(ctx context.Context) error { return m.AddGroup(ctx, a.Name, a.GID, a.NonUnique, a.System) }, "name", string(a.Name))
	} else {
		current = g.Members
		if a.GID != nil && *a.GID != g.GID {
			options := system.IDOptions("-g", a.GID, a.NonUnique)
			steps.add(func(ctx context.Context) error { return m.RunAccountTool(ctx, "groupmod", a.Name, options...) }, "gid", *a.GID)
		}
	}
	members, err := a.members(current)
	if !slices.Equal(system.Set(members), system.Set(current)) {
		steps.add(func(ctx context.Context) error { return m.SetMembers(ctx, a.Name, members) }, "members", members)
	}
	plan := steps.plan(systemSubject(env, "group"), what, "as it should be")
	if apply := plan.Apply; apply != nil {
		plan.Apply = func(ctx context.Context) (Report, error) {
			report, err := apply(ctx)
			if err == nil && g == nil {
				g, err = m.Group(ctx, a.Name)
				report.Changes = g.Info()
			} else if err == nil {
				report.Changes = value.NewDict("Final", "All changes applied successfully")
			}
			return report, err
		}
	}
	return plan, err
}

func groupAbsent(ctx context.Context, env *Env, a groupNameArgs) (Plan, error) {
	g, err := env.Machine().Group(ctx, a.Name)
	var steps systemSteps
	if g != nil {
		steps.add(func(ctx context.Context) error { return env.Machine().RunAccountTool(ctx, "groupdel", a.Name) }, env.Chunk.Name(), "")
	}
	return steps.plan(systemSubject(env, "group"), "removed", "absent"), err
}
