//go:build !linux && !darwin && !freebsd

package disk

// Of measures the disk of a folder.
func Of(string) Usage { return Usage{} }
