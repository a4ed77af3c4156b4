package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// A piece of work has an id such as "job-7", which begins with its kind. An event asks for it with the tag
// chaos/MINION/ID, and each job that follows has the label fx:ID or fx:ID/STEP among its arguments.
const (
	plainWork = "job"
	// hastyWork is a job with so short a ttl that it expires during a longer fault.
	hastyWork = "hasty"
	// runWork is an orchestration that a rule starts, and orderedWork one that a command starts without an event.
	runWork     = "run"
	orderedWork = "order"
)

var labelPattern = regexp.MustCompile(`fx:([\w/-]+)`)

// runStep is a step of testdata/run.sls.
type runStep struct {
	id string
	// jobs is the number of jobs that it sends to minions, one after the other.
	jobs int
	// follows are the earlier steps that are not parallel, as far as the last one, and requires are its requisites.
	follows, requires []string
}

var runSteps = []runStep{
	{id: "first", jobs: 1},
	{id: "left", jobs: 1, follows: []string{"first"}},
	{id: "right", jobs: 1, follows: []string{"first"}},
	{id: "joined", jobs: 1, follows: []string{"first"}, requires: []string{"left", "right"}},
	{id: "announce", follows: []string{"first"}},
	{id: "heard", follows: []string{"announce"}},
	{id: "flaky", jobs: 2, follows: []string{"heard"}},
	{id: "last", jobs: 1, follows: []string{"flaky"}, requires: []string{"joined"}},
}

// history is what was seen of a site. It may be taken while the site works, in the order of its fields.
type history struct {
	// asked holds each piece of work, and whether its request was acknowledged.
	asked   map[string]bool
	log     []wire.Logged
	effects []effect
	// deliveries are the jobs that have reached Salt's minions.
	deliveries []delivery
	outages    []outage
	// forks say where a master's own copy of the log differs from that.
	forks []string
}

// effect is a line that a job appended to its minion's file.
type effect struct{ minion, label, jid string }

// delivery is the arrival of a job at one of Salt's minions.
type delivery struct{ minion, jid string }

// outage is a stretch of the log in which a fault may have kept a minion from its jobs. A fault that touches the
// leadership gives each minion one. It is measured in seqs, since faults also move the clocks.
type outage struct {
	minion string
	// killed is set if the fault killed the minion's process.
	killed bool
	// from is the last seq before the fault, and to the one by which the minion had answered again, or 0 until then.
	from, to uint64
}

// findings are the checker's result.
type findings struct {
	// broken lists what no further waiting can mend, and open what is missing so far.
	broken, open []string
	// excused counts the jobs without an effect by their verdict, and runs the runs by their status.
	excused, runs map[string]int
}

// job is what the log says of one job.
type job struct {
	jid, label, fun, minion string
	// began and ended are seqs.
	began, ended uint64
	// verdict is that of the job's end, and answer the text of its return.
	verdict wire.Verdict
	answer  string
}

// step is what the log says of one step of a run.
type step struct {
	// began and ended are seqs. A step that is blocked ends, and never begins.
	began, ended uint64
	ends         int
	status       string
}

type checker struct {
	history
	findings
	tags    map[string]int
	events  map[string]int
	jobs    map[string]*job
	byLabel map[string][]*job
	// statuses holds how each run ended, and runEnds at which seq.
	statuses map[string]string
	runEnds  map[string]uint64
	steps    map[[2]string]*step
	done     map[effect]int
	// doers counts the jobs that have left each label.
	doers map[string]int
}

func check(h history) findings {
	c := &checker{
		history: h, findings: findings{excused: map[string]int{}, runs: map[string]int{}},
		tags: map[string]int{}, events: map[string]int{}, jobs: map[string]*job{}, byLabel: map[string][]*job{},
		statuses: map[string]string{}, runEnds: map[string]uint64{}, steps: map[[2]string]*step{},
		done: map[effect]int{}, doers: map[string]int{},
	}
	c.broken = append(c.broken, h.forks...)
	var last uint64
	for _, event := range h.log {
		if event.Seq <= last {
			c.breach("seq %d follows seq %d", event.Seq, last)
		}
		last = event.Seq
		c.read(event)
	}
	for _, e := range h.effects {
		c.checkEffect(e)
	}
	c.checkDeliveries()
	for _, id := range slices.Sorted(maps.Keys(h.asked)) {
		c.checkWork(id)
	}
	c.open = append(c.open, unended(h.log)...)
	return c.findings
}

