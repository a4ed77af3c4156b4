package minion

import (
	"context"
	"errors"
	"time"

	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/tree/reactions"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// renderTime bounds the listing of a rule's files, and the fetching and rendering of each.
const renderTime = time.Minute

// reactionFiles are the files of one match of a rule, as a minion's own reactor reads them.
type reactionFiles struct {
	files *reactions.Files
	env   *runtime.Env
}

func openReactions(env *runtime.Env) reactionFiles {
	files := reactions.Open(env.Files)
	env.Files = files.Source
	return reactionFiles{files, env}
}

func (r reactionFiles) find(ctx context.Context, entries, except []string) []reactions.Match {
	ctx, cancel := context.WithTimeout(ctx, renderTime)
	defer cancel()
	return r.files.Find(ctx, entries, except)
}

// jobs returns what a file asks for. One bad id does not cancel the others.
func (r reactionFiles) jobs(ctx context.Context, name, rule string, event *wire.Logged) (jobs []reactions.Job, failures error) {
	ctx, cancel := context.WithTimeout(ctx, renderTime)
	defer cancel()
	defer panics.Recover(&failures)
	data, origin, err := r.files.Render(ctx, r.env.Renderer(ctx), name, rule, event)
	if err != nil {
		return nil, err
	}
	chunks, bad, failures := reactions.Compile(data, origin)
	for _, id := range bad {
		failures = errors.Join(failures, id.Err)
	}
	for _, chunk := range chunks {
		if call, err := reactions.ReadCaller(chunk, event); err != nil {
			failures = errors.Join(failures, chunk.Origin.Errorf("%w", err))
		} else {
			jobs = append(jobs, reactions.Job{Origin: chunk.Origin, Spec: wire.Spec{Call: call}})
		}
	}
	return jobs, failures
}
