package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/takeover"
)

// exportSalt writes the keys of Salt's minions, and the master's for them, as a pki_dir.
func (k *keyTool) exportSalt(ctx context.Context, dir string) error {
	if dir == "" {
		return errors.New("--export-salt needs a folder, such as /etc/salt/pki/master")
	}
	keys, err := bus.Call(ctx, k.client.Client, wire.ExportSalt, wire.Nothing{})
	if err != nil {
		return err
	}
	moved, err := takeover.Export(dir, keys)
	for _, file := range moved {
		k.sayf("Moved %s to %s, since this master does not have that key in that state.\n", file, filepath.Join(dir, takeover.RemovedFolder))
	}
	if err != nil {
		return err
	}
	count := 0
	for _, byID := range keys.Minions {
		count += len(byID)
	}
	k.sayf("%s has the master's key pair and %d of its minions' keys.\n", dir, count)
	for _, id := range keys.Natron {
		fmt.Fprintf(k.stderr, "%s runs Natron's minion, which Salt's master cannot serve.\n", id)
	}
	return nil
}
