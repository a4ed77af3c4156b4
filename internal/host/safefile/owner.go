package safefile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// ErrNoAccount is wrapped by the error for a user or group that does not exist.
var ErrNoAccount = errors.New("does not exist")

// Accounts is the system's list of users or of groups. It is read again when its file has changed.
type Accounts struct {
	kind, database string

	mu    sync.Mutex
	file  fs.FileInfo
	read  time.Time
	ids   map[string]ID
	names map[ID]string
	// groups holds the login group of each user.
	groups map[ID]ID
}

// The system's accounts.
var (
	Users  = &Accounts{kind: "user", database: "passwd"}
	Groups = &Accounts{kind: "group", database: "group"}
)

// Owner looks up a user and a group, each a name, a number or empty.
func Owner(user, group string) (Attrs, error) {
	uid, userErr := Users.ID(user)
	gid, groupErr := Groups.ID(group)
	return Attrs{User: uid, Group: gid}, errors.Join(userErr, groupErr)
}

// ID looks up a name or a number. An empty name asks for nothing.
func (a *Accounts) ID(name string) (ID, error) {
	if name == "" {
		return ID{}, nil
	}
	if onWindows {
		return ID{}, fmt.Errorf("on Windows, Natron does not set the %s of a file", a.kind)
	}
	if n, err := strconv.ParseUint(name, 10, 32); err == nil {
		return Number(int(n)), nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refresh()
	if !a.ids[name].Given() {
		a.ask(name)
	}
	if id := a.ids[name]; id.Given() {
		return id, nil
	}
	return ID{}, fmt.Errorf("the %s %q %w", a.kind, name, ErrNoAccount)
}

// Name returns an account's name, or its number if it has none.
func (a *Accounts) Name(id ID) string {
	if onWindows {
		return ""
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refresh()
	if a.names[id] == "" {
		number := strconv.Itoa(id.Int())
		a.ask(number)
		if a.names[id] == "" {
			a.names[id] = number
		}
	}
	return a.names[id]
}

// LoginGroup returns a user's primary group, which is not given if the user has no account.
func (a *Accounts) LoginGroup(user ID) ID {
	a.Name(user)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.groups[user]
}

func (a *Accounts) refresh() {
	const trustNameService = 10 * time.Second
	path := "/etc/" + a.database
	info, err := os.Stat(path)
	if err == nil && os.SameFile(info, a.file) && info.ModTime().Equal(a.file.ModTime()) && info.Size() == a.file.Size() &&
		time.Since(a.read) < trustNameService {
		return
	}
	a.file, a.read, a.ids, a.names, a.groups = info, time.Now(), map[string]ID{}, map[ID]string{}, map[ID]ID{}
	data, _ := os.ReadFile(path) // without the file, the name service may still answer
	a.learn(data)
}

// ask reaches LDAP and other name services, which os/user does only with cgo.
func (a *Accounts) ask(key string) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	out, _ := exec.CommandContext(ctx, "getent", a.database, "--", key).Output() // it fails for an unknown key
	a.learn(out)
	if fields := strings.Split(string(out), ":"); len(fields) > 2 {
		a.ids[key] = a.ids[fields[0]] // a directory may answer under another spelling
	}
}

func (a *Accounts) learn(lines []byte) {
	for line := range strings.Lines(string(lines)) {
		fields := strings.SplitN(line, ":", 5)
		if len(fields) < 4 || a.ids[fields[0]].Given() {
			continue
		}
		if n, err := strconv.Atoi(fields[2]); err == nil {
			a.ids[fields[0]] = Number(n)
			if a.names[Number(n)] == "" {
				a.names[Number(n)] = fields[0]
				if gid, err := strconv.Atoi(fields[3]); err == nil && len(fields) > 4 {
					a.groups[Number(n)] = Number(gid)
				}
			}
		}
	}
}
