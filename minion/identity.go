package minion

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
)

// clientOptions returns how this minion signs in. It makes the minion's key if there is none.
func clientOptions(cfg *config.Minion) (bus.ClientOptions, error) {
	key, err := bus.EnsureKey(filepath.Join(cfg.DataDir, bus.MinionKeyFile))
	options := bus.ClientOptions{
		Addresses: cfg.Addresses(), Minion: cfg.ID, Key: key, RefusedWait: cfg.AcceptanceWait,
		Trust: trustFirst(filepath.Join(cfg.DataDir, bus.PinFile)),
	}
	if cfg.MasterFinger != "" {
		options.Trust = bus.Pin(cfg.MasterFinger)
	}
	return options, err
}

// trustFirst pins the first master that it is shown.
func trustFirst(path string) func(string) error {
	return func(fingerprint string) error {
		pin, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			if err = bus.WriteOnce(path, []byte(fingerprint+"\n")); err == nil {
				pin, err = os.ReadFile(path)
			}
		}
		if err != nil {
			return err
		}
		if err := bus.Pin(string(pin))(fingerprint); err != nil {
			return fmt.Errorf("%w; if the master was replaced on purpose, delete %s", err, path)
		}
		return nil
	}
}
