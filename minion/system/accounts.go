package system

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Account is the name of a user or group, which holds nothing that separates the fields of their databases.
type Account string

// SetArg takes a word with no colon, comma or slash.
func (a *Account) SetArg(e value.Entry) error {
	return setText(a, e, func(s string) error {
		if strings.ContainsAny(s, ":,/") {
			return errors.New("want the name of a user or group")
		}
		return checkOperand(s)
	})
}

// Accounts is users or groups. It is nil unless it was given.
type Accounts []string

// SetArg takes a list, or text with commas.
func (l *Accounts) SetArg(e value.Entry) error {
	var names fn.Names
	err := names.SetArg(e)
	if err == nil {
		_, err = fn.Convert[[]Account](value.Strings(names))
	}
	*l = append(Accounts{}, names...)
	return err
}

// User is an entry of the passwd database.
type User struct {
	Name, Passwd, Home, Shell string
	UID, GID                  int
	// Gecos holds the fields that GecosFields names.
	Gecos [5]string
}

// GecosFields are Salt's names for the parts of a user's comment.
var GecosFields = [5]string{"fullname", "roomnumber", "workphone", "homephone", "other"}

// Group is an entry of the group database.
type Group struct {
	Name, Passwd string
	GID          int
	Members      []string
}

// Shadow is an entry of the shadow database.
type Shadow struct {
	Hash string
	// Days holds the fields that ShadowFields names. One that is not set is -1.
	Days [6]int
}

// ShadowFields are Salt's names for the numbers of a shadow entry.
var ShadowFields = [6]string{"lstchg", "min", "max", "warn", "inact", "expire"}

// entries returns the rows of a database that have the keys, or all.
func (m Machine) entries(ctx context.Context, database string, width int, keys ...Account) ([][]string, error) {
	c := command("getent", database, Strings(keys))
	out, err := m.Exec(ctx, c)
	if err == nil && out.Code != 2 {
		err = Output{Stderr: out.Stderr, Code: out.Code}.failure(c)
	}
	var rows [][]string
	for _, line := range splitLines(out.Stdout) {
		if row := strings.Split(line, ":"); len(row) >= width {
			rows = append(rows, row)
		}
	}
	return rows, err
}

func number(field string) int {
	n, err := strconv.Atoi(field)
	if err != nil {
		return -1
	}
	return n
}

func first[T any](items []*T, err error) (*T, error) { return append(items, nil)[0], err }

// Users returns the users of some names or numbers, or all.
func (m Machine) Users(ctx context.Context, keys ...Account) ([]*User, error) {
	rows, err := m.entries(ctx, "passwd", 7, keys...)
	users := make([]*User, len(rows))
	for i, row := range rows {
		users[i] = &User{Name: row[0], Passwd: row[1], UID: number(row[2]), GID: number(row[3]), Home: row[5], Shell: row[6]}
		copy(users[i].Gecos[:], strings.SplitN(row[4], ",", 5))
	}
	return users, err
}

// User returns a user, or nil.
func (m Machine) User(ctx context.Context, key Account) (*User, error) {
	return first(m.Users(ctx, key))
}

// Groups returns the groups of some names or numbers, or all.
func (m Machine) Groups(ctx context.Context, keys ...Account) ([]*Group, error) {
	rows, err := m.entries(ctx, "group", 4, keys...)
	groups := make([]*Group, len(rows))
	for i, row := range rows {
		members := strings.FieldsFunc(row[3], func(r rune) bool { return r == ',' })
		groups[i] = &Group{Name: row[0], Passwd: row[1], GID: number(row[2]), Members: members}
	}
	return groups, err
}

// Group returns a group, or nil.
func (m Machine) Group(ctx context.Context, key Account) (*Group, error) {
	return first(m.Groups(ctx, key))
}

