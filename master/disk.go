package master

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/minion/modules"
)

// diskTime is the time between two looks at the disk.
const diskTime = time.Second

// disk is the room where a master stores. One that cannot be measured has no size, and is never short of room.
type disk struct{ free, size uint64 }

// reserve is the free space that is left to returns and decisions.
func (d disk) reserve() uint64 { return min(128<<20, d.size/8) }

// low reports whether new events are refused.
func (d disk) low() bool { return d.free < d.reserve() }

// full reports whether the master stops writing, before a write fails.
func (d disk) full() bool { return d.free < d.reserve()/16 }

// usable reports whether a master may begin to write.
func (d disk) usable() bool { return d.free >= d.reserve()/4 }

// lacksSpace looks at the text, since JetStream passes on no more than that.
func lacksSpace(err error) bool {
	return err != nil && (strings.Contains(err.Error(), syscall.ENOSPC.Error()) || strings.Contains(err.Error(), syscall.EDQUOT.Error()))
}

// guardDisk ends a server's use when its disk is full.
func (p *process) guardDisk(ctx context.Context, server *bus.Server, stop context.CancelCauseFunc) {
	for modules.Sleep(ctx, diskTime) == nil {
		if err := server.Broken(); err != nil {
			stop(err)
			server.Close() // a write that is waiting would never be answered
		} else if diskOf(p.config.DataDir).full() {
			stop(bus.ErrNoSpace)
		}
	}
}

// awaitRoom tells commands that the disk is full, for as long as it is. Minions keep what they have to send, and the
// other members of a cluster go on.
func (p *process) awaitRoom(ctx context.Context) error {
	dir := p.config.DataDir
	d := diskOf(dir)
	if d.usable() {
		return nil
	}
	options := p.busOptions()
	options.Refusal = fmt.Errorf("the master takes no work: the disk of %s is full, and it goes on when %d MiB are free", dir, max(1, d.reserve()/4>>20))
	p.options.Log.Error(options.Refusal.Error())
	server, err := bus.Listen(options)
	if err != nil {
		return errors.Join(options.Refusal, err)
	}
	defer server.Close()
	defer p.use(server)()
	if err := p.startAPI(); err != nil {
		return err
	}
	for !diskOf(dir).usable() {
		if err := modules.Sleep(ctx, diskTime); err != nil {
			return err
		}
	}
	p.options.Log.Warn("the disk has room again, and the master goes on")
	return nil
}
