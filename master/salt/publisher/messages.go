package publisher

import (
	"crypto"
	"crypto/rsa"
	_ "crypto/sha1" //nolint:gosec // Salt's choice
	"errors"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
)

const (
	// A minion is dropped if it takes no message for writeTime, or falls maxQueued behind.
	writeTime = time.Minute
	maxQueued = 100_000
	// askInterval is the time within which one probe serves all the jobs of a minion.
	askInterval         = 2 * time.Second
	signaturesPerSecond = 200
)

var hashes = map[string]crypto.Hash{"PKCS1v15-SHA1": crypto.SHA1, "PKCS1v15-SHA224": crypto.SHA224}

// jobOptions are the options of a job that a minion reads beside its arguments.
var jobOptions = []string{"ret", "ret_config", "ret_kwargs", "metadata", "module_executors", "executor_opts", "id"}

// message is a job that waits to be written.
type message struct {
	job wire.Job
	// to is the id of the minion whose key it is under.
	to     string
	key    *crypt.Key
	signed bool
	// unproved is set if the connection may be a stranger's.
	unproved bool
}

// enqueue has jobs written on a proved connection. The caller holds the lock.
func (p *Publisher) enqueue(sub *subscriber, jobs []wire.Job) {
	for _, job := range jobs {
		switch {
		case job.Call.Fun != "":
			sub.asked = time.Time{}
		case time.Since(sub.asked) < askInterval:
			continue
		default:
			job, sub.asked = probeJob(askPrefix), time.Now()
		}
		p.send(sub, message{job: job, to: sub.minion.ID, key: sub.key, signed: sub.signed})
	}
}

// send has a message written. The caller holds the lock.
func (p *Publisher) send(sub *subscriber, m message) {
	if len(sub.queue) >= maxQueued {
		p.drop(sub)
	}
	if sub.closed {
		return
	}
	sub.queue = append(sub.queue, m)
	if !sub.writing {
		sub.writing = true
		p.tasks.Go("publish", func() { p.flush(sub) })
	}
}

// flush writes until a connection's queue is empty, so that an idle connection needs no goroutine for writing.
func (p *Publisher) flush(sub *subscriber) {
	for {
		p.mu.Lock()
		queue := sub.queue
		sub.queue, sub.writing = nil, len(queue) > 0
		p.mu.Unlock()
		if len(queue) == 0 {
			return
		}
		for _, m := range queue {
			if err := p.write(sub, m); err != nil {
				p.log.Debug("cannot send a job", "id", m.to, "address", sub.origin.address, "cause", err)
				p.close(sub)
				return
			}
		}
	}
}

func (p *Publisher) write(sub *subscriber, m message) error {
	if m.signed && m.unproved && !p.signatures.Allow() {
		return nil // a later probe takes its place
	}
	// A minion ignores a serial that is not above its last. The log's time rises across restarts and members; where a member's
	// idea of it lags, the connection is not proved before that has caught up.
	sub.serial = max(sub.serial+1, p.store.Now())
	load, err := pack.Encode(loadOf(m.job, m.to, sub.serial))
	if err != nil {
		p.log.Error("cannot send a job", "id", m.to, "jid", m.job.JID, "cause", err)
		p.jobs.Unsendable(sub.minion, m.job.JID, err)
		return nil
	}
	payload, err := p.envelope(m.key.Seal("", load), m.signed)
	if err != nil {
		return err
	}
	if err := sub.socket.SetWriteDeadline(time.Now().Add(writeTime)); err != nil {
		return err
	}
	if len(sub.topic) == 0 {
		return sub.conn.WriteMessage(payload)
	}
	return sub.conn.WriteMessage(sub.topic, payload)
}

// loadOf returns a job as a minion reads it. The master has chosen the targets, so the minion is given one that it cannot miss.
func loadOf(job wire.Job, id string, serial int64) *value.Dict {
	load := value.NewDict("fun", job.Call.Fun, "arg", record.Arguments(job.Call, true), "jid", job.JID, "ret", "", "serial", serial)
	if target, _ := job.Target.V.(string); job.TargetType == "glob" && target == id && !strings.Contains(id, "[") {
		load.Update(value.NewDict("tgt", id, "tgt_type", "glob"))
	} else {
		load.Update(value.NewDict("tgt", value.NewList(id), "tgt_type", "list"))
	}
	if job.User != "" {
		load.Set("user", job.User)
	}
	for _, name := range jobOptions {
		if option := job.Options.Get(name); option != nil {
			load.Set(name, option)
		}
	}
	return load
}

func (p *Publisher) envelope(sealed []byte, signed bool) ([]byte, error) {
	envelope := value.NewDict("enc", "aes")
	envelope.Set("load", string(sealed))
	if signed {
		key, err := p.signingKey()
		if err != nil {
			return nil, err
		}
		hash := hashes[p.options.Algorithm]
		digest := hash.New()
		digest.Write(sealed)
		signature, err := rsa.SignPKCS1v15(nil, key, hash, digest.Sum(nil))
		if err != nil {
			return nil, err
		}
		envelope.Set("sig", string(signature))
		envelope.Set("sig_algo", p.options.Algorithm)
	}
	return pack.Encode(envelope)
}

func (p *Publisher) readSigningKey() (*rsa.PrivateKey, error) {
	var identity *record.SaltIdentity
	if err := p.store.View(func(state *store.State) { identity = state.SaltIdentity() }); err != nil {
		return nil, err
	}
	if identity == nil {
		return nil, errors.New("the master has no key for Salt's minions")
	}
	return crypt.ParsePrivate(identity.PrivateKey)
}
