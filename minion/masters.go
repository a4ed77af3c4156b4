package minion

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/outbox"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
)

// mastersTable holds the number of each master or cluster that has been met, by its identity. The database's jobs and
// items name a master by that. Those that name none are master 0's.
const mastersTable = "masters"

// masters is the daemon's masters, each of which is one machine or one cluster.
type masters struct {
	ctx   context.Context
	group *errgroup.Group
	jobs  *daemon
	conns *bus.Masters
	// started announces the minion's start, to one master.
	started sync.Once
	// changing is held while a connection that has come or gone is dealt with.
	changing sync.Mutex
	// problems holds what was last logged of each address.
	problems map[string]string

	mu    sync.Mutex
	links map[bus.Identity]*uplink
	// lead is the master that serves the minion's own work, or was the last to.
	lead *uplink
}

// newMasters gives the daemon's host its masters. Their work is done in the group, once begin is called.
func newMasters(ctx context.Context, group *errgroup.Group, jobs *daemon) (*masters, error) {
	options, err := mastersOptions(jobs.host.Config)
	if err != nil {
		return nil, err
	}
	m := &masters{ctx: ctx, group: group, jobs: jobs, problems: map[string]string{}, links: map[bus.Identity]*uplink{}}
	options.OnState, options.OnFailure = m.stateChanged, m.failed
	options.OnJobs = func(master bus.Identity, backlog wire.Backlog) {
		if u := m.find(func(u *uplink) bool { return u.identity == master }); u != nil { // else it is about to ask
			u.pushed(backlog)
		}
	}
	m.conns = bus.NewMasters(options)
	m.attach(jobs.host, m.conns.Any(), outbox.Any)
	jobs.hostOf, jobs.connected = m.hostOf, m.conns.Serving
	return m, jobs.db.View(func(tx *boltfile.Tx) error {
		for key, number := range tx.Table(mastersTable).From(nil) {
			fingerprint, cluster, _ := strings.Cut(string(key), " ")
			n, err := strconv.Atoi(string(number))
			if err != nil {
				return err
			}
			m.add(bus.Identity{Fingerprint: fingerprint, Cluster: cluster}, outbox.Master(n))
		}
		return nil
	})
}

func (m *masters) begin() {
	for _, u := range m.all() {
		u.begin()
	}
	m.conns.Start()
}

// end closes the connections, after which the group gets no further work.
func (m *masters) end() {
	m.changing.Lock()
	defer m.changing.Unlock()
	m.conns.Close()
}

func (m *masters) attach(host *runtime.Host, client *bus.Client, number outbox.Master) {
	attach(host, func() (*bus.Client, error) { return client, nil })
	host.Send = func(_ context.Context, item wire.Item) error { return m.send(number, item) }
}

func (m *masters) add(identity bus.Identity, number outbox.Master) *uplink {
	u := &uplink{masters: m, identity: identity, number: number, client: m.conns.Client(identity), behind: make(chan struct{}, 1)}
	host := *m.jobs.host
	if host.Own == nil && len(host.Config.Masters) > 1 {
		host.Held = &runtime.HeldPillar{}
	}
	u.leading = new(host)
	host.Jobs, u.host = jobsOf{m.jobs, number}, &host
	m.attach(u.host, u.client, number)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.links[identity] = u
	return u
}

// meet gives a new master its number.
func (m *masters) meet(identity bus.Identity) *uplink {
	var number outbox.Master
	if !newTrust(m.jobs.host.Config).wasOnly(identity.Fingerprint) {
		number++
	}
	for m.numbered(number) != nil {
		number++
	}
	m.jobs.db.Later(func(tx *boltfile.Tx) error {
		return tx.Table(mastersTable).Put([]byte(identity.Fingerprint+" "+identity.Cluster), []byte(strconv.Itoa(int(number))))
	})
	if err := m.jobs.db.Flush(); err != nil {
		m.jobs.host.Log.Error("a new master cannot be recorded yet", "cause", err)
	}
	u := m.add(identity, number)
	u.begin()
	return u
}

