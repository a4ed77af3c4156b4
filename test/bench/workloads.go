//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"time"
)

// workload is work that Natron and Salt both do, on a master with two minions.
type workload struct {
	name, title string
	// isRate is set if more is better.
	isRate  bool
	measure func(*pair) (float64, error)
}

var workloads = []workload{
	{"master", "Idle master, MiB", false, func(p *pair) (float64, error) { return p.master.proportional() }},
	{"minion", "Idle minion, MiB", false, func(p *pair) (float64, error) { return p.minion.proportional() }},
	{"ping", "salt '*' test.ping, ms", false, func(p *pair) (float64, error) { return median(7, p.ping) }},
	{"latency", "Event to job return, ms", false, func(p *pair) (float64, error) {
		return median(31, func() error { return p.react("job", 1) })
	}},
	{"jobs", "Job reactions a second", true, func(p *pair) (float64, error) { return p.rate("job") }},
	{"runners", "Runner reactions a second", true, func(p *pair) (float64, error) { return p.rate("runner") }},
	{"chain", "50 steps in a chain, ms", false, states(50, "salt-run", "state.orch", "steps", `pillar={"parallel": false}`)},
	{"wide", "50 parallel steps, ms", false, states(50, "salt-run", "state.orch", "steps", `pillar={"parallel": true}`)},
	{"files", "500 templated files, ms", false, states(500, "salt", "web0", "state.apply", "pages")},
}

// answerMark stands before the number of the event that a line of the event stream answers.
const answerMark = "answer-to-"

var pairFiles = map[string]string{
	"master/master.d/reactor.conf": `reactor:
  - load/job/*: [$DIR/salt/echo.sls]
  - load/runner/*: [$DIR/salt/send.sls]
`,
	"salt/echo.sls": `{% if data.wanted %}
echo:
  local.test.echo:
    - tgt: {{ data.minion }}
    - args:
      - text: ` + answerMark + `{{ data.number }}
{% endif %}
`,
	"salt/send.sls": `send:
  runner.event.send:
    - args:
      - tag: ` + answerMark + `{{ data.number }}
      - data: {number: {{ data.number }}}
`,
	"salt/steps.sls": `{% for step in range(50) %}
ping {{ step }}:
  salt.function:
    - name: test.ping
    - tgt: web*
{%- if pillar.parallel %}
    - parallel: True
{%- elif not loop.first %}
    - require:
      - salt: ping {{ step - 1 }}
{%- endif %}
{% endfor %}
`,
	"salt/pages.sls": `{% for page in range(500) %}
$DIR/www/{{ page }}.txt:
  file.managed:
    - source: salt://page.txt
    - template: jinja
    - context:
        page: {{ page }}
{% endfor %}
`,
	"salt/page.txt": "Page {{ page }} of {{ grains.id }}\n",
	"www/index.txt": "",
}

// fireEvents stands in for "natron event send -", which Salt has no command for.
const fireEvents = `
import json, sys
from salt.config import client_config
from salt.utils.event import MasterEvent
options = client_config(sys.argv[1])
events = MasterEvent(options["sock_dir"], options, listen=False)
for event in map(json.loads, sys.stdin):
    events.fire_event(event["data"], event["tag"])
`

