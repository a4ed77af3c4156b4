package states

import "errors"

func withUmask(written any, f func()) error {
	if written != nil {
		return errors.New(`Windows has no "umask"`)
	}
	f()
	return nil
}
