package salttest

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
)

// remembered is Salt's minion_jid_queue_hwm.
const remembered = 100

// Job is what a master has published.
type Job struct {
	JID, Fun string
	// Args end with a dict that has the key __kwarg__ if there are keywords.
	Args []any
	Load *value.Dict
}

// targets reports whether the job is complete and its target matches a minion.
func (j Job) targets(id string) (bool, error) {
	for _, name := range []string{"tgt", "jid", "fun", "arg"} {
		if !j.Load.Has(name) {
			return false, fmt.Errorf("a job has no %s", name)
		}
	}
	switch kind := j.Load.Str("tgt_type"); kind {
	case "", "glob":
		return path.Match(j.Load.Str("tgt"), id)
	case "list":
		ids, _ := value.Items(j.Load.Get("tgt"))
		return value.Contains(ids, id), nil
	default:
		return false, fmt.Errorf("targets of the type %s are not simulated", kind)
	}
}

// admit reports whether a job is new, and then counts it as running.
func (m *Minion) admit(job Job) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if slices.Contains(m.recent, job.JID) {
		return false
	}
	m.recent = append(m.recent[max(0, len(m.recent)+1-remembered):], job.JID)
	m.running = append(m.running, job)
	return true
}

func (m *Minion) finish(job Job) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.running = slices.DeleteFunc(m.running, func(other Job) bool { return other.JID == job.JID })
}

// others describes the jobs that run beside one.
func (m *Minion) others(job Job) (described []any) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, other := range m.running {
		if other.JID != job.JID {
			about := value.NewDict("pid", int64(4242))
			about.Update(other.Load)
			about.Delete("serial")
			described = append(described, about)
		}
	}
	return described
}

func (m *Minion) call(ctx context.Context, job Job) (result any, retcode int) {
	switch {
	case job.Fun == "test.ping":
		return true, 0
	case job.Fun == "test.echo" && len(job.Args) > 0:
		return job.Args[0], 0
	case job.Fun == "grains.items":
		return m.options.Grains, 0
	case job.Fun == "saltutil.running":
		return value.NewList(m.others(job)...), 0
	case job.Fun == "saltutil.find_job" && len(job.Args) > 0:
		for _, about := range m.others(job) {
			if about.(*value.Dict).Str("jid") == value.Str(job.Args[0]) {
				return about, 0
			}
		}
		return value.NewDict(), 0
	case m.options.Run != nil:
		return m.options.Run(ctx, job)
	}
	return fmt.Sprintf("'%s' is not available.", job.Fun), 1
}
