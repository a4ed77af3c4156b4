package safefile

import (
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const aclAttribute = "system.posix_acl_access"

// inheritXattrs gives a new file the access list, security label and users' attributes of the one that it replaces.
func inheritXattrs(f *os.File, tree Tree, name string) error {
	to := int(f.Fd())
	_ = unix.Fremovexattr(to, aclAttribute) // the folder's default, if it has one
	old, err := tree.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil // an unreadable file may still be replaced
	}
	defer old.Close()
	from := int(old.Fd())
	if size, _ := unix.Flistxattr(from, nil); size <= 0 {
		return nil
	}
	buffer := make([]byte, 64<<10) // the kernel's limit for the list and for each value
	size, err := unix.Flistxattr(from, buffer)
	if err != nil {
		return err
	}
	for attribute := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		if attribute != aclAttribute && attribute != "security.selinux" && !strings.HasPrefix(attribute, "user.") {
			continue
		}
		if size, err = unix.Fgetxattr(from, attribute, buffer); err != nil {
			return err
		}
		if attribute == aclAttribute {
			closeACL(buffer[:size])
		}
		if err := unix.Fsetxattr(to, attribute, buffer[:size], 0); err != nil && attribute == aclAttribute {
			return err
		}
	}
	return nil
}

// closeACL clears the mask and the rights of others, which the chmod that follows sets.
func closeACL(acl []byte) {
	const header, entry, mask, others = 4, 8, 0x10, 0x20
	for i := header; i+entry <= len(acl); i += entry {
		if acl[i] == mask || acl[i] == others {
			acl[i+2] = 0
		}
	}
}
