package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/system"
)

func accountStates() []*Func {
	return []*Func{
		systemState("user.present", "Make a user, or change one.", userPresent),
		systemState("user.absent", "Remove a user.", userAbsent),
		systemState("group.present", "Make a group, or change one.", groupPresent),
		systemState("group.absent", "Remove a group.", groupAbsent),
	}
}

// passwordRedacted is what Salt shows in the place of a password hash.
const passwordRedacted = "XXX-REDACTED-XXX"

type userArgs struct {
	Name            system.Account  `arg:"name,required" doc:"The user."`
	UID             *int            `arg:"uid" doc:"Its number."`
	GID             system.Account  `arg:"gid" doc:"Its primary group, by name or number."`
	Usergroup       *bool           `arg:"usergroup" doc:"Whether a new user gets a group of its own name."`
	Groups          system.Accounts `arg:"groups" doc:"Its other groups. Without these or optional_groups, they stay as they are."`
	OptionalGroups  system.Accounts `arg:"optional_groups" doc:"Groups that it is in if they exist."`
	RemoveGroups    bool            `arg:"remove_groups" default:"true" doc:"False leaves it in groups that are not named."`
	Home            system.Path     `arg:"home" doc:"Its home folder."`
	CreateHome      bool            `arg:"createhome" default:"true" doc:"Make the home folder if it is missing."`
	Password        any             `arg:"password" doc:"Hash of its password."`
	HashPassword    bool            `arg:"hash_password" doc:"The password is plain text, and is to be hashed."`
	EnforcePassword bool            `arg:"enforce_password" default:"true" doc:"False keeps a password that the user has."`
	EmptyPassword   bool            `arg:"empty_password" doc:"Let it log in with no password."`
	PasswordLock    *bool           `arg:"password_lock" doc:"Whether its password is locked."`
	Shell           system.Operand  `arg:"shell" doc:"Its login shell."`
	Unique          bool            `arg:"unique" default:"true" doc:"False allows a uid that another user has."`
	System          bool            `arg:"system" doc:"Take a new uid from the range for system accounts."`
	Fullname        *system.Line    `arg:"fullname" doc:"Its full name."`
	Roomnumber      *system.Line    `arg:"roomnumber" doc:"Its room."`
	Workphone       *system.Line    `arg:"workphone" doc:"Its telephone at work."`
	Homephone       *system.Line    `arg:"homephone" doc:"Its telephone at home."`
	Other           *system.Line    `arg:"other" doc:"The rest of its comment."`
	Date            *int            `arg:"date" doc:"Day of the last change of password, counted from 1970."`
	Mindays         *int            `arg:"mindays" doc:"Fewest days between changes of password."`
	Maxdays         *int            `arg:"maxdays" doc:"Most days between changes of password."`
	Warndays        *int            `arg:"warndays" doc:"Days of warning before the password expires."`
	Inactdays       *int            `arg:"inactdays" doc:"Days after that until the account is locked."`
	Expire          *int            `arg:"expire" doc:"Day on which the account expires, counted from 1970, or -1."`
	NoLogInit       bool            `arg:"nologinit" doc:"Keep a new user out of lastlog and faillog."`
	AllowUIDChange  bool            `arg:"allow_uid_change" doc:"Change the uid of a user that exists."`
	AllowGIDChange  bool            `arg:"allow_gid_change" doc:"Change the primary group of a user that exists."`
	_               fn.Ignores      `arg:"loginclass,gid_from_name,win_homedrive,win_profile,win_logonscript,win_description"`
}

// userEdit gathers the steps that bring a user to what is wanted.
type userEdit struct {
	userArgs
	m     system.Machine
	steps systemSteps
}

// tool adds a step that runs one of the account tools.
func (e *userEdit) tool(words []string, changes ...any) {
	e.steps.add(func(ctx context.Context) error { return e.m.RunAccountTool(ctx, words[0], e.Name, words[1:]...) }, changes...)
}

