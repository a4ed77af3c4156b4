package chaos

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/wire"
)

// A piece of work has an id such as "job-7", which begins with its kind. An event asks for it with the tag
// chaos/MINION/ID, and each job that follows has the label fx:ID or fx:ID/STEP among its arguments.
const (
	plainWork = "job"
	// hastyWork is a job with so short a ttl that it may expire without a fault.
	hastyWork = "hasty"
	// runWork is an orchestration that a rule starts, and orderedWork one that a command starts without an event.
	runWork     = "run"
	orderedWork = "order"
)

var labelPattern = regexp.MustCompile(`fx:([\w/-]+)`)

// runSteps gives the number of jobs that each step of a run sends to minions.
var runSteps = map[string]int{"first": 1, "left": 1, "right": 1, "announce": 0, "heard": 0, "flaky": 2, "last": 1}

// recoveryTime is how long after its end a fault still explains a minion's silence.
const recoveryTime = 30 * time.Second

// history is what was seen of a site. It may be taken while the site works, in the order of its fields.
type history struct {
	// asked holds each piece of work, and whether its request was acknowledged.
	asked   map[string]bool
	log     []wire.Logged
	effects []effect
	faults  []span
	// forks say where a master's own copy of the log differs from that.
	forks []string
}

// effect is a line that a job appended to its minion's file.
type effect struct{ minion, label, jid string }

// span is a fault as it happened. To is zero while it lasts.
type span struct {
	name string
	// killed is the minion whose process it killed, if any.
	killed   string
	from, to time.Time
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
	began, ended            time.Time
	// verdict is that of the job's end, and answer the text of its return.
	verdict wire.Verdict
	answer  string
}

type checker struct {
	history
	findings
	tags    map[string]int
	events  map[string]int
	jobs    map[string]*job
	byLabel map[string][]*job
	// statuses holds how each run ended, and stepEnds how often each JID/STEP did.
	statuses map[string]string
	stepEnds map[string]int
	done     map[effect]int
	// doers counts the jobs that have left each label.
	doers map[string]int
}

func check(h history) findings {
	c := &checker{
		history: h, findings: findings{excused: map[string]int{}, runs: map[string]int{}},
		tags: map[string]int{}, events: map[string]int{}, jobs: map[string]*job{}, byLabel: map[string][]*job{},
		statuses: map[string]string{}, stepEnds: map[string]int{}, done: map[effect]int{}, doers: map[string]int{},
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
	for _, id := range slices.Sorted(maps.Keys(h.asked)) {
		c.checkWork(id)
	}
	return c.findings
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
	parts, at, jid := strings.Split(event.Tag, "/"), time.UnixMicro(event.Time), event.Data.Str("jid")
	is := func(prefix, fourth string) bool {
		return strings.HasPrefix(event.Tag, prefix) && len(parts) > 3 && parts[3] == fourth
	}
	j := c.jobs[jid]
	switch {
	case parts[0] == "chaos":
		c.events[parts[2]]++
	case is("salt/job/", "new"), is("salt/run/", "new"):
		c.readJob(event)
	case is("natron/reaction/", "failed"):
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
		c.statuses[jid] = event.Data.Str("status")
	case is("natron/orch/", "step") && parts[5] != "running" && parts[5] != "waiting":
		c.stepEnds[jid+"/"+parts[4]]++
	}
}

func (c *checker) readJob(event wire.Logged) {
	data := event.Data
	label := labelPattern.FindStringSubmatch(value.Repr(data.Get("arg")) + value.Repr(data.Get("fun_args")))
	if label == nil {
		return
	}
	j := &job{jid: data.Str("jid"), label: label[1], fun: data.Str("fun"), minion: data.Str("tgt"), began: time.UnixMicro(event.Time)}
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
	switch j := c.jobs[e.jid]; {
	case c.doers[e.label] > max(1, runSteps[path.Base(e.label)]):
		c.breach("%s was done twice on %s, the second time by job %s", e.label, e.minion, e.jid)
	case j == nil:
		c.await("job %s (%s) ran on %s, and is not in the log", e.jid, e.label, e.minion)
	case !slices.Contains(j.effects(), e):
		c.breach("job %s is %s on %s in the log, and did %s on %s", e.jid, j.label, j.minion, e.label, e.minion)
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

func (c *checker) explained(j *job, verdict wire.Verdict) bool {
	if verdict == wire.Expired && strings.HasPrefix(j.label, hastyWork) {
		return true
	}
	return slices.ContainsFunc(c.faults, func(f span) bool {
		if verdict == wire.Interrupted {
			// A job that was given up as lost may run on.
			return f.killed == j.minion && (f.from.Before(j.ended) || j.verdict == wire.Lost) && (f.to.IsZero() || f.to.After(j.began))
		}
		return f.from.Before(j.ended) && (f.to.IsZero() || f.to.Add(recoveryTime).After(j.began))
	})
}

func (c *checker) checkRun(run *job) {
	name := fmt.Sprintf("run %s (%s)", run.jid, run.label)
	ended := c.exactly(1, c.tags["natron/orch/"+run.jid+"/end"], "ends of "+name)
	c.exactly(1, c.tags["salt/run/"+run.jid+"/ret"], "returns of "+name)
	c.exactly(1, c.tags["announced/"+run.label], "announcements of "+name)
	troubled := false
	for step := range runSteps {
		for _, j := range c.byLabel[run.label+"/"+step] {
			troubled = c.checkJob(j) || troubled
		}
	}
	for _, step := range slices.Sorted(maps.Keys(runSteps)) {
		c.exactly(1, c.stepEnds[run.jid+"/"+step], "ends of step "+step+" of "+name)
		// Only the last step has requisites, and so can be blocked.
		if jobs := len(c.byLabel[run.label+"/"+step]); jobs > 0 || step != "last" || !troubled {
			c.exactly(runSteps[step], jobs, "jobs of step "+step+" of "+name)
		}
	}
	if status := c.statuses[run.jid]; ended {
		if c.runs[status]++; status != "succeeded" && !troubled {
			c.breach("%s %s, though all its jobs returned", name, status)
		}
	}
}

// compare holds what a subscriber was told against a page that a master serves from the same place. It returns how many
// events the two share, or how they differ.
func compare(told []wire.Logged, page wire.Page) (count int, difference string) {
	for i, event := range told {
		switch {
		case event.Seq > page.After:
			return i, ""
		case i == len(page.Events):
			return i, fmt.Sprintf("it lacks %s", value.Repr(event.Document()))
		case !value.Equal(event.Document(), page.Events[i].Document()):
			return i, fmt.Sprintf("it has %s for %s", value.Repr(page.Events[i].Document()), value.Repr(event.Document()))
		}
	}
	return len(told), ""
}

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
