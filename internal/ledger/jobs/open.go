package jobs

import (
	"iter"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/ledger/store"
)

// openJobs holds, by minion, the jobs for which it has no verdict.
type openJobs map[string]*jobList

// jobList is in the order of job ids. An answered job is only marked, until those are half of the list.
type jobList struct {
	entries  []listedJob
	answered int
}

type listedJob struct {
	jid      string
	answered bool
}

func (l *jobList) search(jid string) (int, bool) {
	if last := len(l.entries) - 1; last < 0 || l.entries[last].jid < jid {
		return last + 1, false
	}
	return slices.BinarySearchFunc(l.entries, jid, func(e listedJob, jid string) int { return strings.Compare(e.jid, jid) })
}

// listOpen lists a job for each target that has no verdict.
func (s *Service) listOpen(job *store.Job) {
	if s.open == nil {
		s.open = openJobs{}
	}
	for minion := range job.Turns {
		s.open.add(minion, job.Record.JID)
	}
	for _, minion := range job.Queue {
		s.open.add(minion, job.Record.JID)
	}
}

func (o openJobs) add(minion, jid string) {
	l := o[minion]
	if l == nil {
		l = &jobList{}
		o[minion] = l
	}
	if i, listed := l.search(jid); !listed {
		l.entries = slices.Insert(l.entries, i, listedJob{jid: jid})
	}
}

func (o openJobs) remove(minion, jid string) {
	l := o[minion]
	if l == nil {
		return
	}
	if i, listed := l.search(jid); listed && !l.entries[i].answered {
		l.entries[i].answered = true
		l.answered++
	}
	switch {
	case l.answered == len(l.entries):
		delete(o, minion)
	case 2*l.answered > len(l.entries):
		l.entries = slices.Clone(slices.DeleteFunc(l.entries, func(e listedJob) bool { return e.answered }))
		l.answered = 0
	}
}

// of yields a minion's jobs whose ids follow a text, in order. In a frame, some may have got their verdict since.
func (o openJobs) of(state *store.State, minion, after string) iter.Seq[*store.Job] {
	return func(yield func(*store.Job) bool) {
		l := o[minion]
		if l == nil {
			return
		}
		first, _ := l.search(after)
		for _, e := range l.entries[first:] {
			if e.answered || e.jid == after {
				continue
			}
			if job := state.Jobs.Get(e.jid); job != nil && !yield(job) {
				return
			}
		}
	}
}
