package master

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/master/disk"
)

// diskInterval is the time between two looks at the disk.
const diskInterval = time.Second

// lacksSpace looks at the text, since JetStream passes on no more than that.
func lacksSpace(err error) bool {
	return err != nil && (strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error()))
}

// monitorDisk ends a server's use when its disk is full.
func (p *process) monitorDisk(ctx context.Context, server *bus.Server, stop context.CancelCauseFunc) {
	for clock.Sleep(ctx, diskInterval) == nil {
		if err := server.Broken(); err != nil {
			stop(err)
			server.Close() // a write that is waiting would never be answered
		} else if disk.Of(p.config.DataDir).Full() {
			stop(bus.ErrNoSpace)
		}
	}
}

// awaitDiskSpace tells commands that the disk is full, for as long as it is. Minions keep what they have to send, and the
// other members of a cluster go on.
func (p *process) awaitDiskSpace(ctx context.Context) error {
	dir := p.config.DataDir
	d := disk.Of(dir)
	if d.Usable() {
		return nil
	}
	options := p.busOptions()
	options.Refusal = fmt.Errorf("the master takes no work: the disk of %s is full, and it goes on when %d MiB are free", dir, max(1, d.Reserve()/4>>20))
	p.options.Log.Error(options.Refusal.Error())
	server, err := bus.Listen(options)
	if err != nil {
		return errors.Join(options.Refusal, err)
	}
	defer server.Close()
	defer p.use(server)()
	if err := p.listen(); err != nil {
		return err
	}
	for !disk.Of(dir).Usable() {
		if err := clock.Sleep(ctx, diskInterval); err != nil {
			return err
		}
	}
	p.options.Log.Warn("the disk has room again, and the master goes on")
	return nil
}
