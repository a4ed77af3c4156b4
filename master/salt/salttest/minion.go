package salttest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/zmtp"
)

// Minion is one process of salt-minion. Starting another with the same options is a restart: it remembers nothing.
type Minion struct {
	// Channel is that of the first master.
	*Channel
	links     []*link
	cancel    context.CancelFunc
	tasks     sync.WaitGroup
	ready     chan struct{}
	readyOnce sync.Once

	mutex sync.Mutex
	// recent are the ids of the last jobs, which are not run again.
	recent  []string
	running []Job
}

// Start starts a minion, which keeps trying until its key is accepted.
func Start(options Options) *Minion {
	ctx, cancel := context.WithCancel(context.Background())
	m := &Minion{cancel: cancel, ready: make(chan struct{})}
	for _, address := range options.Masters {
		options.Masters = []string{address}
		m.links = append(m.links, &link{minion: m, Channel: NewChannel(options)})
	}
	m.Channel = m.links[0].Channel
	for _, l := range m.links {
		m.tasks.Go(func() { l.serve(ctx) })
	}
	return m
}

// Ready is closed once the minion has its pillar from a master, has subscribed to its jobs and has sent its start event.
func (m *Minion) Ready() <-chan struct{} { return m.ready }

// Stop ends the minion and its jobs, which return nothing.
func (m *Minion) Stop() {
	m.cancel()
	m.tasks.Wait()
	for _, l := range m.links {
		l.Close()
	}
}

// link is a minion's side of one master.
type link struct {
	*Channel
	minion *Minion
	// serial is the highest of the jobs that came under serialKey.
	serial    int64
	serialKey string
}

func (l *link) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		l.options.OnError(fmt.Errorf("%s: %w", l.options.ID, err))
	}
}

func (l *link) serve(ctx context.Context) {
	for err := l.join(ctx); err != nil; err = l.join(ctx) {
		l.report(ctx, err)
		if !l.options.pause(ctx) {
			return
		}
	}
	// The SUB socket keeps the address of the first sign-in.
	address := l.session.Load().publisher
	for isFirst := true; ; isFirst = false {
		conn, err := l.options.connect(ctx, address, zmtp.Sub, l.options.ID)
		if err == nil {
			err = l.listen(ctx, conn, isFirst)
		}
		l.report(ctx, err)
		if !l.options.pause(ctx) {
			return
		}
	}
}

func (l *link) join(ctx context.Context) error {
	if l.options.SkipPillar {
		return l.SignIn(ctx)
	}
	_, err := l.Pillar(ctx)
	return err
}

// listen takes jobs until the connection ends.
func (l *link) listen(ctx context.Context, conn *zmtp.Conn, isFirst bool) error {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	subscribeToAll := []byte{1}
	if err := conn.WriteMessage(subscribeToAll); err != nil {
		return err
	}
	l.minion.tasks.Go(func() { l.announce(ctx, isFirst) })
	for {
		frames, err := conn.ReadMessage(unlimited)
		if err != nil {
			return fmt.Errorf("the connection for jobs has ended: %w", err)
		}
		l.report(ctx, l.receive(ctx, frames[len(frames)-1]))
	}
}

// announce sends the start event. Unlike a real minion it does so on every connection, which shows when it is signed in again.
func (l *link) announce(ctx context.Context, isFirst bool) {
	text := fmt.Sprintf("Minion %s started at %s", l.options.ID, time.Now().Format(time.ANSIC))
	if isFirst {
		l.report(ctx, l.Fire(ctx, "minion_start", text))
	}
	err := l.Fire(ctx, "salt/minion/"+l.options.ID+"/start", text)
	l.report(ctx, err)
	if err == nil && l.options.OnStart != nil {
		l.options.OnStart()
	}
	l.minion.readyOnce.Do(func() { close(l.minion.ready) })
}

func (l *link) receive(ctx context.Context, message []byte) error {
	envelope, err := pack.DecodeMap(message, unlimited)
	if err != nil || envelope.Str("enc") != "aes" {
		return errors.Join(errors.New("a job is not encrypted"), err)
	}
	s := l.session.Load()
	load, err := openMap(s.jobs, envelope.Str("load"))
	if errors.Is(err, crypt.ErrNotAuthentic) {
		if s, err = l.renew(ctx, s); err == nil {
			load, err = openMap(s.jobs, envelope.Str("load"))
		}
	}
	if err != nil {
		return fmt.Errorf("a job could not be decrypted: %w", err)
	}
	args, _ := value.Items(load.Get("arg"))
	job := Job{JID: load.Str("jid"), Fun: load.Str("fun"), Args: args, Load: load}
	if l.options.OnJob != nil {
		l.options.OnJob(job)
	}
	if key := s.jobs.String(); key != l.serialKey {
		l.serial, l.serialKey = 0, key
	}
	if serial, hasSerial := load.Get("serial").(int64); hasSerial {
		if serial <= l.serial {
			return fmt.Errorf("the job %s is dropped: its serial %d is not above %d", job.JID, serial, l.serial)
		}
		l.serial = serial
	}
	isTarget, err := job.targets(l.options.ID)
	if isTarget && l.minion.admit(job) {
		l.minion.tasks.Go(func() { l.run(ctx, job) })
	}
	return err
}

func (l *link) run(ctx context.Context, job Job) {
	result, retcode := l.minion.call(ctx, job)
	l.minion.finish(job)
	if ctx.Err() != nil {
		return
	}
	err := l.Return(ctx, job, result, retcode)
	l.report(ctx, err)
	if l.options.OnReturn != nil {
		l.options.OnReturn(job, err)
	}
}
