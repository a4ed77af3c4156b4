package runtime

import (
	"context"
	"errors"
	"slices"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
	"github.com/natronhq/natron/internal/wire"
)

// DeliverReturn gives a finished job to the returners that its option "ret" and the configuration's "return" name. It
// costs nothing if there are none. One that fails does not keep the job from the others.
func (e *Env) DeliverReturn(ctx context.Context, job wire.Job, outcome fn.Outcome) (failures error) {
	defer panics.Recover(&failures)
	var names []string
	for _, written := range []any{job.Options.Get("ret"), e.Config.Opts.Get("return")} {
		if value.Truth(written) {
			more, err := fn.Convert[fn.Names](written)
			names = append(names, more...)
			failures = errors.Join(failures, err)
		}
	}
	if names == nil {
		return failures
	}
	e.LearnSecrets(ctx)
	shown := wire.ReturnOf(job.JID, outcome).ForReaders(job.Call)
	args := job.Call.Arguments()
	written := slices.Clone(args.Positional)
	if args.Keywords.Len() > 0 {
		written = append(written, args.Keywords)
	}
	ret := value.NewDict("id", e.Config.ID, "jid", job.JID, "fun", job.Call.Fun, "fun_args", written,
		"return", e.Secrets.Mark(shown.Value.V), "retcode", outcome.Code, "success", outcome.Code == 0)
	for _, name := range []string{"ret_config", "ret_kwargs", "metadata", "schedule"} {
		if option, ok := job.Options.Entry(name); ok {
			ret.Put(option)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		_, err := e.CallCustom(ctx, "returners", name+".returner", fn.Call(value.Mask(ret)))
		failures = errors.Join(failures, err)
	}
	return failures
}
