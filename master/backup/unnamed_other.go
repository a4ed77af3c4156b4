//go:build !linux

package backup

import (
	"errors"
	"os"
)

func openLinkable(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func link(*os.File, string) error { return errors.ErrUnsupported }