// Memberships returns the names of a user's groups in order: all of them, and those that list it as a member.
func (m Machine) Memberships(ctx context.Context, u *User) (all, listed []string, err error) {
	groups, err := m.Groups(ctx)
	for _, g := range groups {
		member := slices.Contains(g.Members, u.Name)
		all = append(all, when(member || g.GID == u.GID, g.Name)...)
		listed = append(listed, when(member, g.Name)...)
	}
	return Set(all), Set(listed), err
}

// Set returns names in order, each once.
func Set(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// Shadow returns a user's shadow entry, or nil.
func (m Machine) Shadow(ctx context.Context, name Account) (*Shadow, error) {
	rows, err := m.entries(ctx, "shadow", 8, name)
	if len(rows) == 0 {
		return nil, err
	}
	s := &Shadow{Hash: rows[0][1]}
	for i := range s.Days {
		s.Days[i] = number(rows[0][2+i])
	}
	return s, err
}

// UserInfo returns what Salt's user.info does.
func (m Machine) UserInfo(ctx context.Context, name Account) (*value.Dict, error) {
	u, err := m.User(ctx, name)
	if u == nil {
		return value.NewDict(), err
	}
	groups, _, err := m.Memberships(ctx, u)
	return u.info(groups), err
}

// UserInfos returns what Salt's user.getent does.
func (m Machine) UserInfos(ctx context.Context) ([]any, error) {
	users, err := m.Users(ctx)
	if err != nil {
		return nil, err
	}
	groups, err := m.Groups(ctx)
	byGID, byMember := map[int][]string{}, map[string][]string{}
	for _, g := range groups {
		byGID[g.GID] = append(byGID[g.GID], g.Name)
		for _, member := range g.Members {
			byMember[member] = append(byMember[member], g.Name)
		}
	}
	infos := make([]any, len(users))
	for i, u := range users {
		infos[i] = u.info(Set(slices.Concat(byGID[u.GID], byMember[u.Name])))
	}
	return infos, err
}

func (u *User) info(groups []string) *value.Dict {
	info := value.NewDict("gid", u.GID, "groups", groups, "home", u.Home, "name", u.Name, "passwd", u.Passwd, "shell", u.Shell, "uid", u.UID)
	for i, field := range GecosFields {
		info.Set(field, u.Gecos[i])
	}
	return info
}

// Info returns what Salt's group.info does. The group may be nil.
func (g *Group) Info() *value.Dict {
	if g == nil {
		return value.NewDict()
	}
	return value.NewDict("name", g.Name, "passwd", g.Passwd, "gid", g.GID, "members", g.Members)
}

// RunAccountTool runs one of the account tools, such as useradd, on a user or group.
func (m Machine) RunAccountTool(ctx context.Context, tool string, name Account, options ...string) error {
	return m.run(ctx, tool, options, "--", name)
}

// CheckHash refuses a password hash that would be more than one field of /etc/shadow. The error does not quote it.
func CheckHash(hash string) error {
	if checkLine(hash) != nil || strings.Contains(hash, ":") {
		return errors.New("the password hash has a colon or a line break in it")
	}
	return nil
}

// SetPassword sets a user's password hash, which reaches no command line.
func (m Machine) SetPassword(ctx context.Context, name Account, hash string) error {
	if err := CheckHash(hash); err != nil {
		return err
	}
	if hash == "" {
		return m.RunAccountTool(ctx, "passwd", name, "-d")
	}
	c := command("chpasswd", "-e")
	c.Stdin = fmt.Sprintf("%s:%s\n", name, hash)
	_, err := m.output(ctx, c)
	return err
}

// ErrNoUser is wrapped by the error for a user that has to exist and does not.
var ErrNoUser = errors.New("does not exist")

// KnownUser returns a user that has to exist.
func (m Machine) KnownUser(ctx context.Context, name Account) (*User, error) {
	u, err := m.User(ctx, name)
	if u == nil && err == nil {
		err = fmt.Errorf("the user %s %w", name, ErrNoUser)
	}
	return u, err
}
