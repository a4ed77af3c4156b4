//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"regexp"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/natronhq/natron/master/salt/salttest"
)

// The targets for Salt's minions: two ratios to Salt's master, and MiB.
const (
	returnsTarget = 20
	restartTarget = 5
	memoryTarget  = 600
)

// saltSpeed is what one master does with a fleet of Salt's minions.
type saltSpeed struct {
	// returns are those of one second.
	returns float64
	// signedIn and answered count from the start of the master's second process.
	signedIn, answered time.Duration
}

// compareSaltFleets measures each product's speed with one fleet and Natron's memory with another, and fails if a target is missed.
func compareSaltFleets(ctx context.Context, out io.Writer, products []product, size, largeSize int) error {
	rows := table{
		{fmt.Sprint(size, " of Salt's minions")}, {"Returns a second"}, {"All are signed in after a restart, s"},
		{"  and have answered a job, s"}, {fmt.Sprint("Master's peak memory with ", largeSize, ", MiB")},
	}
	addColumn := func(cells ...string) {
		for i, cell := range cells {
			rows[i] = append(rows[i], cell)
		}
	}
	memory, err := measureSaltMemory(ctx, products[0], largeSize)
	if err != nil {
		return err
	}
	var misses []error
	if memory >= memoryTarget {
		misses = append(misses, fmt.Errorf("the master took %s MiB", figure(memory)))
	}
	var speeds []saltSpeed
	for i, p := range products {
		speed, err := measureSaltSpeed(ctx, p, size, time.Second)
		if err != nil {
			return errors.Join(rows.print(out), err)
		}
		speeds = append(speeds, speed)
		addColumn(p.name, figure(speed.returns), figure(speed.signedIn.Seconds()), figure(speed.answered.Seconds()), []string{figure(memory), ""}[i])
	}
	if len(speeds) > 1 {
		natron, salt := speeds[0], speeds[1]
		returns := natron.returns / salt.returns
		signedIn := salt.signedIn.Seconds() / natron.signedIn.Seconds()
		answered := salt.answered.Seconds() / natron.answered.Seconds()
		addColumn("Ratio", figure(returns)+"x", figure(signedIn)+"x", figure(answered)+"x", "")
		addColumn("Target", fmt.Sprint(returnsTarget, "x"), fmt.Sprint(restartTarget, "x"), fmt.Sprint(restartTarget, "x"), fmt.Sprint(memoryTarget))
		if returns < returnsTarget || min(signedIn, answered) < restartTarget {
			misses = append(misses, errors.New("a ratio misses its target"))
		}
	}
	return errors.Join(rows.print(out), errors.Join(misses...))
}

// saltFleet is a master and simulated minions of Salt's.
type saltFleet struct {
	*site
	master *daemon
	size   int
	// started gets one value for each minion and each process of the master, which restarts counts.
	started  chan struct{}
	restarts atomic.Int32
	// held gets a value for each job that a minion holds back until release is closed, and returned one for its acknowledgement.
	held, returned chan struct{}
	release        atomic.Pointer[chan struct{}]
}

// heldFunction is answered only when the benchmark says so.
const heldFunction = "test.true"

// withSaltFleet runs f with a master that has no minions yet.
func withSaltFleet(ctx context.Context, p product, size int, f func(*saltFleet) error) error {
	files := maps.Clone(fleetFiles)
	files["master/master.d/salt.conf"] = "salt_protocol: True\n" // Salt ignores it
	return withSite(ctx, p, files, func(s *site) (err error) {
		fleet := &saltFleet{site: s, size: size, started: make(chan struct{}, size), held: make(chan struct{}, size), returned: make(chan struct{}, size)}
		if fleet.master, err = s.startDaemon("master", "salt-master"); err != nil {
			return err
		}
		return f(fleet)
	})
}

// join starts the minions, each with the options that adjust leaves, and returns once all have sent their start events.
func (f *saltFleet) join(adjust func(number int, options *salttest.Options)) error {
	const sharedKeys = 4
	for i := range f.size {
		var counted atomic.Int32
		options := salttest.Options{
			ID: fmt.Sprintf("host%05d.example.com", i), Masters: []string{fmt.Sprint("127.0.0.1:", f.ports[0])},
			Key: salttest.Key(i % sharedKeys), Pause: 500 * time.Millisecond, Run: runHeld, BeforeReturn: f.hold, OnReturn: f.countReturn,
			Dial: dialerOf(i).DialContext,
			OnStart: func() {
				if process := f.restarts.Load() + 1; counted.Swap(process) != process {
					f.signal(f.started)
				}
			},
		}
		adjust(i, &options)
		context.AfterFunc(f.ctx, salttest.Start(options).Stop)
	}
	return await(f.ctx, f.started, f.size, "minions have not joined")
}

