package modules

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func userFunctions() []*runtime.Func {
	return []*runtime.Func{
		accountChange("user.add", "Make a user.", userAdd),
		accountChange("user.delete", "Remove a user.", func(m system.Machine, ctx context.Context, a userDeleteArgs) error {
			return m.DeleteUser(ctx, a.Name, a.Remove, a.Force)
		}),
		accountChange("user.rename", "Give a user another name.", func(m system.Machine, ctx context.Context, a userRenameArgs) error {
			return m.RunAccountTool(ctx, "usermod", a.Name, "-l", string(a.NewName))
		}),
		userChange("user.chuid", "Change a user's uid.", func(u *system.User, a userUIDArgs) ([]string, error) {
			return optionsIf(u.UID != a.UID, "-u", strconv.Itoa(a.UID)), nil
		}),
		userChange("user.chgid", "Change a user's primary group.", func(u *system.User, a userGIDArgs) ([]string, error) {
			return optionsIf(strconv.Itoa(u.GID) != string(a.GID), "-g", string(a.GID)), nil
		}),
		userChange("user.chshell", "Change a user's login shell.", func(u *system.User, a userShellArgs) ([]string, error) {
			return optionsIf(u.Shell != string(a.Shell), "-s", string(a.Shell)), nil
		}),
		userChange("user.chhome", "Change a user's home folder.", func(u *system.User, a userHomeArgs) ([]string, error) {
			return optionsIf(u.Home != string(a.Home), append(optionsIf(a.Persist, "-m"), "-d", string(a.Home))...), nil
		}),
		userChange("user.chgroups", "Set a user's other groups, or add to them.", func(_ *system.User, a userGroupsArgs) ([]string, error) {
			return append(optionsIf(a.Append, "-a"), "-G", strings.Join(a.Groups, ",")), nil
		}),
		userChange("user.chfullname", "Change a user's full name.", func(u *system.User, a userFullnameArgs) ([]string, error) {
			return gecosOptions(u, [5]*system.Line{0: &a.Fullname})
		}),
		userChange("user.chroomnumber", "Change a user's room.", func(u *system.User, a userRoomArgs) ([]string, error) {
			return gecosOptions(u, [5]*system.Line{1: &a.Roomnumber})
		}),
		userChange("user.chworkphone", "Change a user's telephone at work.", func(u *system.User, a userWorkphoneArgs) ([]string, error) {
			return gecosOptions(u, [5]*system.Line{2: &a.Workphone})
		}),
		userChange("user.chhomephone", "Change a user's telephone at home.", func(u *system.User, a userHomephoneArgs) ([]string, error) {
			return gecosOptions(u, [5]*system.Line{3: &a.Homephone})
		}),
		userChange("user.chother", "Change the rest of a user's comment.", func(u *system.User, a userOtherArgs) ([]string, error) {
			return gecosOptions(u, [5]*system.Line{4: &a.Other})
		}),
		machineFunction("user.getent", "Describe every user.", func(m system.Machine, ctx context.Context, _ getentArgs) ([]any, error) {
			return m.UserInfos(ctx)
		}, fn.ReadOnly),

		accountChange("group.add", "Make a group.", func(m system.Machine, ctx context.Context, a groupAddArgs) error {
			return m.AddGroup(ctx, a.Name, a.GID, a.NonUnique, a.System)
		}),
		accountChange("group.delete", "Remove a group.", func(m system.Machine, ctx context.Context, a localAccountArgs) error {
			return m.RunAccountTool(ctx, "groupdel", a.Name)
		}),
		accountChange("group.chgid", "Change a group's gid.", func(m system.Machine, ctx context.Context, a groupGIDArgs) error {
			return m.RunAccountTool(ctx, "groupmod", a.Name, system.IDOptions("-g", &a.GID, a.NonUnique)...)
		}, fn.Repeatable),
		accountChange("group.adduser", "Add a user to a group.", func(m system.Machine, ctx context.Context, a groupUserArgs) error {
			return m.RunAccountTool(ctx, "gpasswd", a.Name, "-a", string(a.Username))
		}, fn.Repeatable),
		accountChange("group.deluser", "Take a user out of a group.", groupDeleteUser, fn.Repeatable),
		accountChange("group.members", "Replace a group's members.", func(m system.Machine, ctx context.Context, a groupMembersArgs) error {
			return m.SetMembers(ctx, a.Name, a.Members)
		}, fn.Repeatable),
	}
}

// accountChange declares a function whose result is True, unless it fails.
func accountChange[A any](name, doc string, change func(system.Machine, context.Context, A) error, traits ...fn.Trait) *runtime.Func {
	return fn.New(name, doc, func(ctx context.Context, env *runtime.Env, a A) (bool, error) {
		return true, change(env.Machine(), ctx, a)
	}, traits...)
}

// userChange declares a function that runs usermod on a user that has to exist, unless there are no options for it.
func userChange[A interface{ account() system.Account }](name, doc string, usermod func(*system.User, A) ([]string, error)) *runtime.Func {
	return accountChange(name, doc, func(m system.Machine, ctx context.Context, a A) error {
		u, err := m.KnownUser(ctx, a.account())
		if err != nil {
			return err
		}
		options, err := usermod(u, a)
		if err != nil || options == nil {
			return err
		}
		return m.RunAccountTool(ctx, "usermod", a.account(), options...)
	}, fn.Repeatable)
}

func optionsIf(condition bool, options ...string) []string {
	if !condition {
		return nil
	}
	return options
}

