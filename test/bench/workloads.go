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
	"slices"
	"strconv"
	"time"
)

// workload is work that Natron and its peers do, on a master with two minions.
type workload struct {
	name, title string
	// isRate is set if more is better.
	isRate bool
	// usesAPI gives it a master of its own, with the HTTP API. Salt is then left out, since that is a further daemon there.
	usesAPI   bool
	measure   func(*pair) (float64, error)
	onRestate func(*restateLoad) (float64, error)
}

var workloads = []workload{
	{name: "master", title: "Idle master, MiB", measure: func(p *pair) (float64, error) { return p.master.proportional() }},
	{name: "minion", title: "Idle minion, MiB", measure: func(p *pair) (float64, error) { return p.minion.proportional() }},
	{name: "ping", title: "salt '*' test.ping, ms", measure: func(p *pair) (float64, error) { return median(7, p.ping) }},
	{name: "latency", title: "Event to job return, ms", measure: func(p *pair) (float64, error) {
		return median(31, func() error { return p.react("job", 1) })
	}},
	{name: "jobs", title: "Job reactions a second", isRate: true, measure: reactions("job", 100)},
	{name: "runners", title: "Runner reactions a second", isRate: true, measure: reactions("runner", 100)},
	{name: "lookups", title: "Reactions with lookups a second", isRate: true, measure: reactions("lookup", 25)},
	{name: "runs", title: "3-step runs a second", isRate: true, measure: reactions("run", 25), onRestate: (*restateLoad).bestRate},
	{name: "steps", title: "50 steps on one minion, ms", usesAPI: true, measure: (*pair).steps, onRestate: (*restateLoad).steps},
	{name: "chain", title: "50 steps in a chain, ms", measure: orchestration(`pillar={"parallel": false, "target": "web*"}`)},
	{name: "wide", title: "50 parallel steps, ms", measure: orchestration(`pillar={"parallel": true, "target": "web*"}`)},
	{name: "files", title: "500 templated files, ms", measure: states(500, "salt", "web0", "state.apply", "pages")},
	{name: "recurse", title: "file.recurse of 500 files, ms", measure: (*pair).recurse},
}

// answerMark stands before the number of the event that a line of the event stream answers.
const answerMark = "answer-to-"

