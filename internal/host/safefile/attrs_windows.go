package safefile

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Of returns a mode that says whether a file is read-only, and no owner.
func Of(info fs.FileInfo) Attrs { return Attrs{Mode: Bits(uint32(info.Mode().Perm()))} }

// Inode returns 0, since Windows tells only of an open file which one it is.
func Inode(fs.FileInfo) uint64 { return 0 }

// inheritXattrs gives a file the access list of the one that it is to replace.
func inheritXattrs(f *os.File, tree Tree, name string) error {
	old, err := tree.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer old.Close()
	what := windows.SECURITY_INFORMATION(windows.DACL_SECURITY_INFORMATION)
	rights, err := windows.GetSecurityInfo(windows.Handle(old.Fd()), windows.SE_FILE_OBJECT, what)
	if err != nil {
		return err
	}
	list, _, err := rights.DACL()
	if err != nil {
		return nil // the file system keeps none
	}
	if control, _, _ := rights.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		what |= windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	return windows.SetNamedSecurityInfo(f.Name(), windows.SE_FILE_OBJECT, what, nil, nil, list, nil)
}