// dialerOf gives a minion a loopback address of its own, as each machine of a fleet has one.
func dialerOf(number int) *net.Dialer {
	const perByte = 250
	return &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(number/perByte), byte(1+number%perByte))}}
}

func (f *saltFleet) signal(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	case <-f.ctx.Done():
	}
}

func runHeld(_ context.Context, job salttest.Job) (result any, retcode int) {
	if job.Fun != heldFunction {
		return job.Fun + " is not simulated", 1
	}
	return true, 0
}

// hold keeps back a return that is ready to send. Real minions do the work up to there on cores of their own.
func (f *saltFleet) hold(ctx context.Context, job salttest.Job) {
	if job.Fun != heldFunction {
		return
	}
	release := *f.release.Load()
	f.signal(f.held)
	select {
	case <-release:
	case <-ctx.Done():
	}
}

func (f *saltFleet) countReturn(job salttest.Job, err error) {
	if job.Fun == heldFunction && err != nil {
		f.fail(err)
	} else if job.Fun == heldFunction {
		f.signal(f.returned)
	}
}

func (f *saltFleet) ping() error {
	return f.expect("true", f.size, "salt", "*", "test.ping", "--timeout=60")
}

// restart kills the master, and times the next one.
func (f *saltFleet) restart() (signedIn, answered time.Duration, err error) {
	f.master.stop(syscall.SIGKILL)
	f.restarts.Add(1)
	began := time.Now()
	if f.master, err = f.startDaemon("master", "salt-master"); err != nil {
		return 0, 0, err
	}
	if err := await(f.ctx, f.started, f.size, "minions are not back"); err != nil {
		return 0, 0, err
	}
	signedIn = time.Since(began)
	err = f.ping()
	return signedIn, time.Since(began), err
}

var jidPattern = regexp.MustCompile(`\d{20}`)

// burst gives every minion some jobs, and times their returns from the moment at which all may be sent.
func (f *saltFleet) burst(jobs int) (time.Duration, error) {
	release := make(chan struct{})
	f.release.Store(&release)
	var jid []byte
	for range jobs {
		said, err := f.command(f.ctx, "master", "salt", "--async", "*", heldFunction).CombinedOutput()
		if jid = jidPattern.Find(said); err != nil || jid == nil {
			return 0, errors.Join(fmt.Errorf("salt --async gave no job id: %s", said), err)
		}
		if err := await(f.ctx, f.held, f.size, "minions lack their job"); err != nil {
			return 0, err
		}
	}
	// The minions' garbage is collected before the clock starts, and after it stops.
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	took, err := timed(func() error {
		close(release)
		return await(f.ctx, f.returned, jobs*f.size, "returns are not acknowledged")
	})
	if err != nil {
		return 0, err
	}
	return took, f.expect("true", f.size, "salt-run", "jobs.lookup_jid", string(jid))
}

// measureSaltSpeed takes the rate of returns from the first of ever larger bursts that lasts long enough.
func measureSaltSpeed(ctx context.Context, p product, size int, shortest time.Duration) (speed saltSpeed, err error) {
	// A minion remembers only its last 100 jobs.
	const mostJobs = 64
	err = withSaltFleet(ctx, p, size, func(f *saltFleet) error {
		// Salt 3006.0 has only version 2. Pillar has no part in what is timed.
		err := f.join(func(_ int, options *salttest.Options) { options.Version, options.SkipPillar = 2, true })
		if err != nil {
			return err
		}
		if err := f.ping(); err != nil {
			return err
		}
		if speed.signedIn, speed.answered, err = f.restart(); err != nil {
			return err
		}
		for jobs := 1; ; {
			took, err := f.burst(jobs)
			if err != nil {
				return err
			}
			speed.returns = float64(jobs*size) / took.Seconds()
			if took >= shortest || jobs == mostJobs {
				return nil
			}
			jobs = min(mostJobs, 1+int(1.3*shortest.Seconds()*speed.returns)/size)
		}
	})
	return speed, err
}

// measureSaltMemory returns the peak of Natron's master in MiB, over joining, a job, a restart and another job.
func measureSaltMemory(ctx context.Context, natron product, size int) (peak float64, err error) {
	err = withSaltFleet(ctx, natron, size, func(f *saltFleet) error {
		model, err := f.modelGrains()
		if err != nil {
			return err
		}
		err = f.join(func(number int, options *salttest.Options) {
			options.Version, options.Grains = 2+number%2, grainsLike(model, options.ID)
		})
		if err != nil {
			return err
		}
		if err := f.ping(); err != nil {
			return err
		}
		first, err := f.master.memory("status", "VmHWM")
		if err != nil {
			return err
		}
		if _, _, err := f.restart(); err != nil {
			return err
		}
		second, err := f.master.memory("status", "VmHWM")
		peak = max(first, second)
		return err
	})
	return peak, err
}
