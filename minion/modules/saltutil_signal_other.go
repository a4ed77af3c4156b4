//go:build !linux

package modules

import (
	"errors"
	"syscall"
)

func signalPrograms(string, syscall.Signal) (bool, error) {
	return false, errors.New("on this system a job can be ended, but not sent other signals")
}
