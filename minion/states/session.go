package states

import (
	"cmp"
	"context"
	"errors"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/minion/runtime"
)

// Salt's exit codes.
const (
	codeRefused = 1
	codeFailed  = 2
	codePillar  = 5
)

// Options are the minion's options for state runs.
type Options struct {
	Test                 bool   `arg:"test" default:"False" doc:"Make every state run a dry run, unless it is given test=False."`
	Saltenv              string `arg:"saltenv" doc:"The one environment that state runs read."`
	Environment          string `arg:"environment" doc:"The older name of saltenv."`
	LockSaltenv          bool   `arg:"lock_saltenv" default:"False" doc:"Refuse a run that asks for another saltenv."`
	PillarenvFromSaltenv bool   `arg:"pillarenv_from_saltenv" default:"False" doc:"A run that names a saltenv uses the pillar of that name."`
	Queue                bool   `arg:"state_queue" default:"False" doc:"A run waits for the one before it, unless it is given queue=False."`
}

// treeOptions are the options that a master which serves the state tree can set for its minions.
type treeOptions struct {
	top.Options
	Renderer  string `arg:"renderer"`
	Failhard  bool   `arg:"failhard"`
	AutoOrder bool   `arg:"state_auto_order" default:"True"`
}

// runArgs are the keywords of a function that compiles or applies states.
type runArgs struct {
	sessionArgs
	_ fn.Lacks   `arg:"cache,whitelist,force"`
	_ fn.Ignores `arg:"cache_name,timeout"`
}

// sessionArgs are those of them that state.single takes too. It hands the others to its state.
type sessionArgs struct {
	Test       *bool       `arg:"test" doc:"Only report what would change."`
	Queue      *bool       `arg:"queue,keyword" doc:"Wait for a state run that is under way, and do not fail."`
	Concurrent bool        `arg:"concurrent,keyword" doc:"Run beside other state runs."`
	Saltenv    string      `arg:"saltenv,keyword" doc:"Environment of the state tree."`
	Pillarenv  string      `arg:"pillarenv,keyword" doc:"Environment of the pillar."`
	Pillar     *value.Dict `arg:"pillar,keyword" doc:"Values to merge over the pillar."`
	Failhard   *bool       `arg:"failhard,keyword" doc:"End the run at its first failure."`
	_          fn.Lacks    `arg:"mock,localconfig,pillar_enc,state_events"`
	_          fn.Ignores  `arg:"orchestration_jid"`
}

// session is what one call of a state.* function works with.
type session struct {
	env     *runtime.Env
	options Options
	pillar  runtime.PillarRequest
	// saltenv is the environment that was asked for, or "".
	saltenv string
	// tree holds the options of whoever serves the state tree.
	tree treeOptions
	// treeOpts holds them as they are written.
	treeOpts *value.Dict
	failhard *bool
	// testGiven is set if the caller said whether this is a dry run.
	testGiven bool
	// stopping ends when no further state is to start, because the next process will resume the run.
	stopping context.Context
}

// refusal is the result of a run that does not start: as in Salt, a list of messages.
func refusal(code int, err error) (any, error) {
	messages := value.NewList()
	for _, fault := range sls.Faults(err) {
		messages.Items = append(messages.Items, fault.Error())
	}
	return fn.WithCode(messages, code)
}

func newSession(env *runtime.Env, a runArgs) (*session, error) {
	options, err := config.Section[Options](env.Config.Files)
	if err != nil {
		return nil, err
	}
	configured := cmp.Or(options.Saltenv, options.Environment)
	inner := *env
	s := &session{env: &inner, options: options, saltenv: cmp.Or(a.Saltenv, configured), stopping: context.Background()}
	if options.LockSaltenv && configured != "" && s.saltenv != configured {
		return nil, errors.New("lock_saltenv holds this minion to the environment " + configured)
	}
	s.failhard, s.testGiven = a.Failhard, a.Test != nil
	s.pillar = runtime.PillarRequest{Pillarenv: a.Pillarenv, Inline: a.Pillar}
	if options.PillarenvFromSaltenv {
		s.pillar.Pillarenv = cmp.Or(a.Pillarenv, s.saltenv)
	}
	// A run inside a dry run is one too, whatever it is given.
	inner.Test = env.Test || *cmp.Or(a.Test, &options.Test)
	inner.Saltenv = cmp.Or(s.saltenv, "base")
	inner.Files = fileserver.Snapshot(env.Files)
	return s, nil
}

// load fetches the tree's options and a fresh pillar. With an error it returns the exit code.
func (s *session) load(ctx context.Context) (code int, err error) {
	opts, err := s.env.TreeOptions(ctx)
	if err == nil {
		s.tree, err = config.Section[treeOptions](&config.Files{Dir: s.env.Config.Dir, Opts: opts, Origins: s.env.Config.Origins})
	}
	if err != nil {
		return codeRefused, err
	}
	s.treeOpts = opts
	s.failhard = cmp.Or(s.failhard, new(s.tree.Failhard || s.env.Config.Failhard))
	env, err := s.env.WithPillar(ctx, s.pillar)
	if err != nil {
		return codePillar, err
	}
	env.Test = env.Test || !s.testGiven && s.env.DryByDefault(ctx, env)
	s.env = env
	return 0, nil
}

