//go:build !linux && !darwin && !freebsd

package master

func freeSpace(string) (free uint64, known bool) { return 0, false }
