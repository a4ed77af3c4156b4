// Package salttest simulates Salt's minion, for tests and benchmarks. To a master, Natron's or Salt's, it is a real one: it
// makes the same requests and the same checks. It has no disk, and runs only a few functions.
package salttest

import (
	"cmp"
	"context"
	"crypto/rsa"
	"net"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Options describe a minion. ID and Masters are required.
type Options struct {
	ID string
	// Masters are the addresses of ret_port. As with Salt's list of masters, the minion is connected to all at once.
	Masters []string
	// Version is that of the protocol: 2 as in Salt 3006.0, or 3, the default, as in later releases.
	Version int
	// Key is Key(0) by default.
	Key *rsa.PrivateKey
	// Grains are added to the few that every minion has.
	Grains *value.Dict
	// SkipPillar leaves out the request for pillar at the start, so the master does not learn the grains.
	SkipPillar bool
	// Run runs the functions that the minion does not have itself. Its context ends when the minion stops.
	Run func(ctx context.Context, job Job) (result any, retcode int)
	// OnStart is told whenever the minion has subscribed to jobs and the master has acknowledged its start event.
	OnStart func()
	// OnJob is told of each job that could be decrypted, before the checks of its serial, target and id.
	OnJob func(job Job)
	// BeforeReturn is called when a job's return is encrypted, and holds it back for as long as it takes.
	BeforeReturn func(ctx context.Context, job Job)
	// OnReturn is told when the master has acknowledged a return, or why the minion has dropped it.
	OnReturn func(job Job, err error)
	// OnError is told what a real minion would log.
	OnError func(err error)
	// Pause is the wait before connecting or signing in again. It is 100 ms by default, where Salt waits for seconds.
	Pause time.Duration
	// Timeout bounds each of the three tries of a request. It is a minute by default.
	Timeout time.Duration
	// Dial replaces the network.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

func (o Options) withDefaults() Options {
	o.Version = cmp.Or(o.Version, 3)
	o.Pause = cmp.Or(o.Pause, 100*time.Millisecond)
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	if o.Key == nil {
		o.Key = Key(0)
	}
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	if o.BeforeReturn == nil {
		o.BeforeReturn = func(context.Context, Job) {}
	}
	if o.OnError == nil {
		o.OnError = func(error) {}
	}
	release := "3006.16"
	if o.Version == 2 {
		release = "3006.0"
	}
	grains := value.NewDict("id", o.ID, "os", "Debian", "os_family", "Debian", "kernel", "Linux", "saltversion", release)
	grains.Update(o.Grains)
	o.Grains = grains
	return o
}

// pause reports whether the context has outlasted one pause.
func (o *Options) pause(ctx context.Context) bool {
	select {
	case <-time.After(o.Pause):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
