package safefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
)

// Mode is permission bits as chmod takes them, and an argument type. The zero value asks for nothing.
type Mode struct {
	bits  uint32
	given bool
}

// Bits returns a mode, as in Bits(0o644).
func Bits(bits uint32) Mode { return Mode{bits & 0o7777, true} }

// Given reports whether a mode is asked for.
func (m Mode) Given() bool { return m.given }

// Perm returns the bits.
func (m Mode) Perm() uint32 { return m.bits }

// String returns four octal digits.
func (m Mode) String() string { return fmt.Sprintf("%04o", m.bits) }

// Searchable returns the mode for a folder of such files: whoever has any right may also enter.
func (m Mode) Searchable() Mode {
	m.bits &= 0o777
	m.bits |= (m.bits>>2 | m.bits>>1) & 0o111
	return m
}

// SetArg reads octal digits, which YAML may have taken for a decimal number.
func (m *Mode) SetArg(e value.Entry) error {
	text := strings.Trim(value.Str(e.Value), `"'`)
	if e.Raw != "" {
		text = e.Raw
	}
	if text == "" || text == "None" {
		return nil
	}
	if onWindows {
		return errors.New("files have no mode on Windows")
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(text, "0o"), 8, 12)
	if err != nil {
		return errors.New("want an octal mode such as 0644")
	}
	*m = Bits(uint32(bits))
	return nil
}

// ID is a user or a group. The zero value asks for nothing.
type ID struct{ plusOne int }

// Number returns the user or group of a number.
func Number(n int) ID { return ID{n + 1} }

// Given reports whether an owner is asked for.
func (id ID) Given() bool { return id.plusOne != 0 }

// Int returns the number, or -1 as chown takes it.
func (id ID) Int() int { return id.plusOne - 1 }

// Attrs are a file's mode and owner. What is left out stays as it is, or gets the system's default in a new file.
type Attrs struct {
	Mode        Mode
	User, Group ID
}

// Or fills in what is left out from other attributes.
func (a Attrs) Or(b Attrs) Attrs {
	if !a.Mode.Given() {
		a.Mode = b.Mode
	}
	if !a.User.Given() {
		a.User = b.User
	}
	if !a.Group.Given() {
		a.Group = b.Group
	}
	return a
}

// Unmet returns those of the attributes that a file lacks. A symbolic link has no mode.
func (a Attrs) Unmet(info fs.FileInfo) Attrs {
	if onWindows { // where no argument asks for any, and Natron's own files are kept private by their folder
		return Attrs{}
	}
	has := Of(info)
	if a.Mode == has.Mode || info.Mode()&fs.ModeSymlink != 0 {
		a.Mode = Mode{}
	}
	if a.User == has.User {
		a.User = ID{}
	}
	if a.Group == has.Group {
		a.Group = ID{}
	}
	return a
}

// apply gives an open file the attributes. At no step does anybody have a right that neither the old nor the new ones give.
func (a Attrs) apply(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	unmet, has := a.Unmet(info), Of(info)
	if unmet.User.Given() || unmet.Group.Given() {
		if common := has.Mode.bits & a.Mode.bits; a.Mode.Given() && common != has.Mode.bits {
			if err := f.Chmod(Bits(common).fileMode()); err != nil {
				return err
			}
		}
		if err := f.Chown(unmet.User.Int(), unmet.Group.Int()); err != nil {
			return err
		}
		unmet.Mode = a.Mode // chown clears the setuid and setgid bits
	}
	if unmet.Mode.Given() {
		return f.Chmod(unmet.Mode.fileMode())
	}
	return nil
}

func (m Mode) fileMode() fs.FileMode {
	mode := fs.FileMode(m.bits & 0o777)
	for i, special := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if m.bits&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	return mode
}