func userPresent(ctx context.Context, env *Env, a userArgs) (Plan, error) {
	e := &userEdit{userArgs: a, m: env.Machine()}
	u, err := e.m.User(ctx, a.Name)
	if err != nil {
		return Plan{}, err
	}
	primary, groups, missing, err := e.resolveGroups(ctx)
	if err != nil {
		return Plan{}, err
	} else if missing != nil {
		return systemPending(fmt.Errorf("these groups do not exist: %s", strings.Join(missing, ", "))), nil
	}
	if u == nil {
		err = e.create(primary, groups)
	} else {
		err = e.update(ctx, u, primary, groups)
	}
	if err == nil {
		err = e.shadow(ctx, u != nil)
	}
	if u != nil || err != nil {
		return e.steps.plan(systemSubject(env, "user"), "changed", "as it should be"), err
	}
	plan := e.steps.plan(systemSubject(env, "user"), "created", "")
	apply := plan.Apply
	plan.Apply = func(ctx context.Context) (Report, error) {
		report, failure := apply(ctx)
		info, err := e.m.UserInfo(ctx, a.Name)
		info.Update(report.Changes)
		report.Changes = info
		return report, errors.Join(failure, err)
	}
	return plan, nil
}

// resolveGroups returns the primary group if one is named, the other groups, and those that have to exist and do not.
func (e *userEdit) resolveGroups(ctx context.Context) (primary *system.Group, groups, missing []string, err error) {
	if e.GID != "" {
		primary, err = e.m.Group(ctx, e.GID)
		if primary == nil {
			missing = append(missing, string(e.GID))
		}
	}
	for i, name := range slices.Concat(e.Groups, e.OptionalGroups) {
		g, failure := e.m.Group(ctx, system.Account(name))
		err = cmp.Or(err, failure)
		if g != nil {
			groups = append(groups, g.Name)
		} else if i < len(e.Groups) {
			missing = append(missing, name)
		}
	}
	return primary, system.Set(groups), missing, err
}

// gecos returns the user's comment with the wanted parts in it, and those that differ.
func (e *userEdit) gecos(parts [5]string) (comment string, changes []any, err error) {
	return system.EditGecos(parts, [5]*system.Line{e.Fullname, e.Roomnumber, e.Workphone, e.Homephone, e.Other})
}

func (e *userEdit) create(primary *system.Group, groups []string) error {
	comment, _, err := e.gecos([5]string{})
	u := system.NewUser{
		Name: e.Name, UID: e.UID, Usergroup: e.Usergroup, Groups: groups, Home: e.Home, Shell: e.Shell, Comment: comment,
		CreateHome: e.CreateHome, NonUnique: !e.Unique, System: e.System, NoLogInit: e.NoLogInit,
	}
	if primary != nil {
		u.Primary = system.Account(strconv.Itoa(primary.GID))
	}
	e.steps.add(func(ctx context.Context) error { return e.m.AddUser(ctx, u) }, "name", string(e.Name))
	return err
}

func (e *userEdit) update(ctx context.Context, u *system.User, primary *system.Group, groups []string) error {
	if e.UID != nil && *e.UID != u.UID {
		if !e.AllowUIDChange {
			return fmt.Errorf("the uid is %d: to make it %d, which leaves files outside its home with the old one, set allow_uid_change", u.UID, *e.UID)
		}
		u.UID = *e.UID
		e.tool(append([]string{"usermod"}, system.IDOptions("-u", e.UID, !e.Unique)...), "uid", u.UID)
	}
	if primary != nil && primary.GID != u.GID {
		if !e.AllowGIDChange {
			return fmt.Errorf("the gid is %d: to make it %d, which leaves files outside its home with the old one, set allow_gid_change", u.GID, primary.GID)
		}
		u.GID = primary.GID
		e.tool([]string{"usermod", "-g", strconv.Itoa(u.GID)}, "gid", u.GID)
	}
	if e.Shell != "" && string(e.Shell) != u.Shell {
		e.tool([]string{"usermod", "-s", string(e.Shell)}, "shell", string(e.Shell))
	}
	home := cmp.Or(string(e.Home), u.Home)
	if filepath.Clean(home) != filepath.Clean(u.Home) {
		e.tool([]string{"usermod", "-d", home}, "home", home)
	}
	// Debian gives /nonexistent to accounts that are to have no home.
	if _, err := os.Lstat(home); e.CreateHome && filepath.IsAbs(home) && home != "/nonexistent" && errors.Is(err, os.ErrNotExist) {
		e.steps.add(func(context.Context) error { return system.MakeHome(home, u) }, "home", home)
	}
	comment, changes, err := e.gecos(u.Gecos)
	if changes != nil {
		e.tool([]string{"usermod", "-c", comment}, changes...)
	}
	if err != nil || e.Groups == nil && e.OptionalGroups == nil {
		return err
	}
	all, listed, err := e.m.Memberships(ctx, u)
	own := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(listed, name) })
	if g, _ := e.m.Group(ctx, system.Account(strconv.Itoa(u.GID))); g != nil {
		own = append(own, g.Name)
	}
	// As in Salt, optional groups of which none exists say nothing about the user's groups.
	if !e.RemoveGroups || e.Groups == nil && len(groups) == 0 {
		groups = system.Set(append(groups, listed...))
	}
	if after := system.Set(slices.Concat(groups, own)); !slices.Equal(after, all) {
		e.tool([]string{"usermod", "-G", strings.Join(groups, ",")}, "groups", after)
	}
	return err
}

