package bus

import (
	"fmt"
	"os"
	"os/user"
)

// CommandUser returns who runs this command, as Salt names them.
func CommandUser() string {
	if name := os.Getenv("SUDO_USER"); name != "" {
		return "sudo_" + name
	}
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return fmt.Sprint("uid ", os.Getuid())
}

// CommandGroups returns the groups that this machine has for who runs this command. Those that it cannot name are left out.
func CommandGroups() (names []string) {
	account, err := user.Current()
	if name := os.Getenv("SUDO_USER"); name != "" {
		account, err = user.Lookup(name)
	}
	if err != nil {
		return nil
	}
	ids, _ := account.GroupIds()
	for _, id := range ids {
		if group, err := user.LookupGroupId(id); err == nil {
			names = append(names, group.Name)
		}
	}
	return names
}