func gecosOptions(u *system.User, wanted [5]*system.Line) ([]string, error) {
	comment, changes, err := system.EditGecos(u.Gecos, wanted)
	return optionsIf(changes != nil, "-c", comment), err
}

func userAdd(m system.Machine, ctx context.Context, a userAddArgs) error {
	comment, _, err := system.EditGecos([5]string{}, [5]*system.Line{a.Fullname, a.Roomnumber, a.Workphone, a.Homephone, a.Other})
	if err != nil {
		return err
	}
	return m.AddUser(ctx, system.NewUser{
		Name: a.Name, UID: a.UID, Primary: a.GID, Usergroup: a.Usergroup, Groups: a.Groups, Home: a.Home, Shell: a.Shell, Comment: comment,
		CreateHome: a.CreateHome, NonUnique: !a.Unique, System: a.System, NoLogInit: a.NoLogInit,
	})
}

func groupDeleteUser(m system.Machine, ctx context.Context, a groupUserArgs) error {
	g, err := m.KnownGroup(ctx, a.Name)
	if err != nil || !slices.Contains(g.Members, string(a.Username)) {
		return err
	}
	return m.RunAccountTool(ctx, "gpasswd", a.Name, "-d", string(a.Username))
}

type localAccountArgs struct {
	accountArgs
	_ fn.Lacks `arg:"local"`
}

type userAddArgs struct {
	localAccountArgs
	UID        *int            `arg:"uid" doc:"Its number."`
	GID        system.Account  `arg:"gid" doc:"Its primary group, by name or number."`
	Groups     system.Accounts `arg:"groups" doc:"Its other groups."`
	Home       system.Path     `arg:"home" doc:"Its home folder."`
	Shell      system.Operand  `arg:"shell" doc:"Its login shell."`
	Unique     bool            `arg:"unique" default:"true" doc:"False allows a uid that another user has."`
	System     bool            `arg:"system" doc:"Take the uid from the range for system accounts."`
	Fullname   *system.Line    `arg:"fullname" doc:"Its full name."`
	Roomnumber *system.Line    `arg:"roomnumber" doc:"Its room."`
	Workphone  *system.Line    `arg:"workphone" doc:"Its telephone at work."`
	Homephone  *system.Line    `arg:"homephone" doc:"Its telephone at home."`
	Other      *system.Line    `arg:"other" doc:"The rest of its comment."`
	CreateHome bool            `arg:"createhome" default:"true" doc:"Make the home folder."`
	NoLogInit  bool            `arg:"nologinit,keyword" doc:"Keep it out of lastlog and faillog."`
	Usergroup  *bool           `arg:"usergroup,keyword" doc:"Whether it gets a group of its own name."`
	_          fn.Ignores      `arg:"loginclass"`
}

type userDeleteArgs struct {
	localAccountArgs
	Remove bool `arg:"remove" doc:"Remove its home folder and mail too."`
	Force  bool `arg:"force" doc:"Remove it even while it is logged in."`
}

type userRenameArgs struct {
	accountArgs
	NewName system.Account `arg:"new_name,required" doc:"The name that it gets."`
}

type userUIDArgs struct {
	accountArgs
	UID int `arg:"uid,required" doc:"The number."`
}

type userGIDArgs struct {
	accountArgs
	GID system.Account `arg:"gid,required" doc:"The group, by name or number."`
}

type userShellArgs struct {
	accountArgs
	Shell system.Operand `arg:"shell,required" doc:"The shell."`
}

type userHomeArgs struct {
	accountArgs
	Home    system.Path `arg:"home,required" doc:"The folder."`
	Persist bool        `arg:"persist" doc:"Move the old folder there."`
}

type userGroupsArgs struct {
	accountArgs
	Groups system.Accounts `arg:"groups,required" doc:"The groups."`
	Append bool            `arg:"append" doc:"Leave it in the groups that are not named."`
}

type userFullnameArgs struct {
	accountArgs
	Fullname system.Line `arg:"fullname,required" doc:"The full name."`
}

type userRoomArgs struct {
	accountArgs
	Roomnumber system.Line `arg:"roomnumber,required" doc:"The room."`
}

type userWorkphoneArgs struct {
	accountArgs
	Workphone system.Line `arg:"workphone,required" doc:"The number."`
}

type userHomephoneArgs struct {
	accountArgs
	Homephone system.Line `arg:"homephone,required" doc:"The number."`
}

type userOtherArgs struct {
	accountArgs
	Other system.Line `arg:"other,required" doc:"The text."`
}

type getentArgs struct {
	Refresh bool     `arg:"refresh" doc:"Not used: the database is read each time."`
	_       fn.Lacks `arg:"root"`
}

type groupAddArgs struct {
	localAccountArgs
	GID       *int `arg:"gid" doc:"Its number."`
	System    bool `arg:"system" doc:"Take the gid from the range for system groups."`
	NonUnique bool `arg:"non_unique,keyword" doc:"Allow a gid that another group has."`
}

type groupGIDArgs struct {
	accountArgs
	GID       int  `arg:"gid,required" doc:"The number."`
	NonUnique bool `arg:"non_unique,keyword" doc:"Allow a gid that another group has."`
}

type groupUserArgs struct {
	accountArgs
	Username system.Account `arg:"username,required" doc:"The user."`
}

type groupMembersArgs struct {
	accountArgs
	Members system.Accounts `arg:"members_list,required" doc:"All of its members."`
}