var pairFiles = map[string]string{
	"master/master.d/reactor.conf": `reactor:
  - load/job/*: [$DIR/salt/echo.sls]
  - load/runner/*: [$DIR/salt/send.sls]
  - load/lookup/*: [salt://lookup.sls]
  - load/run/*: [$DIR/salt/start.sls]
`,
	"pillar/top.sls": "base: {'master*': [people]}\n",
	"pillar/people.sls": `people:
{% for person in range(200) %}
  person{{ person }}: {uid: {{ 2000 + person }}, shell: /bin/sh}
{% endfor %}
`,
	"salt/map.jinja": `{% load_yaml as services %}
{% for service in range(200) %}
service{{ service }}: {port: {{ 8000 + service }}, owner: team{{ service % 7 }}}
{% endfor %}
{% endload %}
`,
	"salt/lookup.sls": `{% from 'map.jinja' import services %}
{% if services['service' ~ data.number % 200].port >= salt['config.get']('lowest_port', 8000) %}
echo:
  local.test.echo:
    - tgt: id:{{ data.minion }}
    - tgt_type: grain
    - args:
      - text: ` + answerMark + `{{ data.number }}
{% endif %}
`,
	"salt/start.sls": `start:
  runner.state.orchestrate:
    - args:
      - mods: three
      - pillar: {number: {{ data.number }}, minion: {{ data.minion }}}
`,
	// It cannot be rendered without the master's pillar.
	"salt/three.sls": `{% for text in [pillar.people.person7.shell, 'second', '` + answerMark + `' ~ pillar.number] %}
echo {{ loop.index }}:
  salt.function:
    - name: test.echo
    - tgt: {{ pillar.minion }}
    - arg: [{{ text }}]
{% endfor %}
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
    - tgt: {{ pillar.target }}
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

// figures holds a product's results by the workload's name.
type figures map[string]float64

// compareProducts measures Natron, which is the first product, then the others, and Restate unless its server is "".
func compareProducts(ctx context.Context, out io.Writer, products []product, peer restate, chosen []workload) error {
	heading, columns := []string{"Workload"}, []figures{}
	for _, product := range products {
		measured := figures{}
		if err := measureProduct(ctx, product, chosen, false, measured); err != nil {
			return err
		}
		if product.binary != "" {
			if err := measureProduct(ctx, product, chosen, true, measured); err != nil {
				return err
			}
		}
		if heading, columns = append(heading, product.name), append(columns, measured); len(columns) > 1 {
			heading = append(heading, "Ratio")
		}
	}
	if peer.server != "" {
		measured, err := peer.measure(ctx, chosen)
		if err != nil {
			return err
		}
		heading, columns = append(heading, "Restate", "Ratio"), append(columns, measured)
	}
	rows := table{heading}
	for _, w := range chosen {
		rows = append(rows, w.row(columns[0], columns[1:]))
	}
	return rows.print(out)
}

// measureProduct runs on one site those of the workloads that use the API, or those that do not.
func measureProduct(ctx context.Context, product product, chosen []workload, withAPI bool, measured figures) error {
	chosen = slices.DeleteFunc(slices.Clone(chosen), func(w workload) bool { return w.usesAPI != withAPI })
	if len(chosen) == 0 {
		return nil
	}
	return withSite(ctx, product, pairFiles, func(s *site) (err error) {
		p := &pair{site: s, answers: make(chan int, 4096)}
		if withAPI {
			if p.api, err = s.configureAPI(); err != nil {
				return err
			}
		}
		if err := p.begin(); err != nil {
			return err
		}
		for _, w := range chosen {
			if measured[w.name], err = w.measure(p); err != nil {
				return fmt.Errorf("%s: %w", w.name, err)
			}
		}
		return nil
	})
}

// row has Natron's figure, and for each peer its figure and how many times better Natron's is.
func (w workload) row(natron figures, peers []figures) []string {
	row := []string{w.title, figure(natron[w.name])}
	for _, peer := range peers {
		switch theirs, ok := peer[w.name]; {
		case !ok:
			row = append(row, "-", "-")
		case w.isRate:
			row = append(row, figure(theirs), figure(natron[w.name]/theirs)+"x")
		default:
			row = append(row, figure(theirs), figure(theirs/natron[w.name])+"x")
		}
	}
	return row
}

// pair is a running master with two minions, a process that sends it events and one that follows them.
type pair struct {
	*site
	master, minion *daemon
	events         io.Writer
	sent           int
	answers        chan int
	// api is the address of the HTTP API, if that is on.
	api string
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
	if err != nil || p.api != "" { // nothing follows the events of the peer with which that is compared
		return err
	}
	if err := p.connectStreams(); err != nil {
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

// shortestBurst outlasts a checkpoint's delay.
const shortestBurst = 3 * time.Second

// reactions measures those of a second in the first of ever larger bursts that is long enough.
func reactions(kind string, firstBurst int) func(*pair) (float64, error) {
	return func(p *pair) (float64, error) {
		for count := firstBurst; ; {
			took, err := timed(func() error { return p.react(kind, count) })
			if err != nil || took >= shortestBurst {
				return float64(count) / took.Seconds(), err
			}
			count = int(float64(count) * min(20, 1.3*shortestBurst.Seconds()/took.Seconds()))
		}
	}
}

func orchestration(pillar string) func(*pair) (float64, error) {
	return states(chainLength, "salt-run", "state.orch", "steps", pillar)
}

func (p *pair) recurse() (float64, error) {
	err := p.write("salt/folder.sls", "$DIR/copy: {file.recurse: [source: salt://folder]}\n")
	for i := 0; i < 500 && err == nil; i++ {
		err = p.write(fmt.Sprintf("salt/folder/%d/%d.txt", i%10, i), fmt.Sprintln("File", i))
	}
	if err != nil {
		return 0, err
	}
	return states(1, "salt", "web0", "state.apply", "folder")(p)
}

// states times a command in which so many states must succeed.
func states(count int, program string, args ...string) func(*pair) (float64, error) {
	return func(p *pair) (float64, error) {
		return median(3, func() error { return p.expect(`"result": true`, count, program, args...) })
	}
}
