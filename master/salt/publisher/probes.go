package publisher

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/crypt"
)

const (
	// A probe's id has the 20 digits of any job's, but begins with a year that no job has. So its return is known for what it is
	// by any leader. One with proofPrefix proves a connection, and one with askPrefix only asks which jobs run.
	proofPrefix = "0000"
	askPrefix   = "0001"
	jidDigits   = 20
)

// probe is a job that was sent to prove a connection.
type probe struct {
	sub    *subscriber
	minion wire.Minion
	key    *crypt.Key
	signed bool
}

// probeJob returns a job that changes nothing, and whose return lists the jobs that the minion runs.
func probeJob(prefix string) wire.Job {
	return wire.Job{JID: fmt.Sprintf("%s%016d", prefix, rand.Int64N(1e16)), Call: wire.Call{Fun: "saltutil.running"}}
}

// sendProbe sends a probe that only one minion can decrypt, or none if the id is not that of an accepted Salt minion.
func (p *Publisher) sendProbe(sub *subscriber, id string, signed bool) {
	pr := probe{sub: sub, minion: wire.Minion{ID: id}, signed: signed}
	var secret []byte
	err := p.store.View(func(state *store.State) {
		if identity := state.SaltIdentity(); identity != nil {
			secret, pr.minion.Key = identity.Secret, state.Accepted(id)
		}
	})
	if err != nil || secret == nil {
		return // a later attempt takes its place
	}
	if pr.key = crypt.NewKey(); wire.IsSaltKey(pr.minion.Key) {
		pr.key = crypt.Derive(secret, id, pr.minion.Key).AES
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if sub.waiting != nil {
		p.enqueueProbe(pr)
	}
}

// enqueueProbe has a probe written. The caller holds the lock.
func (p *Publisher) enqueueProbe(pr probe) {
	job := probeJob(proofPrefix)
	p.probes[job.JID] = pr
	pr.sub.probes = append(pr.sub.probes, job.JID)
	p.send(pr.sub, message{job: job, to: pr.minion.ID, key: pr.key, signed: pr.signed, unproved: true})
}

// stopProbing takes a connection from among the unproved. The caller holds the lock.
func (p *Publisher) stopProbing(sub *subscriber) {
	if sub.waiting != nil {
		p.limiter.Remove(sub.waiting)
		delete(p.unproved, sub)
		sub.waiting = nil
		p.endTurn(sub)
	}
	if sub.timer != nil {
		sub.timer.Stop()
	}
}

// Answered takes the load of a minion's _return on the leader, and reports whether that is a probe's. Such a return is neither
// to be stored nor announced.
func (p *Publisher) Answered(caller wire.Caller, jid string, load *value.Dict) bool {
	proves := strings.HasPrefix(jid, proofPrefix)
	if len(jid) != jidDigits || !proves && !strings.HasPrefix(jid, askPrefix) {
		return false
	}
	minion := minionOf(caller)
	if running := runningJobs(load); running != nil {
		p.jobs.Running(minion, running)
	}
	if proves && !p.prove(minion, jid) {
		p.relayToAll(relayed{Minion: minion, Proof: jid})
	}
	return true
}

// runningJobs returns the job ids in a probe's return.
func runningJobs(load *value.Dict) (jids []string) {
	entries, _ := value.Items(load.Get("return")) // an error, such as that of a blackout, lists none
	for _, entry := range entries {
		if job, ok := entry.(*value.Dict); ok {
			jids = append(jids, job.Str("jid"))
		}
	}
	return jids
}

// prove gives a minion the connection on which a probe was sent. It reports whether this member had sent that minion the probe.
func (p *Publisher) prove(minion wire.Minion, jid string) bool {
	now := p.store.Now()
	p.mu.Lock()
	pr, sent := p.probes[jid]
	sent = sent && pr.minion == minion
	appeared := sent && pr.sub.key == nil
	if appeared {
		p.adopt(pr, now)
	} else if sent {
		pr.sub.signed = pr.sub.signed && pr.signed
	}
	p.mu.Unlock()
	if appeared {
		p.jobs.Appeared(minion)
	}
	return sent
}

// adopt makes a probe's connection the one that gets its minion's jobs. The caller holds the lock.
func (p *Publisher) adopt(pr probe, now int64) {
	if earlier := p.proved[pr.minion]; len(earlier) >= maxProved {
		p.drop(earlier[0])
	}
	p.stopProbing(pr.sub)
	pr.sub.minion, pr.sub.key, pr.sub.since, pr.sub.signed = pr.minion, pr.key, now, pr.signed
	p.proved[pr.minion] = append(p.proved[pr.minion], pr.sub)
	p.history.note(pr.minion)
	p.addresses.note(pr.minion.ID, pr.sub.origin.address, time.Now())
	// The attempt without signatures may have been for another minion.
	wasUnsigned := func(jid string) bool { return p.probes[jid].minion == pr.minion && !p.probes[jid].signed }
	if !p.options.Sign && !slices.ContainsFunc(pr.sub.probes, wasUnsigned) {
		pr.signed = false
		p.enqueueProbe(pr)
	}
}
