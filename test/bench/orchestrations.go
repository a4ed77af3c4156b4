//go:build linux

package main

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var orchestrationFiles = map[string]string{
	"master/master.d/reactor.conf": "reactor:\n  - order/new: [$DIR/salt/begin.sls]\n",
	"salt/begin.sls":               "begin: {runner.state.orch: [{args: [{mods: order}, {pillar: {number: {{ data.number }} }}]}]}\n",
	// The runs wait for a tag of their own, for an id of their own, for an approval, and for a lock.
	"salt/order.sls": `wait:
{% if pillar.number % 4 == 0 %}
  salt.wait_for_event: [{name: 'order/{{ pillar.number }}/*'}, {id_list: [shop]}, {timeout: 1d}]
{% elif pillar.number % 4 == 1 %}
  salt.wait_for_event: [{name: 'order/*/paid'}, {event_id: number}, {id_list: [{{ pillar.number }}]}, {timeout: 1d}]
{% else %}
  natron.approval: [{timeout: 1d}{% if pillar.number % 4 == 2 %}, {lock: till}{% endif %}]
{% endif %}
`,
	"salt/results.sls": `{% for step in range(pillar.count) %}
read {{ step }}: {salt.function: [{name: cmd.run}, {tgt: web0}, {arg: ['head -c 1500000 /dev/urandom | base64 -w0']}]}
{% endfor %}
`,
	"salt/items.sls": `each:
  salt.function: [{name: test.echo}, {tgt: web0}, {arg: ['__slot__:expr:item']}, {for_each: pillar.list}, {concurrency: 10000}, {timeout: 300}]
`,
	"salt/nested.sls": `each:
  salt.runner: [{name: state.orch}, {mods: inner}, {pillar: {item: '__slot__:expr:item'}}, {for_each: pillar.list}, {concurrency: 100}]
`,
	"salt/inner.sls": "echo: {salt.function: [{name: test.echo}, {tgt: web0}, {arg: ['{{ pillar.item }}']}, {when: \"pillar.item != ''\"}]}\n",
}

// compareWaits gives what a master costs with each of some numbers of waiting runs.
func compareWaits(ctx context.Context, out io.Writer, natron product, period time.Duration, counts ...int) error {
	rows := table{{"Waiting runs", "Starting them, ms", "Other events a second", "Idle processor, ms a second", "Start after a stop, ms", "Memory then, MiB"}}
	for _, count := range counts {
		err := withSite(ctx, natron, orchestrationFiles, func(s *site) error {
			row, err := measureWaits(s, count, period)
			rows = append(rows, row)
			return err
		})
		if err != nil {
			return err
		}
	}
	return rows.print(out)
}

func measureWaits(s *site, count int, period time.Duration) ([]string, error) {
	master, c, err := s.startMaster()
	if err != nil {
		return nil, err
	}
	starting, err := timed(func() error { return startWaitingRuns(s.ctx, c, count) })
	if err != nil {
		return nil, err
	}
	c.Close()
	master.stop(syscall.SIGTERM)
	restart, err := timed(func() (err error) {
		if master, c, err = s.startMaster(); err != nil {
			return err
		}
		return c.Sender().Send(s.ctx, sample())
	})
	if err != nil {
		return nil, err
	}
	time.Sleep(2 * period) // for the checkpoint, and for the start's garbage to be given back
	before := master.processorTime()
	time.Sleep(period)
	idle := master.processorTime() - before
	memory, err := master.proportional()
	if err != nil {
		return nil, err
	}
	other := wire.Event{Tag: "order/none/paid", Data: value.Box{V: value.NewDict("id", "shop", "number", -1)}}
	events, sender := slices.Repeat([]wire.Event{other}, 1000), c.Sender()
	batches, err := perSecond(period/2, func() error { return sender.Send(s.ctx, events...) })
	return []string{
		fmt.Sprint(count), figure(milliseconds(starting)), figure(batches * float64(len(events))), figure(milliseconds(idle) / period.Seconds()),
		figure(milliseconds(restart)), figure(memory),
	}, err
}

// startWaitingRuns has a rule begin runs, and returns once all wait.
func startWaitingRuns(ctx context.Context, c *client.Client, count int) error {
	page, err := bus.Call(ctx, c.Client, wire.Follow, wire.Cursor{Latest: true})
	for sent, waiting, sender := 0, 0, c.Sender(); err == nil && waiting < count; {
		var events []wire.Event
		for ; sent < min(count, waiting+1000); sent++ {
			events = append(events, wire.Event{Tag: "order/new", Data: value.Box{V: value.NewDict("number", sent)}})
		}
		if events != nil {
			err = sender.Send(ctx, events...)
		}
		if err == nil {
			page, err = bus.Call(ctx, c.Client, wire.Follow, wire.Cursor{After: page.After, Tag: "natron/orch/*/step/wait/waiting"})
			waiting += len(page.Events)
		}
	}
	return err
}

// runSize is one size of an orchestration that grows with its pillar.
type runSize struct {
	title, sls string
	count      int
}

func largeRuns(results, items int) []runSize {
	return []runSize{{"results of 2 MB", "results", results}, {"items at once", "items", items}, {"nested runs", "nested", items}}
}

// compareRunSizes runs each orchestration on a new master with one minion.
func compareRunSizes(ctx context.Context, out io.Writer, natron product, sizes []runSize) error {
	rows := table{{"One run with", "Time, ms", "Master's peak memory, MiB", "Master's disk, MiB"}}
	for _, size := range sizes {
		err := withSite(ctx, natron, orchestrationFiles, func(s *site) error {
			row, err := measureRun(s, size)
			rows = append(rows, row)
			return err
		})
		if err != nil {
			return err
		}
	}
	return rows.print(out)
}

func measureRun(s *site, size runSize) ([]string, error) {
	master, c, err := s.startMaster()
	if err == nil {
		err = s.configureMinion("web0")
	}
	if err == nil {
		_, err = s.startDaemon("web0", "salt-minion")
	}
	if err == nil {
		err = retry(s.ctx, 50*time.Millisecond, func() error { return s.expect("true", 1, "salt", "web0", "test.ping") })
	}
	if err != nil {
		return nil, err
	}
	list := value.NewList()
	for i := range size.count {
		list.Items = append(list.Items, fmt.Sprint("tenant", i))
	}
	call := wire.CallOf("state.orch", fn.Call(size.sls).With("pillar", value.NewDict("count", size.count, "list", list)))
	took, err := timed(func() error {
		returns, err := c.Run(s.ctx, wire.Spec{Kind: wire.Runner, Call: call})
		if err == nil && returns[0].Code != 0 {
			err = fmt.Errorf("%s failed: %.2000s", size.sls, value.Repr(returns[0].Value.V))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	peak, err := master.memory("status", "VmHWM")
	if err != nil {
		return nil, err
	}
	master.stop(syscall.SIGTERM) // that writes the checkpoint
	disk, err := diskUse(filepath.Join(s.dir, "master", "var", "lib"))
	return []string{fmt.Sprint(size.count, " ", size.title), figure(milliseconds(took)), figure(peak), figure(disk)}, err
}

// diskUse returns the MiB that the files below a folder take up.
func diskUse(dir string) (mebibytes float64, err error) {
	const blockSize = 512
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			mebibytes += float64(info.Sys().(*syscall.Stat_t).Blocks) * blockSize / (1 << 20)
		}
		return err
	})
	return mebibytes, err
}
