//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// swarm is simulated minions. To the master each is a real one, with its own key, connection and requests. They have no
// disk, and answer every job with True.
type swarm struct {
	// master says where it is and how to trust it.
	master bus.ClientOptions
	grains *value.Dict
	fail   func(error)
	// joined gets one value for each minion and each process of the master, which restarts counts.
	joined   chan struct{}
	restarts atomic.Int32
}

// ownGrains are those that differ between machines of one kind.
var ownGrains = strings.Fields(`host nodename localhost fqdn fqdns fqdn_ip4 fqdn_ip6 ipv4 ipv6 ip_interfaces ip4_interfaces ip6_interfaces
	hwaddr_interfaces machine_id server_id serialnumber uuid pid kernelparams`)

// grainsLike returns the grains of another machine of the model's kind.
func grainsLike(model *value.Dict, id string) *value.Dict {
	grains := model.Clone()
	for _, name := range ownGrains {
		grains.Set(name, value.MapLeaves(cmp.Or(grains.Get(name), any("")), func(leaf any) any { return value.Str(leaf) + id }))
	}
	grains.Set("id", id)
	return grains
}

type simulated struct {
	id     string
	grains *value.Dict
	client *bus.Client
	next   wire.Number
	// lastJob keeps a job that is both pushed and asked for from running twice.
	lastJob string
}

// simulate is one minion, until the context ends. It has a loopback address of its own: with one for all, the kernel's
// search for a free port would cost more than the master's work.
func (w *swarm) simulate(ctx context.Context, number int) {
	id := fmt.Sprintf("host%05d.example.com", number)
	source := &net.TCPAddr{IP: net.IPv4(127, byte(1+number>>16), byte(number>>8), byte(number))}
	connected, pushed := make(chan struct{}, 1), make(chan wire.Backlog, 16)
	m := &simulated{id: id, grains: grainsLike(w.grains, id)}
	m.client = bus.Keep(bus.ClientOptions{
		Addresses: w.master.Addresses, Source: source, Trust: w.master.Trust, Minion: id, Key: bus.NewKey(),
		OnJobs: func(backlog wire.Backlog) { pushed <- backlog },
		OnState: func(err error) {
			if err == nil && len(connected) == 0 {
				connected <- struct{}{}
			}
		},
	})
	defer m.client.Close()
	var err error
	for counted, idle := int32(-1), time.Tick(time.Minute); err == nil; {
		select {
		case <-connected:
			restarts := w.restarts.Load()
			if err = m.announce(ctx, counted < 0); err == nil && counted < restarts {
				counted = restarts
				w.joined <- struct{}{}
			}
		case backlog := <-pushed:
			err = m.answer(ctx, backlog)
		case <-idle:
			err = m.catchUp(ctx)
		case <-ctx.Done():
			return
		}
	}
	w.fail(fmt.Errorf("%s: %w", id, err))
}

// announce makes the requests of a minion that has connected.
func (m *simulated) announce(ctx context.Context, isFirst bool) error {
	m.next = wire.Number{Epoch: rand.Uint64(), Counter: 1}
	if err := m.send(ctx, wire.Item{Grains: m.grains}); err != nil {
		return err
	}
	compiled, err := bus.Call(ctx, m.client, runtime.PillarMethod, runtime.PillarOrder{Grains: m.grains, Usual: true})
	if err == nil && compiled.Dict("host").Str("name") != m.id {
		err = fmt.Errorf("the pillar is not its own: %s", value.Show(compiled.Get(pillar.ErrorsKey)))
	}
	if data := (value.Box{V: "Minion " + m.id + " started"}); err == nil && isFirst {
		err = m.send(ctx, wire.Item{Event: &wire.Event{Tag: "salt/minion/" + m.id + "/start", Data: data}},
			wire.Item{Event: &wire.Event{Tag: "minion_start", Data: data}})
	}
	if err != nil {
		return err
	}
	return m.catchUp(ctx)
}

func (m *simulated) catchUp(ctx context.Context) error {
	backlog, err := bus.Call(ctx, m.client, wire.Sync, wire.Pulse{CatchUp: true})
	if err != nil {
		return err
	}
	return m.answer(ctx, backlog)
}

func (m *simulated) answer(ctx context.Context, backlog wire.Backlog) (err error) {
	for _, job := range backlog.Jobs {
		if err == nil && job.JID > m.lastJob {
			m.lastJob, err = job.JID, m.send(ctx, wire.Item{Return: wire.ReturnOf(job.JID, fn.Outcome{Result: true})})
		}
	}
	return err
}

func (m *simulated) send(ctx context.Context, items ...wire.Item) error {
	receipt, err := bus.Call(ctx, m.client, wire.Send, wire.Batch{First: m.next, Items: items})
	for _, why := range receipt.Refused {
		err = errors.Join(err, errors.New(why))
	}
	m.next.Counter += uint64(len(items))
	return err
}