func (c *checker) step(run, id string) *step {
	key := [2]string{run, id}
	if c.steps[key] == nil {
		c.steps[key] = &step{}
	}
	return c.steps[key]
}

func (c *checker) breach(format string, args ...any) {
	c.broken = append(c.broken, fmt.Sprintf(format, args...))
}

func (c *checker) await(format string, args ...any) {
	c.open = append(c.open, fmt.Sprintf(format, args...))
}

// exactly reports whether something happened exactly as often as it should.
func (c *checker) exactly(want, got int, what string) bool {
	if got > want {
		c.breach("%s: %d, want %d", what, got, want)
	} else if got < want {
		c.await("%s: %d, want %d", what, got, want)
	}
	return got == want
}

func (c *checker) read(event wire.Logged) {
	c.tags[event.Tag]++
	parts, at, jid := strings.Split(event.Tag, "/"), event.Seq, event.Data.Str("jid")
	is := func(prefix, fourth string) bool {
		return strings.HasPrefix(event.Tag, prefix) && len(parts) > 3 && parts[3] == fourth
	}
	j := c.jobs[jid]
	switch {
	case parts[0] == "chaos":
		c.events[parts[2]]++
	case is("salt/job/", "new"), is("salt/run/", "new"):
		c.readJob(event)
	case is("natron/reaction/", "failed") && !strings.HasPrefix(event.Data.Str("rule"), hostilePrefix):
		c.breach("a reaction failed: %s", event.Data.Str("cause"))
	case j == nil:
	case is("salt/job/", "ret"):
		j.answer = value.Repr(event.Data.Get("return"))
	case is("natron/job/", "end"):
		j.ended, j.verdict = at, wire.Returned
		if missing := event.Data.Dict("missing").Str(j.minion); missing != "" {
			j.verdict = wire.Verdict(missing)
		}
	case is("natron/orch/", "end"):
		c.statuses[jid], c.runEnds[jid] = event.Data.Str("status"), at
	case is("natron/orch/", "step"):
		if s, status := c.step(jid, parts[4]), parts[5]; status == "running" || status == "waiting" {
			s.began = cmp.Or(s.began, at)
		} else {
			s.ended, s.status = cmp.Or(s.ended, at), status
			s.ends++
		}
	}
}

func (c *checker) readJob(event wire.Logged) {
	data := event.Data
	label := labelPattern.FindStringSubmatch(value.Repr(data.Get("arg")) + value.Repr(data.Get("fun_args")))
	if label == nil {
		return
	}
	j := &job{jid: data.Str("jid"), label: label[1], fun: data.Str("fun"), minion: data.Str("tgt"), began: event.Seq}
	if c.jobs[j.jid] != nil {
		c.breach("the job id %s was given twice", j.jid)
	}
	c.jobs[j.jid], c.byLabel[j.label] = j, append(c.byLabel[j.label], j)
}

// effects returns the lines that a job leaves. A state run has two states.
func (j *job) effects() []effect {
	if j.fun == "state.sls" {
		return []effect{{j.minion, j.label + "/one", j.jid}, {j.minion, j.label + "/two", j.jid}}
	}
	return []effect{{j.minion, j.label, j.jid}}
}

func (c *checker) checkEffect(e effect) {
	if c.done[e]++; c.done[e] > 1 {
		c.breach("job %s (%s) started twice on %s", e.jid, e.label, e.minion)
		return
	}
	c.doers[e.label]++
	attempts := 1
	for _, plan := range runSteps {
		if strings.HasSuffix(e.label, "/"+plan.id) {
			attempts = plan.jobs
		}
	}
	switch j := c.jobs[e.jid]; {
	case c.doers[e.label] > attempts:
		c.breach("%s was done twice on %s, the second time by job %s", e.label, e.minion, e.jid)
	case j == nil:
		c.await("job %s (%s) ran on %s, and is not in the log", e.jid, e.label, e.minion)
	case !slices.Contains(j.effects(), e):
		c.breach("job %s is %s on %s in the log, and did %s on %s", e.jid, j.label, j.minion, e.label, e.minion)
	case e == j.effects()[0] && len(j.effects()) > 1 && c.done[j.effects()[1]] > 0:
		c.breach("job %s (%s) applied its second state before its first", e.jid, j.label)
	}
}