func (m *masters) all() []*uplink {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.links))
}

func (m *masters) find(chosen func(*uplink) bool) *uplink {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, u := range m.links {
		if chosen(u) {
			return u
		}
	}
	return nil
}

func (m *masters) numbered(number outbox.Master) *uplink {
	return m.find(func(u *uplink) bool { return u.number == number })
}

func (m *masters) leader() *uplink {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lead
}

// hostOf returns where a master's jobs run, or the minion's own.
func (m *masters) hostOf(number outbox.Master) *runtime.Host {
	if u := m.numbered(number); u != nil {
		return u.host
	} else if u := m.leader(); u != nil {
		return u.leading
	}
	return m.jobs.host
}

func (m *masters) stateChanged(identity bus.Identity, address string, err error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	if m.ctx.Err() != nil {
		return
	}
	u := m.find(func(u *uplink) bool { return u.identity == identity })
	if u == nil {
		u = m.meet(identity)
	}
	leading := m.conns.Any().Identity()
	m.mu.Lock()
	if lead := m.links[leading]; lead != nil && lead != m.lead {
		if m.lead != nil && err != nil {
			go m.jobs.followPillar()
		}
		m.lead = lead
	}
	m.mu.Unlock()
	tag := "__master_connected"
	if err == nil {
		m.jobs.host.Log.Info("connected to the master", "address", address)
		delete(m.problems, address)
		u.connect()
	} else {
		tag = "__master_disconnected"
		u.disconnect()
		m.failed(address, err)
	}
	if err := m.jobs.FireLocal("", tag, value.NewDict("master", m.jobs.host.Config.MasterAt(address))); err != nil {
		m.jobs.host.Log.Error("the local event "+tag+" is lost", "cause", err)
	}
}

func (m *masters) failed(address string, err error) {
	if m.problems[address] == err.Error() {
		return
	}
	m.problems[address] = err.Error()
	if host := m.jobs.host; errors.Is(err, bus.ErrRefused) {
		host.Log.Warn("waiting for the master to accept this minion's key: salt-key -a "+host.Config.ID, "address", address)
	} else if m.conns.Serving() == nil {
		host.Log.Warn("no master; trying again", "cause", err)
	} else {
		host.Log.Warn("one of the masters is not connected", "cause", err)
	}
}

// send stores an item of a master's job, or of the minion's own.
func (m *masters) send(from outbox.Master, item wire.Item) error {
	err := checkItem(m.jobs.host.Config.ID, item)
	if err == nil && item.Grains != nil {
		err = m.spreadGrains(from, item)
	} else if err == nil {
		err = m.jobs.outbox.Share(from, item, nil)
	}
	if err != nil {
		return err
	}
	return m.jobs.db.Flush()
}

// spreadGrains queues grains for the masters that are connected, and for the one whose job has changed them. Any other
// gets them when it connects.
func (m *masters) spreadGrains(from outbox.Master, item wire.Item) (err error) {
	if lead := m.leader(); lead != nil && from == outbox.Any {
		from = lead.number
	}
	for _, u := range m.all() {
		connection := u.connection()
		if connection != nil || u.number == from {
			err = errors.Join(err, m.jobs.outbox.Add(u.number, item, nil))
		}
		if connection != nil && u.number != from {
			go u.refreshPillar(connection)
		}
	}
	return err
}

// jobsOf is the daemon's jobs as those of one master see them: two masters may give their jobs the same id.
type jobsOf struct {
	*daemon
	master outbox.Master
}

func (j jobsOf) Journal(jid string) states.Journal { return j.journalOf(jobKey(j.master, jid)) }

func (j jobsOf) Kill(jid string) bool {
	return j.cancel(jobKey(j.master, jid), runtime.ErrKilled) || j.daemon.Kill(jid)
}