// renderer returns the renderer of SLS and top files, whose opts are those of this run.
func (s *session) renderer(ctx context.Context) *render.Renderer {
	r := s.env.Renderer(ctx)
	opts := s.env.Config.Opts.Clone()
	opts.Set("test", s.env.Test)
	for _, e := range []value.Entry{{Key: "saltenv", Value: s.saltenv}, {Key: "pillarenv", Value: s.pillar.Pillarenv}} {
		if e.Value != "" {
			opts.Put(e)
		} else if !opts.Has(e.Key) {
			opts.Set(e.Key, nil)
		}
	}
	r.Vars["opts"], r.Default = opts, s.tree.Renderer
	r.KeepTypes = r.KeepTypes || value.Marks(s.pillar.Inline)&value.Event != 0
	return r
}

// top returns what the top file, or if one is named another, and master_tops give this minion.
func (s *session) top(ctx context.Context, file string) ([]top.Selection, error) {
	options := s.tree.Options
	options.File = cmp.Or(file, options.File)
	merged, err := top.States(ctx, s.renderer(ctx), options, s.saltenv)
	if err != nil {
		return nil, err
	}
	selected, err := merged.Select(s.env.Self(ctx), s.saltenv)
	if err != nil {
		return nil, err
	}
	return s.env.AddMasterTops(ctx, s.treeOpts, selected)
}

func (s *session) render(ctx context.Context, request sls.Request) (*sls.High, error) {
	request.Env, request.Unordered = s.env.Saltenv, !s.tree.AutoOrder
	return sls.Render(ctx, s.renderer(ctx), request)
}

func (s *session) plan(ctx context.Context, request sls.Request) (requisite.Plan, error) {
	high, err := s.render(ctx, request)
	if err != nil {
		return nil, err
	}
	chunks, err := high.Chunks()
	if err != nil {
		return nil, err
	}
	return requisite.Build(chunks, *s.failhard)
}

// runStates plans a run and applies it, or resumes the one that the job began in an earlier process.
func runStates(ctx context.Context, env *runtime.Env, a runArgs, plan func(context.Context, *session) (requisite.Plan, error)) (any, error) {
	s, err := newSession(env, a)
	if err != nil {
		return refusal(codeRefused, err)
	}
	var journal Journal
	if keeper, ok := env.Jobs.(Keeper); ok {
		journal = keeper.Journal(env.JID)
	}
	queue := *cmp.Or(a.Queue, &s.options.Queue)
	if journal != nil {
		_, restarted := journal.Notes()
		s.stopping = journal.Stopping()
		queue = queue || restarted
	}
	log, err := recall(journal)
	if err != nil {
		return refusal(codeRefused, err)
	}
	// A stop need not wait for what comes before the first state.
	preparing, cancel := context.WithCancel(context.WithValue(ctx, insideRun{}, true))
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	refuse := func(code int, err error) (any, error) {
		if preparing.Err() != nil {
			return nil, cmp.Or(context.Cause(ctx), errSuspended)
		}
		return refusal(code, err)
	}
	if !a.Concurrent && ctx.Value(insideRun{}) == nil {
		unlock, err := lock(preparing, env, journal, queue)
		if err != nil {
			return refuse(codeRefused, err)
		}
		defer unlock()
	}
	if code, err := s.load(preparing); err != nil {
		return refuse(code, err)
	}
	if !log.begun {
		if log.plan, err = plan(preparing, s); err != nil {
			return refuse(codeRefused, err)
		}
		holdDisabled(env, log.plan)
		for i := range log.plan {
			if s.env.Test && log.plan[i].Failhard {
				log.plan[i].Failhard = false // a dry run shows all that it can
			}
		}
	}
	reporting, err := runtime.Settings[runtime.ReportSettings](preparing, s.env)
	if err != nil {
		return refuse(codeRefused, err)
	}
	results, err := s.execute(context.WithValue(ctx, insideRun{}, true), log)
	if err != nil {
		return nil, err
	}
	report, ok := log.plan.Report(results)
	if reporting.Data == "terse" {
		report = withoutClean(report)
	}
	if !ok {
		return fn.WithCode(report, codeFailed)
	}
	return report, nil
}

// withoutClean leaves out the states that succeeded without changes.
func withoutClean(report *value.Dict) *value.Dict {
	rest := value.NewDict()
	for _, e := range report.Entries() {
		if state := report.Dict(e.Key); state.Get("result") != true || value.Truth(state.Get("changes")) {
			rest.Put(e)
		}
	}
	return rest
}