func compareProducts(ctx context.Context, out io.Writer, products []product, chosen []workload) error {
	rows, figures := table{{"Workload"}}, make([][]float64, len(chosen))
	for _, product := range products {
		rows[0] = append(rows[0], product.name)
		err := withSite(ctx, product, pairFiles, func(s *site) error {
			p := &pair{site: s, answers: make(chan int, 4096)}
			if err := p.begin(); err != nil {
				return err
			}
			for i, w := range chosen {
				measured, err := w.measure(p)
				if figures[i] = append(figures[i], measured); err != nil {
					return fmt.Errorf("%s: %w", w.name, err)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(products) > 1 {
		rows[0] = append(rows[0], "Ratio")
	}
	for i, w := range chosen {
		row := []string{w.title, figure(figures[i][0])}
		if len(products) > 1 {
			ratio := figures[i][1] / figures[i][0]
			if w.isRate {
				ratio = 1 / ratio
			}
			row = append(row, figure(figures[i][1]), figure(ratio)+"x")
		}
		rows = append(rows, row)
	}
	return rows.print(out)
}

// pair is a running master with two minions, a process that sends it events and one that follows them.
type pair struct {
	*site
	master, minion *daemon
	events         io.Writer
	sent           int
	answers        chan int
}

func (p *pair) begin() (err error) {
	if p.master, err = p.startDaemon("master", "salt-master"); err != nil {
		return err
	}
	err = retry(p.ctx, 50*time.Millisecond, func() error {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", p.ports[0]))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	for i := 0; i < 2 && err == nil; i++ {
		id := fmt.Sprint("web", i)
		if err = p.configureMinion(id); err == nil {
			p.minion, err = p.startDaemon(id, "salt-minion")
		}
	}
	if err == nil {
		err = retry(p.ctx, 100*time.Millisecond, p.ping)
	}
	if err == nil {
		err = p.connectStreams()
	}
	if err != nil {
		return err
	}
	// The follower shows nothing from before its start, and does not say when that was.
	return retry(p.ctx, 0, func() error { return p.reactWithin(time.Second, "runner", 1) })
}

func (p *pair) ping() error { return p.expect("true", 2, "salt", "*", "test.ping") }

func (p *pair) connectStreams() (err error) {
	sender := p.command(context.Background(), "master", p.binary, "event", "send", "-")
	if p.binary == "" {
		sender = p.command(context.Background(), "master", p.python, "-c", fireEvents, p.dir+"/master/master")
	}
	if p.events, err = sender.StdinPipe(); err != nil {
		return err
	}
	if _, err := p.start(sender); err != nil {
		return err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer writer.Close()
	go p.readAnswers(reader)
	follower := p.command(context.Background(), "master", "salt-run", "state.event")
	follower.Stdout = writer
	_, err = p.start(follower)
	return err
}

// readAnswers finds the events that reactions sent and the returns of their jobs.
func (p *pair) readAnswers(stream io.ReadCloser) {
	defer stream.Close()
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, 1<<20), 64<<20)
	for lines.Scan() {
		rest, found := bytes.CutPrefix(lines.Bytes(), []byte(answerMark))
		if !found && bytes.HasPrefix(rest, []byte("salt/job/")) {
			_, rest, found = bytes.Cut(rest, []byte(`"return": "`+answerMark))
		}
		if found {
			number, _ := strconv.Atoi(string(rest[:max(0, bytes.IndexAny(rest, "\t\""))]))
			select {
			case p.answers <- number:
			case <-p.ctx.Done():
				return
			}
		}
	}
}

func (p *pair) react(kind string, count int) error { return p.reactWithin(maxWait, kind, count) }

// reactWithin sends events, and returns once each has its own answer.
func (p *pair) reactWithin(limit time.Duration, kind string, count int) error {
	first, answered := p.sent+1, make([]bool, count)
	p.sent += count
	go func() {
		lines := bufio.NewWriterSize(p.events, 64<<10)
		for n := first; n < first+count; n++ {
			fmt.Fprintf(lines, `{"tag": "load/%s/%d", "data": {"number": %[2]d, "minion": "web%d", "wanted": true}}`+"\n", kind, n, n%2)
		}
		_ = lines.Flush() // the site reports a sender that has ended
	}()
	for missing, late := count, time.After(limit); missing > 0; {
		select {
		case n := <-p.answers:
			if n >= first && !answered[n-first] {
				answered[n-first], missing = true, missing-1
			}
		case <-late:
			return fmt.Errorf("%d of %d events have no answer after %v", missing, count, limit)
		case <-p.ctx.Done():
			return p.ctx.Err()
		}
	}
	return nil
}

// rate returns the reactions a second in the first of ever larger bursts that outlasts a checkpoint's delay.
func (p *pair) rate(kind string) (float64, error) {
	const shortest = 3 * time.Second
	for count := 100; ; {
		took, err := timed(func() error { return p.react(kind, count) })
		if err != nil || took >= shortest {
			return float64(count) / took.Seconds(), err
		}
		count = int(float64(count) * min(20, 1.3*shortest.Seconds()/took.Seconds()))
	}
}

// states times a command in which so many states must succeed.
func states(count int, program string, args ...string) func(*pair) (float64, error) {
	return func(p *pair) (float64, error) {
		return median(3, func() error { return p.expect(`"result": true`, count, program, args...) })
	}
}
