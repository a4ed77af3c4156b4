package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud/driver"
	"github.com/natronhq/natron/runners/cloud/saltdriver"
)

// maxCreates is how often one piece of work asks for a machine that then fails to appear.
const maxCreates = 3

// worker takes one machine from the phase of its record to its goal. Machine is the worker's own copy.
type worker struct {
	*Service
	record.Machine
	// ctx ends when other work on the machine takes over, or the master stops.
	ctx    context.Context
	spec   *Spec
	driver driver.Driver
}

// commit runs f in the writer's loop, unless the worker has been replaced.
func (w *worker) commit(f func(*store.Tx) error) error {
	return w.Store.Do(func(tx *store.Tx) error {
		if err := w.ctx.Err(); err != nil {
			return err
		}
		return f(tx)
	})
}

// record appends the worker's copy. The callers are not the worker's to change.
func (w *worker) record(tx *store.Tx) {
	w.Callers = tx.Machine(w.Name).Callers
	tx.Append(w.Cause, new(w.Machine))
}

// save commits the worker's copy, with an event unless that is "".
func (w *worker) save(event, text string) error {
	return w.commit(func(tx *store.Tx) error {
		w.record(tx)
		if event != "" {
			announce(tx, &w.Machine, event, text)
		}
		return nil
	})
}

// announce appends one of Salt's events. It names the machine, and has none of its options.
func announce(tx *store.Tx, m *record.Machine, event, text string) {
	_, driverName, _ := strings.Cut(m.Provider, ":")
	data := value.NewDict("event", text, "name", m.Name, "profile", nil, "provider", m.Provider, "driver", driverName)
	if m.Profile != "" {
		data.Set("profile", m.Profile)
	}
	if m.Address != "" {
		data.Set("ip_address", m.Address)
	}
	prefix := "salt/cloud/"
	if m.Error != "" {
		prefix = "natron/cloud/"
		data.Update(value.NewDict("phase", string(m.Phase), "error", m.Error))
	}
	tx.Append(m.Cause, &record.Event{Name: prefix + m.Name + "/" + event, Fields: data})
}

func (w *worker) run() {
	destroying := w.Phase == record.MachineDestroying
	provider, err := w.prepare()
	if err == nil && destroying {
		err = panics.Catch(w.destroy)
	} else if err == nil {
		err = panics.Catch(w.create)
	}
	// If this fails, other work has taken over, or the next leader goes on from the last record.
	_ = w.commit(func(tx *store.Tx) error {
		w.Ended = tx.Now
		switch {
		case err != nil:
			w.Error = value.Scrub(err.Error(), value.Tuple{w.Options.Clone(), w.Login.Clone(), provider.Clone()})
			announce(tx, &w.Machine, "failed", "failed")
			tx.After(func() {
				w.Log.Warn("work on a cloud machine failed", "name", w.Name, "phase", w.Phase, "cause", w.Error)
			})
		case destroying:
			deleteKey(tx, tx.UserOfJob(w.JID), w.Cause, w.Minion, w.Public)
			w.Phase, w.Options, w.Script, w.Seed, w.Public = record.MachineDestroyed, nil, value.Box{}, nil, ""
			w.Login, w.LoginReplaces = nil, nil
			announce(tx, &w.Machine, "destroyed", "destroyed instance")
		default:
			announce(tx, &w.Machine, "created", "created instance")
		}
		w.record(tx)
		return nil
	})
}

// prepare opens the driver with the credentials that are configured now, and returns those.
func (w *worker) prepare() (_ *value.Dict, err error) {
	defer panics.Recover(&err)
	cfg, err := LoadOnMaster(w.ctx, w.Config.Dir, w.Host)
	if err != nil {
		return nil, err
	}
	provider, err := cfg.resolvedProvider(w.Provider)
	if err != nil {
		return nil, err
	}
	if w.driver, err = w.open(provider.at(w.Options)); err == nil {
		w.spec, err = specOf(w.Name, w.Profile, w.loginOptions(), w.Fingerprint)
	}
	return provider.Options, err
}

func (w *worker) create() error {
	if w.Phase == record.MachineRequested {
		if err := w.acquireNode(); err != nil {
			return err
		}
	}
	if w.Phase == record.MachineAddressed && w.spec.Deploy {
		if err := w.deploy(); err != nil {
			return err
		}
	}
	if w.Phase != record.MachineAnswering {
		if err := w.runInlineScript(); err != nil {
			return err
		}
	}
	if w.Phase == record.MachineDeployed {
		if err := w.confirm(); err != nil {
			return err
		}
		w.Phase = record.MachineAnswering
	}
	if w.Phase == record.MachineAnswering {
		if err := w.runFirstJobs(); err != nil {
			return err
		}
	}
	return w.destroyOthers()
}

// split parts the machines that are a record's from the others with its name.
func split(nodes []driver.Node, m *record.Machine) (own, others []driver.Node) {
	for _, node := range nodes {
		if m != nil && (node.ID == m.NodeID || m.Label != "" && slices.Contains(node.Labels, m.Label) || requestedByName(node, m)) {
			own = append(own, node)
		} else {
			others = append(others, node)
		}
	}
	return own, others
}

