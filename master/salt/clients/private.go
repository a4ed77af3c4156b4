package clients

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
)

// Events mask what only a job's caller may see, such as the result of pillar.get. But Salt's clients take their results
// from events, and nothing in the protocol says which reader is the caller. So the caller is taken to be each reader
// whose process has a connection to ret_port at the moment of the request, or, where the system does not tell, each that
// has just connected. This keeps results from programs that record events. It is no barrier between users: whoever can
// read the socket can read the key too.

// justConnected is the longest that a client is thought to take from connecting its reader to sending its request.
const justConnected = 2 * time.Second

// jobPrefixes begin the tags of the master's events about a job. A minion can send any other tag with a job's id in it.
var jobPrefixes = []string{"salt/job", "salt/run", "salt/wheel", "natron/job"}

// privateJob is what one reader has fetched of a job's results.
type privateJob struct {
	progress wire.Progress
	// results holds, by minion, those whose events are still to come.
	results map[string]any
	ended   bool
}

// submit starts a job, of whose returns no reader that has connected misses any.
func (s *Service) submit(ctx context.Context, spec wire.Spec) (wire.Started, error) {
	ctx, cancel := context.WithTimeout(ctx, submitTimeout)
	defer cancel()
	if err := s.awaitReaders(ctx); err != nil {
		return wire.Started{}, err
	}
	if spec.Kind == wire.Local && !spec.Call.Private() {
		return s.client.Submit(ctx, spec)
	}
	callers := s.callers()
	s.private.Lock()
	defer s.private.Unlock()
	started, err := s.client.Submit(ctx, spec)
	if started.JID != "" {
		for _, r := range callers {
			r.private[started.JID] = &privateJob{progress: wire.Progress{JID: started.JID}, results: map[string]any{}}
		}
	}
	return started, err
}

func (s *Service) callers() (callers []*reader) {
	calls := connectedTo(s.config.Port)
	for key := range s.readers.Range {
		r := key.(*reader)
		if yes, known := calls(r.conn); yes || !known && time.Since(r.connected) < justConnected {
			callers = append(callers, r)
		}
	}
	return callers
}

// reveal gives the event of a return the result as the job's caller gets it, if the reader is that caller.
func (s *Service) reveal(ctx context.Context, r *reader, event wire.Logged) {
	jid, minion := event.Data.Str("jid"), event.Data.Str("id")
	prefix, rest, _ := strings.Cut(event.Tag, "/"+jid+"/")
	if !slices.Contains(jobPrefixes, prefix) {
		return
	}
	s.private.Lock()
	job := r.private[jid]
	if rest == "ret" || event.Tag == "natron/job/"+jid+"/end" {
		delete(r.private, jid)
	}
	s.private.Unlock()
	if job == nil || rest != "ret" && rest != "ret/"+minion {
		return
	}
	for {
		if result, ok := job.results[minion]; ok {
			delete(job.results, minion)
			event.Data.Set("return", result)
			return
		}
		if job.ended {
			return
		}
		next, err := bus.Call(ctx, s.client.Client, wire.Await, job.progress)
		job.progress.Have += len(next.Returns)
		job.ended = next.Ended || err != nil
		for _, ret := range next.Returns {
			job.results[ret.Minion] = ret.Value.V
		}
	}
}