// checkDeliveries holds the master to what Natron's minions see to themselves. Salt's run what they are sent, however late, and
// forget at a restart what they have run.
func (c *checker) checkDeliveries() {
	seen := map[delivery]bool{}
	for _, d := range c.deliveries {
		switch j := c.jobs[d.jid]; {
		case seen[d]:
			c.breach("job %s was sent twice to %s", d.jid, d.minion)
		case j == nil:
		case j.minion != d.minion:
			c.breach("job %s is for %s, and was sent to %s", d.jid, j.minion, d.minion)
		case j.verdict == wire.Expired:
			c.breach("job %s expired, and yet was sent to %s", d.jid, d.minion)
		}
		seen[d] = true
	}
}

func (c *checker) checkWork(id string) {
	kind, _, _ := strings.Cut(id, "-")
	if !c.asked[id] && c.events[id] == 0 && c.byLabel[id] == nil {
		return // what was never acknowledged may have been lost, but only as a whole
	}
	if kind != orderedWork && !c.exactly(1, c.events[id], "events of "+id) || !c.exactly(1, len(c.byLabel[id]), "jobs of "+id) {
		return
	}
	if j := c.byLabel[id][0]; kind == runWork || kind == orderedWork {
		c.checkRun(j)
	} else {
		c.checkJob(j)
	}
}

// checkJob reports whether a job had trouble, which may fail its step.
func (c *checker) checkJob(j *job) (troubled bool) {
	name := fmt.Sprintf("job %s (%s on %s)", j.jid, j.label, j.minion)
	if !c.exactly(1, c.tags["natron/job/"+j.jid+"/end"], "ends of "+name) {
		return false
	}
	if returns := c.tags["salt/job/"+j.jid+"/ret/"+j.minion]; returns > 1 || j.verdict == wire.Returned && returns == 0 {
		c.breach("%s has %d returns", name, returns)
	}
	verdict, had := j.verdict, 0
	if strings.Contains(j.answer, "was interrupted") { // also the word of a lost job, or of one state in a run
		verdict = wire.Interrupted
	}
	for _, e := range j.effects() {
		had += min(c.done[e], 1)
	}
	complete := had == len(j.effects())
	switch {
	case verdict == wire.Expired && had > 0:
		c.breach("%s expired, and yet ran", name)
	case !complete && (verdict == wire.Returned || verdict == wire.Lost && j.answer != ""):
		c.breach("%s returned without its effect: %s", name, j.answer)
	case verdict != wire.Returned && !c.explained(j, verdict):
		c.breach("%s is %s, and no fault explains that", name, verdict)
	case !complete:
		c.excused[string(verdict)]++
	}
	return verdict != wire.Returned
}

// explained reports whether a fault touched a job's minion, or the leadership, while the job was open.
func (c *checker) explained(j *job, verdict wire.Verdict) bool {
	return slices.ContainsFunc(c.outages, func(o outage) bool {
		if o.minion != j.minion || o.to != 0 && o.to < j.began {
			return false
		}
		if verdict == wire.Interrupted {
			// A job that was given up as lost may run on.
			return o.killed && (o.from < j.ended || j.verdict == wire.Lost)
		}
		return o.from < j.ended
	})
}

func (c *checker) checkRun(run *job) {
	name := fmt.Sprintf("run %s (%s)", run.jid, run.label)
	ended := c.exactly(1, c.tags["natron/orch/"+run.jid+"/end"], "ends of "+name)
	c.exactly(1, c.tags["salt/run/"+run.jid+"/ret"], "returns of "+name)
	c.exactly(1, c.tags["announced/"+run.label], "announcements of "+name)
	troubled := false
	for _, plan := range runSteps {
		jobs, what := c.byLabel[run.label+"/"+plan.id], "step "+plan.id+" of "+name
		for _, j := range jobs {
			troubled = c.checkJob(j) || troubled
		}
		c.exactly(1, c.step(run.jid, plan.id).ends, "ends of "+what)
		blocked := slices.ContainsFunc(plan.requires, func(id string) bool {
			required := c.step(run.jid, id)
			return required.ends > 0 && required.status != "succeeded"
		})
		if !blocked {
			c.exactly(plan.jobs, len(jobs), "jobs of "+what)
		} else if len(jobs) > 0 {
			c.breach("%s ran, though a step that it requires did not succeed", what)
		}
		c.checkOrder(run.jid, plan, jobs, what)
	}
	if status := c.statuses[run.jid]; ended {
		if c.runs[status]++; status != "succeeded" && !troubled {
			c.breach("%s %s, though all its jobs returned", name, status)
		}
	}
}

