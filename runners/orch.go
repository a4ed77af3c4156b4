package runners

import (
	"context"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/orchestrate"
)

var (
	pauseRunner  = fn.New("orch.pause", "Let a run start no further step until it is resumed.", steerRun(record.Pause), fn.Atomic)
	resumeRunner = fn.New("orch.resume", "Let a paused run go on.", steerRun(record.Resume), fn.Atomic)
)

func steeringRunners() []*Func {
	return []*Func{
		fn.New("orch.approve", "Approve a step that waits for it.", answerRun(record.Approve), fn.Atomic),
		fn.New("orch.deny", "Fail a step that waits for approval.", answerRun(record.Deny), fn.Atomic),
		fn.New("orch.cancel", "End a run's jobs, and start only its steps with always.", steerRun(record.Cancel), fn.Atomic),
		fn.New(orchestrate.RetryRunner, "Run an ended run again from its failed steps, and return its result.", retryRun, fn.Atomic),
		pauseRunner, pauseRunner.Alias("state.pause"), pauseRunner.Alias("state.set_pause"),
		resumeRunner, resumeRunner.Alias("state.resume"), resumeRunner.Alias("state.rm_pause"),
	}
}

type runVersionArgs struct {
	IfVersion string `arg:"if_version,keyword" doc:"Refuse unless the run still has this version."`
}

type steerArgs struct {
	JID string   `arg:"jid,required" doc:"The run's id."`
	_   fn.Lacks `arg:"state_id,duration"`
	runVersionArgs
}

type approvalArgs struct {
	JID       string  `arg:"jid,required" doc:"The run's id."`
	Step      string  `arg:"step" doc:"The step's id, or ID/NAME if steps share it. It is needed only if several wait."`
	Comment   fn.Text `arg:"comment,keyword" doc:"What to record with the answer."`
	IfVersion string  `arg:"if_version,keyword" doc:"Refuse unless the step still has this version."`
}

func answerRun(verb record.Verb) func(context.Context, *Env, approvalArgs) (bool, error) {
	return func(_ context.Context, env *Env, a approvalArgs) (bool, error) {
		return true, env.Commit(func(tx *store.Tx) error {
			if err := orchestrate.CheckApprovalVersion(tx.State, a.JID, a.Step, a.IfVersion); err != nil {
				return err
			}
			command := &record.Steer{JID: a.JID, Verb: verb, User: env.User}
			if a.Comment.String() != "" {
				command.Comment.V = value.MarkAll(a.Comment.V, value.Event)
			}
			return orchestrate.Answer(tx, env.Effect, command, a.Step, orchestrate.AnswererOf(tx.State, env.JID, env.User))
		})
	}
}

func steerRun(verb record.Verb) func(context.Context, *Env, steerArgs) (bool, error) {
	return func(_ context.Context, env *Env, a steerArgs) (bool, error) {
		return true, env.Commit(func(tx *store.Tx) error {
			if err := orchestrate.CheckRunVersion(tx.State, a.JID, a.IfVersion); err != nil {
				return err
			}
			return orchestrate.Steer(tx, env.Effect, &record.Steer{JID: a.JID, Verb: verb, User: env.User}, "")
		})
	}
}

type retryArgs struct {
	JID        string `arg:"jid,required" doc:"The run's id."`
	From       string `arg:"from,keyword" doc:"Run this step and all after it again, also those that succeeded."`
	FailedOnly bool   `arg:"failed_only,keyword" doc:"Keep every step that succeeded, also if a rollback may have undone it."`
	runVersionArgs
}

func retryRun(_ context.Context, env *Env, a retryArgs) (any, error) {
	request := orchestrate.RetryRequest{
		JID: a.JID, Job: env.JID, User: env.User, From: a.From, FailedOnly: a.FailedOnly,
		ReadOnly: func(name string) bool {
			return env.Host.Functions[name] != nil && env.Host.Functions[name].Is(fn.ReadOnly)
		},
	}
	err := env.Commit(func(tx *store.Tx) error {
		if err := orchestrate.CheckRunVersion(tx.State, a.JID, a.IfVersion); err != nil {
			return err
		}
		return orchestrate.Retry(tx, env.Effect, request)
	})
	if err != nil {
		return nil, err
	}
	return nil, ErrHandedOver
}
