package beacons

import "golang.org/x/sys/windows"

func mountPoints() (mounts []string, err error) {
	drives, err := windows.GetLogicalDrives()
	for letter := 'A'; letter <= 'Z'; letter++ {
		if drives&(1<<(letter-'A')) != 0 {
			mounts = append(mounts, string(letter)+`:\`)
		}
	}
	return mounts, err
}

// diskShare returns the percentage of a drive that is in use.
func diskShare(mount string) (float64, error) {
	var total, free uint64
	err := windows.GetDiskFreeSpaceEx(windows.StringToUTF16Ptr(mount), nil, &total, &free)
	return share(float64(total-free), float64(total)), err
}