// hash returns the password hash that a user should have.
func (e *userEdit) hash(current string) (string, error) {
	var password fn.Text
	if e.Password != nil && password.SetArg(value.Entry{Value: e.Password}) != nil {
		return "", errors.New("the password is not text")
	}
	hash, bare := current, strings.TrimLeft(current, "!")
	switch {
	case e.EmptyPassword && password.String() != "":
		return "", errors.New("password and empty_password cannot both be given")
	case e.EmptyPassword:
		hash = ""
	case password.String() == "", !e.EnforcePassword && bare != "" && bare != "*":
	case e.HashPassword:
		hash = system.HashPassword(password.String(), bare)
	default:
		hash = password.String()
	}
	// Unlocking an account that has no password would let anybody in.
	bare = strings.TrimLeft(hash, "!")
	if e.PasswordLock != nil && !*e.PasswordLock && bare != "" {
		hash = bare
	} else if e.PasswordLock != nil && *e.PasswordLock && bare == hash {
		hash = "!" + hash
	}
	return hash, system.CheckHash(hash)
}

func (e *userEdit) shadow(ctx context.Context, exists bool) error {
	days := []*int{e.Date, e.Mindays, e.Maxdays, e.Warndays, e.Inactdays, e.Expire}
	if e.Password == nil && !e.EmptyPassword && e.PasswordLock == nil && cmp.Or(days...) == nil {
		return nil
	}
	s, key := &system.Shadow{Hash: "!"}, "password"
	if exists {
		var err error
		s, err = e.m.Shadow(ctx, e.Name)
		if s == nil {
			return cmp.Or(err, errors.New("the user's entry in /etc/shadow cannot be read"))
		}
		key = "passwd"
	}
	hash, err := e.hash(s.Hash)
	if hash != s.Hash {
		shown := map[bool]string{true: passwordRedacted}[hash != ""]
		e.steps.add(func(ctx context.Context) error { return e.m.SetPassword(ctx, e.Name, hash) }, key, shown)
	}
	for i, want := range days {
		// A new password changes the date.
		if want != nil && (!exists || *want != s.Days[i] || i == 0 && hash != s.Hash) {
			name := system.ShadowFields[i]
			if !exists {
				name = []string{"date", "mindays", "maxdays", "warndays", "inactdays", "expire"}[i]
			}
			e.tool([]string{"chage", "-" + "dmMWIE"[i:i+1], strconv.Itoa(*want)}, name, *want)
		}
	}
	return err
}

type userAbsentArgs struct {
	Name  system.Account `arg:"name,required" doc:"The user."`
	Purge bool           `arg:"purge" doc:"Remove its home folder and mail too."`
	Force bool           `arg:"force" doc:"Remove it even while it is logged in."`
}

func userAbsent(ctx context.Context, env *Env, a userAbsentArgs) (Plan, error) {
	m, subject := env.Machine(), systemSubject(env, "user")
	u, err := m.User(ctx, a.Name)
	if u == nil {
		return systemUnchanged(subject, "absent"), err
	}
	changes := value.NewDict(env.Chunk.Name(), "removed")
	return systemChange(subject, "removed", changes.Clone(), func(ctx context.Context) (*value.Dict, error) {
		before, err := m.Group(ctx, a.Name)
		if err == nil {
			err = m.DeleteUser(ctx, a.Name, a.Purge, a.Force)
		}
		if err != nil {
			return nil, err
		}
		after, err := m.Group(ctx, a.Name)
		if before != nil && after == nil {
			changes.Set(before.Name+" group", "removed")
		}
		return changes, err
	}), nil
}