// findNode asks the provider for the machine. After a request whose effect is unknown it goes on asking, until the machine
// is there or has had its time to appear.
func (w *worker) findNode() (own, others []driver.Node, err error) {
	for {
		settled := w.NodeID != "" || w.mayRepeatRequest() || w.Store.Now()-w.Sent >= w.spec.SettleTime.Microseconds()
		nodes, err := w.driver.Find(w.ctx, w.Name, w.Label)
		own, others = split(nodes, &w.Machine)
		if err != nil || own != nil || settled {
			return own, others, err
		}
		if err := clock.Sleep(w.ctx, w.spec.AddressInterval); err != nil {
			return nil, nil, err
		}
	}
}

// mayRepeatRequest reports whether the provider would recognise the last request if it came again. That of an earlier
// piece of work may have had other options, and EC2 knows a client token only within the zone that was asked for.
func (w *worker) mayRepeatRequest() bool {
	_, idempotent := w.driver.(driver.Idempotent)
	return idempotent && w.Phase == record.MachineRequested && wire.JID(time.UnixMicro(w.Sent)) >= w.JID
}

// acquireNode finds or requests the machine, and waits for its address.
func (w *worker) acquireNode() error {
	if d, ok := w.driver.(*saltdriver.Driver); ok {
		return w.acquireThroughSalt(d)
	}
	node := driver.Node{}
	for creates := 1; w.NodeID == ""; creates++ {
		own, others, err := w.findNode()
		switch {
		case err != nil:
			return err
		case own != nil:
			node = own[0]
		case others != nil:
			return fmt.Errorf("%s now has a machine of this name (%s) that lacks the tag %s, so no second one was created", w.Provider, others[0].ID, w.Label)
		default:
			node, err = w.request()
		}
		if _, unsure := errors.AsType[*driver.Unsure](err); err != nil && (!unsure || creates == maxCreates) {
			return err
		}
		w.NodeID = node.ID
		if node.ID != "" {
			w.Node = node.Summary()
		}
		if err := w.save("", ""); err != nil {
			return err
		}
	}
	for deadline := time.Now().Add(w.spec.AddressTimeout); !node.Ready; {
		own, _, err := w.findNode()
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(own, func(n driver.Node) bool { return n.ID == w.NodeID }); i >= 0 && own[i].Ready {
			node = own[i]
		} else if err := w.lost(own); err != nil {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("the machine %s is not running with an address after %s", w.NodeID, w.spec.AddressTimeout)
		} else if err := clock.Sleep(w.ctx, w.spec.AddressInterval); err != nil {
			return err
		}
	}
	if finisher, ok := w.driver.(driver.Finisher); ok {
		var err error
		if node, err = finisher.Finish(w.ctx, driver.Request{Name: w.Name, Label: w.Label, Options: w.Options}, node); err != nil {
			return err
		}
	}
	return w.address(node)
}

// request asks for the machine, having recorded that it does.
func (w *worker) request() (driver.Node, error) {
	sends, sent := w.Sends, w.Sent
	node, err := w.driver.Create(w.ctx, driver.Request{Name: w.Name, Label: w.Label, Options: w.Options}, func() error {
		event := "requesting"
		if w.Sends > sends { // the provider has turned the last request away
			event = ""
		}
		w.Sends, w.Sent = sends+1, w.Store.Now()
		return w.save(event, "requesting instance")
	})
	if _, unsure := errors.AsType[*driver.Unsure](err); unsure {
		w.Sent = w.Store.Now()
	} else if err != nil {
		w.Sends, w.Sent = sends, sent
	}
	return node, err
}

func (w *worker) address(node driver.Node) error {
	addresses := node.PublicIPs
	if w.adopted() || strings.HasPrefix(w.spec.Interface, "private") {
		addresses = node.PrivateIPs
	}
	if w.adopted() {
		addresses = append(addresses, node.PublicIPs...)
	}
	w.Node = merge(node.Details, node.Summary())
	w.Address = cmp.Or(w.spec.Host, cmp.Or(addresses...))
	if w.Address == "" && w.spec.signsIn() {
		return fmt.Errorf("the machine has no %s address", w.spec.Interface)
	}
	w.Phase = record.MachineAddressed
	if !w.spec.signsIn() {
		return w.save("", "")
	}
	return w.save("waiting_for_ssh", "waiting for ssh")
}

// destroyOthers removes a machine that a request brought forth after it had been given up. One with
// another name is somebody's copy, tags and all. So is any, if the only request has been answered.
func (w *worker) destroyOthers() error {
	if w.NodeID != "" && w.Sends <= 1 {
		return nil
	}
	own, _, err := w.findNode()
	for _, node := range own {
		if node.ID != w.NodeID && node.Name == w.Name && err == nil {
			err = w.driver.Destroy(w.ctx, node.ID)
		}
	}
	return err
}

func (w *worker) destroy() error {
	if w.adopted() && w.spec.minion != nil && w.Seed != nil && w.Address != "" && w.spec.RemoveConfig {
		if err := w.unconfigure(); err != nil {
			w.Notes = []string{value.Scrub("The minion may still be configured on the machine: "+err.Error(), w.Options)}
		}
	}
	err := w.destroyOthers()
	if err == nil && w.NodeID != "" {
		err = w.driver.Destroy(w.ctx, w.NodeID)
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(w.hostKeyFile())
}

// lost returns why a machine that its provider does not list will never be ready, if the driver can tell.
func (w *worker) lost(listed []driver.Node) error {
	if reporter, ok := w.driver.(driver.LossReporter); ok && listed == nil {
		return reporter.Lost(w.ctx, w.NodeID)
	}
	return nil
}
