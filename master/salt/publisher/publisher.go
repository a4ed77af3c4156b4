// Package publisher sends jobs to Salt's minions, which subscribe on publish_port, and knows which of them are present.
//
// A connection counts as a minion's once that minion has returned a job, called a probe,
// which was sent on that connection alone.
package publisher

import (
	"crypto/rsa"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/connlimit"
)

// Options are the master's options for the jobs of Salt's minions.
type Options struct {
	Sign      bool   `arg:"sign_pub_messages" default:"False" doc:"Sign the jobs of every Salt minion, and not only of those that demand it."`
	Algorithm string `arg:"publish_signing_algorithm" default:"PKCS1v15-SHA1" doc:"How jobs are signed: PKCS1v15-SHA1 or PKCS1v15-SHA224."`
}

// Jobs is told what becomes known of minions. Its methods do not block.
type Jobs interface {
	Appeared(minion wire.Minion)
	Running(minion wire.Minion, jids []string)
	Unsendable(minion wire.Minion, jid string, cause error)
}

// Publisher holds one member's subscribers for one term.
type Publisher struct {
	options Options
	store   *store.Store
	jobs    Jobs
	tasks   *tasks.Group
	log     *slog.Logger
	// limiter counts the unproved connections.
	limiter     *connlimit.Limiter
	warnOfLimit rate.Sometimes
	// signatures limits the RSA work for connections that have proved nothing.
	signatures *rate.Limiter
	signingKey func() (*rsa.PrivateKey, error)

	mu sync.Mutex
	// unproved holds the connections that are nobody's yet.
	unproved map[*subscriber]bool
	// probes holds the probes that were sent on open connections, by job id.
	probes map[string]probe
	// proved holds each minion's connections to this member. The last is the newest, and gets the jobs.
	proved map[wire.Minion][]*subscriber
	// turns, addresses and signIns serve to find out whose a connection is.
	turns     map[origin]*turns
	addresses addressBook
	signIns   []signIn
	// self, members and history are zero for a lone master.
	self    string
	members []*member
	history *history
}

// New returns a publisher that has no subscribers. See Serve.
func New(options Options, limiter *connlimit.Limiter, st *store.Store, jobs Jobs, group *tasks.Group, log *slog.Logger) (*Publisher, error) {
	if hashes[options.Algorithm] == 0 {
		return nil, fmt.Errorf("publish_signing_algorithm is %q, want PKCS1v15-SHA1 or PKCS1v15-SHA224", options.Algorithm)
	}
	p := &Publisher{
		options: options, store: st, jobs: jobs, tasks: group, log: log, signatures: rate.NewLimiter(signaturesPerSecond, signaturesPerSecond),
		limiter: limiter, warnOfLimit: rate.Sometimes{Interval: time.Minute},
		unproved: map[*subscriber]bool{}, probes: map[string]probe{}, proved: map[wire.Minion][]*subscriber{},
		turns: map[origin]*turns{}, addresses: addressBook{byID: map[string]string{}, byOrigin: map[origin]map[string]time.Time{}},
	}
	p.signingKey = sync.OnceValues(p.readSigningKey)
	return p, nil
}

// newest returns the connection to this member that gets a minion's jobs, or nil. The caller holds the lock.
func (p *Publisher) newest(minion wire.Minion) *subscriber {
	if all := p.proved[minion]; len(all) > 0 {
		return all[len(all)-1]
	}
	return nil
}

// presenceHere describes a minion's newest connection to this member. The caller holds the lock.
func (p *Publisher) presenceHere(minion wire.Minion) presence {
	if sub := p.newest(minion); sub != nil {
		return presence{minion, sub.origin.address, sub.since}
	}
	return presence{Minion: minion}
}

// locate returns a minion's newest connection, and the member that has it unless that is this one. The caller holds the lock.
func (p *Publisher) locate(minion wire.Minion) (newest presence, at *member) {
	newest = p.presenceHere(minion)
	for _, m := range p.members {
		if seen := m.minions[minion]; seen.Since > newest.Since {
			newest, at = seen, m
		}
	}
	return newest, at
}

// Connected reports whether a minion has proved a connection to some member.
func (p *Publisher) Connected(minion wire.Minion) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	newest, _ := p.locate(minion)
	return newest.Since != 0
}

// Members returns the names of the members to which a minion has proved a connection.
func (p *Publisher) Members(caller wire.Caller) (names []string) {
	minion := minionOf(caller)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.newest(minion) != nil {
		names = append(names, p.self)
	}
	for _, m := range p.members {
		if _, present := m.minions[minion]; present {
			names = append(names, m.name)
		}
	}
	return names
}

// Push sends jobs on one connection of a minion, in order, and does not wait. A job that has only an id becomes a probe.
func (p *Publisher) Push(minion wire.Minion, backlog *wire.Backlog) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch newest, at := p.locate(minion); {
	case newest.Since == 0:
		return fmt.Errorf("the minion %s is not connected", minion.ID)
	case at != nil:
		at.relay(relayed{Minion: minion, Jobs: backlog.Jobs})
	default:
		p.enqueue(p.newest(minion), backlog.Jobs)
	}
	return nil
}

// Disconnect closes the connections to this member that a minion has proved with a key.
func (p *Publisher) Disconnect(minion wire.Caller) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sub := range slices.Clone(p.proved[minionOf(minion)]) {
		p.drop(sub)
	}
	p.addresses.forget(minion.Minion())
	return nil
}

// Addresses returns the IP address from which each minion is connected.
func (p *Publisher) Addresses() map[wire.Caller]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	addresses := make(map[wire.Caller]string, len(p.proved))
	add := func(minions iter.Seq[wire.Minion]) {
		for minion := range minions {
			newest, _ := p.locate(minion)
			addresses[wire.MinionCaller(minion.ID, minion.Key)] = newest.Address
		}
	}
	add(maps.Keys(p.proved))
	for _, m := range p.members {
		add(maps.Keys(m.minions))
	}
	return addresses
}

func minionOf(caller wire.Caller) wire.Minion {
	return wire.Minion{ID: caller.Minion(), Key: caller.Key()}
}
