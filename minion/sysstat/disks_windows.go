package sysstat

import "golang.org/x/sys/windows"

// Mounts returns the drives, without their types.
func Mounts() (mounts []Mount, err error) {
	drives, err := windows.GetLogicalDrives()
	for letter := 'A'; letter <= 'Z'; letter++ {
		if drives&(1<<(letter-'A')) != 0 {
			mounts = append(mounts, Mount{Point: string(letter) + `:\`})
		}
	}
	return mounts, err
}

// SpaceAt measures the drive that holds a path.
func SpaceAt(path string) (Space, error) {
	name, err := windows.UTF16PtrFromString(path)
	var total, free uint64
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, nil, &total, &free)
	}
	return Space{total, total - free, free}, err
}
