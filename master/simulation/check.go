package simulation

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/sls"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
)

// unknown stands for a value that only the run will have. What is wrong with it is no finding.
const unknown = "NOT_KNOWN_YET"

// Checked is what is known of an orchestration, and of those that it nests, without running it.
type Checked struct {
	// Errors would refuse the run or fail a step.
	Errors []error
	// Notes say what could not be rendered, and so was not checked.
	Notes []error
	// Steps are the places of the steps that were seen.
	Steps []sls.Origin
}

// Check renders a call of state.orchestrate as a master would, and binds the arguments of its steps. Text with "{{" in it stands
// for a value that is not known. Unless the pillar is whole, so does each key that a template misses there.
func (s *Site) Check(ctx context.Context, call wire.Call, wholePillar bool) (Checked, error) {
	m, err := s.idleMaster()
	if err != nil {
		return Checked{}, err
	}
	args := call.Arguments()
	args.Keywords = value.MapLeaves(args.Keywords.Clone(), func(leaf any) any {
		if text, _ := value.String(leaf); strings.Contains(text, "{{") {
			return unknown
		}
		return leaf
	}).(*value.Dict)
	c := &checker{site: s, master: m, wholePillar: wholePillar, seen: map[string]bool{}}
	c.run(ctx, args, sls.Origin{}, 0)
	return c.Checked, ctx.Err()
}

type checker struct {
	Checked
	site        *Site
	master      *master
	wholePillar bool
	// seen holds the calls that have been checked.
	seen map[string]bool
}

var missingKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`the dict has no '([^']+)'`) })

// plan renders a run. With an error, it reports whether that may be the fault of a stand-in.
func (c *checker) plan(ctx context.Context, args fn.Args) (_ *record.Run, guessed bool, _ error) {
	pillar := args.Keywords.Dict("pillar").Clone()
	env, heldBack := &runners.Env{Master: c.master.Master}, c.site.heldBack.Load()
	for added := ""; ; {
		run, rendered, err := env.Plan(ctx, args.With("pillar", pillar))
		var key []string
		if err != nil && !c.wholePillar {
			key = missingKey().FindStringSubmatch(err.Error())
		}
		if key == nil || pillar.Has(key[1]) {
			if key != nil && key[1] == added { // it is missing from some other dict
				pillar.Delete(added)
			}
			return run, !rendered && (strings.Contains(value.Repr(pillar), unknown) || c.site.heldBack.Load() != heldBack), err
		}
		added = key[1]
		pillar.Set(added, unknown)
	}
}

// run checks a run, which the step at some place may nest.
func (c *checker) run(ctx context.Context, args fn.Args, from sls.Origin, depth int) {
	key := value.Repr(value.NewList(value.NewList(args.Positional...), args.Keywords))
	if c.seen[key] || depth > orchestrate.MaxDepth {
		return
	}
	c.seen[key] = true
	run, guessed, err := c.plan(ctx, args)
	if err != nil {
		c.refused(err, from, guessed)
		return
	}
	for i := range run.Plan {
		c.Steps = append(c.Steps, run.Plan[i].Chunk.Origin)
	}
	for _, step := range orchestrate.Inspect(run, c.site.dispatcher(c.master)) {
		chunk := &step.Step.Chunk
		for _, message := range step.Unknown {
			c.add(chunk.Origin.Errorf("%s", strings.TrimPrefix(message, chunk.Origin.Errorf("").Error())))
		}
		if step.Err != nil && (c.wholePillar || !slices.ContainsFunc(chunk.Args.Entries(), func(e value.Entry) bool { return e.Value == nil })) {
			c.add(chunk.Origin.Errorf("%w", step.Err))
		}
		for j := 0; j < len(step.Jobs) && step.Err == nil; j++ {
			c.job(ctx, run, &step.Jobs[j], chunk.Origin, depth)
		}
	}
}

func (c *checker) refused(err error, from sls.Origin, guessed bool) {
	for _, fault := range sls.Faults(err) {
		if file, _ := source.Place(fault); file == "" {
			fault = from.Errorf("%w", fault)
		}
		if errors.Is(fault, errPython) || guessed && !errors.Is(fault, fs.ErrNotExist) {
			c.Notes = append(c.Notes, fault)
		} else {
			c.add(fault)
		}
	}
}

// add notes an error, unless it is about a value that only the run will have.
func (c *checker) add(err error) {
	if err == nil {
		return
	}
	if text := err.Error(); !strings.Contains(text, unknown) && !strings.Contains(text, "__slot__") && (c.wholePillar || !strings.Contains(text, "None")) {
		c.Errors = append(c.Errors, err)
	}
}

// job checks what a step's job names: its target, the SLS files that it applies, or the run that it nests.
func (c *checker) job(ctx context.Context, run *record.Run, job *wire.Spec, at sls.Origin, depth int) {
	args := job.Call.Arguments().With()
	if mods := orchestrate.Orchestrated(job); mods != nil && !strings.Contains(value.Repr(mods), "__slot__") {
		pillar := run.Pillar.DeepCopy()
		value.Merge(pillar, value.MapLeaves(args.Keywords.Dict("pillar").Clone(), unknownIfSlot).(*value.Dict), false)
		if len(args.Positional) < 2 && !args.Keywords.Has("saltenv") {
			args = args.With("saltenv", at.Env)
		}
		c.run(ctx, args.With("pillar", pillar), at, depth+1)
	}
	if job.Kind != wire.Local {
		return
	}
	if written := value.Repr(job.Target.V) + job.TargetType; !strings.Contains(written, unknown) && !strings.Contains(written, "__slot__") {
		if _, err := target.Parse(job.Target.V, job.TargetType, c.site.config.Opts.Dict("nodegroups")); err != nil {
			c.add(at.Errorf("%w", err))
		}
	}
	if job.Call.Fun == "state.sls" && len(args.Positional) > 0 {
		names, _ := fn.Convert[fn.Names](args.Positional[0]) // the minion refuses what does not convert
		for _, name := range names {
			if err := sls.Find(ctx, c.site.Host.Env("", "").Renderer(ctx), cmp.Or(args.Keywords.Str("saltenv"), "base"), name); err != nil {
				c.add(at.Errorf("%w", err))
			}
		}
	}
}

func unknownIfSlot(leaf any) any {
	if text, _ := value.String(leaf); strings.HasPrefix(text, "__slot__") {
		return unknown
	}
	return leaf
}