// checkOrder holds a step between the ends of the steps before it and the end of its run, and its jobs inside the step.
func (c *checker) checkOrder(run string, plan runStep, jobs []*job, what string) {
	s := c.step(run, plan.id)
	began := s.began
	if len(jobs) > 0 && (began == 0 || jobs[0].began < began) {
		began = jobs[0].began
	}
	for _, id := range slices.Concat(plan.follows, plan.requires) {
		if began != 0 && !before(c.step(run, id).ended, began) {
			c.breach("%s began before step %s had ended", what, id)
		}
	}
	for i, j := range jobs {
		if i > 0 && !before(jobs[i-1].ended, j.began) {
			c.breach("%s began job %s before job %s had ended", what, j.jid, jobs[i-1].jid)
		}
		if s.ended != 0 && !before(j.ended, s.ended) {
			c.breach("%s ended before its job %s", what, j.jid)
		}
	}
	if end := c.runEnds[run]; end != 0 && !before(s.ended, end) {
		c.breach("%s had not ended when its run did", what)
	}
}

// before reports whether something had happened by a seq. Its own is 0 if it never has.
func before(seq, other uint64) bool { return seq != 0 && seq < other }

// unended lists the jobs and runs of any origin that have begun in a log and not ended.
func unended(log []wire.Logged) []string {
	open := map[string]bool{}
	for _, event := range log {
		parts := strings.Split(event.Tag, "/")
		if len(parts) != 4 {
			continue
		}
		switch jid := parts[2]; parts[0] + "/" + parts[1] + "/" + parts[3] {
		case "salt/job/new", "salt/run/new", "salt/wheel/new":
			open["job "+jid+" has no end"] = true
		case "natron/job/end", "salt/run/ret", "salt/wheel/ret":
			delete(open, "job "+jid+" has no end")
		case "natron/orch/start":
			open["run "+jid+" has no end"] = true
		case "natron/orch/end":
			delete(open, "run "+jid+" has no end")
		}
	}
	return slices.Sorted(maps.Keys(open))
}

// compare holds what a subscriber was told against a page that a master serves from the same place. It returns how many
// events the two share, or how they differ.
func compare(told []wire.Logged, page wire.Page) (count int, difference string) {
	for i, event := range told {
		switch {
		case event.Seq > page.After:
			return i, ""
		case i == len(page.Events):
			return i, fmt.Sprintf("it lacks %.1000s", value.Repr(event.Document()))
		case !alike(event.Document(), page.Events[i].Document()):
			return i, fmt.Sprintf("it has %.1000s for %.1000s", value.Repr(page.Events[i].Document()), value.Repr(event.Document()))
		}
	}
	return len(told), ""
}

// alike is equality by which a NaN equals itself.
func alike(a, b any) bool { return value.Equal(a, b) || value.Repr(a) == value.Repr(b) }

// commit is a frame that a master saw committed.
type commit struct {
	at     time.Time
	master string
	// first is set if the frame began that master's term as leader.
	first bool
}

// takeover is the time from the loss of a leader to the first commit of the next.
type takeover struct {
	commit
	took time.Duration
}

// takeovers counts each from the commit before it, which under steady load is just before the loss, or from the moment
// at which a majority of the masters was started again, if that is later.
func takeovers(commits []commit, revivals []time.Time) (all []takeover) {
	slices.SortFunc(commits, func(a, b commit) int { return a.at.Compare(b.at) })
	for i, c := range commits {
		if i == 0 || !c.first {
			continue
		}
		lost := commits[i-1].at
		for _, revival := range revivals {
			if revival.After(lost) && revival.Before(c.at) {
				lost = revival
			}
		}
		all = append(all, takeover{c, c.at.Sub(lost)})
	}
	return all
}
