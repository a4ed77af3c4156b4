package modules

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func accountFunctions() []*runtime.Func {
	return append([]*runtime.Func{
		machineFunction("user.info", "Describe a user, or return an empty map.", func(m system.Machine, ctx context.Context, a accountArgs) (any, error) {
			return m.UserInfo(ctx, a.Name)
		}, fn.ReadOnly),
		machineFunction("user.list_users", "List the users.", userList, fn.ReadOnly),
		machineFunction("user.list_groups", "List a user's groups.", func(m system.Machine, ctx context.Context, a accountArgs) (any, error) {
			info, err := m.UserInfo(ctx, a.Name)
			groups, _ := value.Items(info.Get("groups"))
			return groups, err
		}, fn.ReadOnly),
		machineFunction("user.primary_group", "Return the name of a user's primary group.", userPrimaryGroup, fn.ReadOnly),
		machineFunction("group.info", "Describe a group, or return an empty map.", func(m system.Machine, ctx context.Context, a accountArgs) (any, error) {
			g, err := m.Group(ctx, a.Name)
			return g.Info(), err
		}, fn.ReadOnly),
		machineFunction("group.getent", "Describe every group.", groupList, fn.ReadOnly),
		machineFunction("shadow.info", "Return a user's password hash, as a secret, and its ageing.", shadowInfo, fn.ReadOnly),
		machineFunction("shadow.set_password", "Set a user's password hash.", func(m system.Machine, ctx context.Context, a shadowPasswordArgs) (bool, error) {
			return true, m.SetPassword(ctx, a.Name, a.Password)
		}, fn.Repeatable),
		machineFunction("cron.raw_cron", "Return the text of a user's crontab.", func(m system.Machine, ctx context.Context, a cronUserArgs) (string, error) {
			return m.Crontab(ctx, a.User)
		}, fn.ReadOnly),
		cronListTab, cronListTab.Alias("cron.ls"),
	}, userFunctions()...)
}

var cronListTab = machineFunction("cron.list_tab", "Return the jobs and variables of a user's crontab.", cronList, fn.ReadOnly)

type accountArgs struct {
	Name system.Account `arg:"name,required" doc:"Its name."`
	_    fn.Lacks       `arg:"root"`
}

func (a accountArgs) account() system.Account { return a.Name }

type shadowPasswordArgs struct {
	accountArgs
	Password string `arg:"password,required" doc:"The hash."`
}

func userList(m system.Machine, ctx context.Context, _ none) ([]string, error) {
	users, err := m.Users(ctx)
	var names []string
	for _, u := range users {
		names = append(names, u.Name)
	}
	return system.Set(names), err
}

func userPrimaryGroup(m system.Machine, ctx context.Context, a accountArgs) (any, error) {
	u, err := m.KnownUser(ctx, a.Name)
	if err != nil {
		return nil, err
	}
	g, err := m.Group(ctx, system.Account(value.Str(int64(u.GID))))
	return g.Info().Get("name"), err
}

func groupList(m system.Machine, ctx context.Context, _ getentArgs) ([]any, error) {
	groups, err := m.Groups(ctx)
	var infos []any
	for _, g := range groups {
		infos = append(infos, g.Info())
	}
	return infos, err
}

func shadowInfo(m system.Machine, ctx context.Context, a accountArgs) (any, error) {
	s, err := m.Shadow(ctx, a.Name)
	info := value.NewDict("name", "", "passwd", "")
	if s != nil {
		info = value.NewDict("name", string(a.Name), "passwd", s.Hash)
		if len(s.Hash) > 2 { // more than the signs for a locked account
			info.Set("passwd", value.Marked(s.Hash, value.Secret))
		}
	}
	for i, field := range system.ShadowFields {
		info.Set(field, "")
		if s != nil {
			info.Set(field, int64(s.Days[i]))
		}
	}
	return info, err
}

type cronUserArgs struct {
	User system.Account `arg:"user,required" doc:"Whose crontab it is."`
}

func cronList(m system.Machine, ctx context.Context, a cronUserArgs) (any, error) {
	text, err := m.Crontab(ctx, a.User)
	tab := system.ParseCrontab(text)
	orNone := func(s string) any { return map[bool]any{true: s}[s != ""] }
	var jobs, special, variables []any
	for _, e := range tab.Entries {
		job := value.NewDict("cmd", e.Command, "identifier", orNone(e.Identifier), "comment", orNone(e.Comment), "commented", e.Disabled)
		switch s := e.Schedule; {
		case e.Variable != "":
			variables = append(variables, value.NewDict("name", e.Variable, "value", e.Value))
		case len(s) == 1:
			job.Set("spec", s[0])
			special = append(special, job)
		case len(s) == 5:
			job.Update(value.NewDict("minute", s[0], "hour", s[1], "daymonth", s[2], "month", s[3], "dayweek", s[4]))
			jobs = append(jobs, job)
		}
	}
	return value.NewDict("pre", tab.Before, "crons", jobs, "special", special, "env", variables), err
}
