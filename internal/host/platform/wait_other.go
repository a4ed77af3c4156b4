//go:build !linux

package platform

import "os/exec"

// Wait is cmd.Wait. On Linux it holds no thread.
func Wait(cmd *exec.Cmd) error { return cmd.Wait() }
