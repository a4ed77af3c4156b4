package system

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

// NewUser is a user that is to be made. What is empty is left to useradd.
type NewUser struct {
	Name Account
	UID  *int
	// Primary is its primary group, and Usergroup says whether it otherwise gets one of its own name.
	Primary   Account
	Usergroup *bool
	Groups    []string
	Home      Path
	Shell     Operand
	Comment   string

	CreateHome, NonUnique, System, NoLogInit bool
}

// AddUser makes a user.
func (m Machine) AddUser(ctx context.Context, u NewUser) error {
	if u.Primary == "" && *cmp.Or(u.Usergroup, new(true)) {
		// useradd refuses to make a user's own group if it is there already.
		own, err := m.Group(ctx, u.Name)
		if err != nil {
			return err
		}
		if own != nil {
			u.Primary = Account(strconv.Itoa(own.GID))
		}
	}
	options := argv(when(u.CreateHome, "-m"), when(!u.CreateHome, "-M"), IDOptions("-u", u.UID, u.NonUnique))
	if u.Primary != "" {
		options = argv(options, "-g", u.Primary)
	} else if u.Usergroup != nil {
		options = argv(options, when(*u.Usergroup, "-U"), when(!*u.Usergroup, "-N"))
	}
	options = argv(options,
		when(len(u.Groups) > 0, "-G", strings.Join(u.Groups, ",")), when(u.Home != "", "-d", u.Home), when(u.Shell != "", "-s", u.Shell),
		when(u.Comment != "", "-c", u.Comment), when(u.System, "-r"), when(u.NoLogInit, "-l"))
	return m.RunAccountTool(ctx, "useradd", u.Name, options...)
}

// IDOptions returns the options of the account tools that set a uid or gid, or none if the id is nil.
func IDOptions(flag string, id *int, nonUnique bool) []string {
	if id == nil {
		return nil
	}
	return argv(flag, *id, when(nonUnique, "-o"))
}

// DeleteUser removes a user, and with purge its home folder and mail. Force removes one that is logged in.
func (m Machine) DeleteUser(ctx context.Context, name Account, purge, force bool) error {
	return m.RunAccountTool(ctx, "userdel", name, argv(when(purge, "-r"), when(force, "-f"))...)
}

// AddGroup makes a group.
func (m Machine) AddGroup(ctx context.Context, name Account, gid *int, nonUnique, system bool) error {
	return m.RunAccountTool(ctx, "groupadd", name, argv(IDOptions("-g", gid, nonUnique), when(system, "-r"))...)
}

// SetMembers replaces a group's members.
func (m Machine) SetMembers(ctx context.Context, name Account, members []string) error {
	return m.RunAccountTool(ctx, "gpasswd", name, "-M", strings.Join(members, ","))
}

// KnownGroup returns a group that has to exist.
func (m Machine) KnownGroup(ctx context.Context, name Account) (*Group, error) {
	g, err := m.Group(ctx, name)
	if g == nil && err == nil {
		err = fmt.Errorf("the group %s does not exist", name)
	}
	return g, err
}

// EditGecos returns a user's comment with the wanted parts in it, and the names and values of those that differ. A part
// that is nil stays as it is.
func EditGecos(parts [5]string, wanted [5]*Line) (comment string, changes []any, err error) {
	for i, want := range wanted {
		if want == nil || string(*want) == parts[i] {
			continue
		}
		parts[i] = string(*want)
		if strings.Contains(parts[i], ":") || i < 4 && strings.Contains(parts[i], ",") {
			return "", nil, fmt.Errorf("%s has a colon or a comma, which separate the fields of /etc/passwd", GecosFields[i])
		}
		changes = append(changes, GecosFields[i], parts[i])
	}
	return strings.TrimRight(strings.Join(parts[:], ","), ","), changes, nil
}
