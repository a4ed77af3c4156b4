//go:build !linux && !darwin && !freebsd

package master

func diskOf(string) disk { return disk{} }
