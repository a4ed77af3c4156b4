package modules

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

func saltutilFunctions() []*runtime.Func {
	return append([]*runtime.Func{
		fn.New("saltutil.running", "Describe the jobs that this minion is running.", saltutilRunning, fn.ReadOnly, fn.InDaemon),
		fn.New("saltutil.is_running", "Describe the running jobs of a function.", saltutilIsRunning, fn.ReadOnly, fn.InDaemon),
		fn.New("saltutil.find_job", "Describe a job if it is running.", saltutilFindJob, fn.ReadOnly, fn.InDaemon),
		fn.New("saltutil.signal_job", "Send a signal to the programs that a job is running.", saltutilSignalJob, fn.InDaemon),
		fn.New("saltutil.term_job", "End a job, and give its command five seconds to stop.", signalOne(syscall.SIGTERM), fn.InDaemon),
		fn.New("saltutil.kill_job", "End a job and its programs at once.", signalOne(syscall.SIGKILL), fn.InDaemon),
		fn.New("saltutil.term_all_jobs", "End every other job as term_job does.", signalAll(syscall.SIGTERM), fn.InDaemon),
		fn.New("saltutil.kill_all_jobs", "End every other job as kill_job does.", signalAll(syscall.SIGKILL), fn.InDaemon),
		fn.New("saltutil.clear_cache", "Remove the files that this minion has cached.", saltutilClearCache, fn.Repeatable),
		fn.New("saltutil.refresh_modules", "Load the custom modules afresh, and read the grains again.", saltutilRefreshModules, fn.Repeatable, fn.InDaemon),
		fn.New("saltutil.revoke_auth", "Have the master delete this minion's key.", saltutilRevokeAuth),
		fn.New("key.finger", "Return the fingerprint of this minion's key.", keyFinger, fn.ReadOnly),
		fn.New("key.vouch", "Return a voucher with which this machine's other minion, Natron's or Salt's, can take over its id.", keyVouch),
		fn.New("key.finger_master", "Return the fingerprint of the master that this minion trusts.", keyFingerMaster, fn.ReadOnly),
	}, SyncFunctions(syncedOnMinion, func(env *runtime.Env) *runtime.Env { return env })...)
}

// otherJobs returns the running jobs, but for the one that asks.
func otherJobs(env *runtime.Env, chosen func(wire.Job) bool) (jobs []wire.Job) {
	if env.Jobs == nil {
		return nil
	}
	for _, job := range env.Jobs.Running() {
		if job.JID != env.JID && chosen(job) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func describeRunning(job wire.Job) *value.Dict {
	return value.NewDict("jid", job.JID, "fun", job.Call.Fun, "arg", record.Arguments(job.Call, true), "pid", os.Getpid(),
		"tgt", job.Target.V, "tgt_type", job.TargetType, "ret", job.Options.Str("ret"), "user", job.User)
}

func saltutilRunning(ctx context.Context, env *runtime.Env, _ none) ([]any, error) {
	return saltutilIsRunning(ctx, env, isRunningArgs{"*"})
}

type isRunningArgs struct {
	Function string `arg:"fun,required" doc:"A function's name, or a glob."`
}

func saltutilIsRunning(_ context.Context, env *runtime.Env, a isRunningArgs) (found []any, _ error) {
	for _, job := range otherJobs(env, func(job wire.Job) bool { return glob.Match(a.Function, job.Call.Fun) }) {
		found = append(found, describeRunning(job))
	}
	return found, nil
}

type runningJobArgs struct {
	JID string `arg:"jid,required" doc:"The job's id."`
}

func (a runningJobArgs) names(job wire.Job) bool { return job.JID == a.JID }

func saltutilFindJob(_ context.Context, env *runtime.Env, a runningJobArgs) (*value.Dict, error) {
	if jobs := otherJobs(env, a.names); jobs != nil {
		return describeRunning(jobs[0]), nil
	}
	return value.NewDict(), nil
}

type signalJobArgs struct {
	runningJobArgs
	Signal int `arg:"sig,required" doc:"The signal's number. INT, QUIT, KILL and TERM also end the job."`
}

// termTime is how long a command gets to act on a signal that ends its job.
const termTime = 5 * time.Second

func saltutilSignalJob(ctx context.Context, env *runtime.Env, a signalJobArgs) (string, error) {
	jobs, signal := otherJobs(env, a.names), syscall.Signal(a.Signal)
	if jobs == nil {
		return "", nil
	}
	reached, err := signalPrograms(a.JID, signal)
	switch signal {
	case syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL, syscall.SIGTERM:
		// A job that is more than one command would use the time to go on to its next.
		graceful := reached && strings.HasPrefix(jobs[0].Call.Fun, "cmd.")
		for end := time.Now().Add(termTime); graceful && otherJobs(env, a.names) != nil && time.Now().Before(end); {
			graceful = clock.Sleep(ctx, 20*time.Millisecond) == nil
		}
		env.Jobs.Kill(a.JID)
	default:
		if err != nil {
			return "", err
		} else if !reached {
			return "", fmt.Errorf("the job %s is running no program that could take the signal", a.JID)
		}
	}
	return fmt.Sprintf("Signal %d sent to job %s at pid %d", a.Signal, a.JID, os.Getpid()), nil
}

func signalOne(signal syscall.Signal) func(context.Context, *runtime.Env, runningJobArgs) (string, error) {
	return func(ctx context.Context, env *runtime.Env, a runningJobArgs) (string, error) {
		return saltutilSignalJob(ctx, env, signalJobArgs{a, int(signal)})
	}
}

func signalAll(signal syscall.Signal) func(context.Context, *runtime.Env, none) ([]string, error) {
	return func(ctx context.Context, env *runtime.Env, _ none) (reports []string, failures error) {
		// The newest goes first, so that no job which waits gets the slot of one that was killed.
		for _, job := range slices.Backward(otherJobs(env, func(wire.Job) bool { return true })) {
			report, err := signalOne(signal)(ctx, env, runningJobArgs{job.JID})
			reports = append(reports, report)
			failures = errors.Join(failures, err)
		}
		slices.Reverse(reports)
		return reports, failures
	}
}

func saltutilClearCache(_ context.Context, env *runtime.Env, _ none) (bool, error) {
	return true, os.RemoveAll(filepath.Join(env.Config.DataDir, "cache"))
}

type refreshModulesArgs struct {
	_ fn.Ignores `arg:"async"`
}

func saltutilRefreshModules(ctx context.Context, env *runtime.Env, _ refreshModulesArgs) (bool, error) {
	env.ReloadModules()
	_, err := env.Call(ctx, "saltutil.refresh_grains", fn.Args{})
	return true, err
}

// FingerArgs are those of a function that returns a fingerprint.
type FingerArgs struct {
	Hash string `arg:"hash_type" default:"sha256" doc:"Only sha256."`
}

// Check refuses a hash that Natron does not use for fingerprints.
func (a FingerArgs) Check() error {
	if a.Hash != "sha256" {
		return fmt.Errorf("hash_type is %q, and Natron's fingerprints are sha256", a.Hash)
	}
	return nil
}

func keyFinger(_ context.Context, env *runtime.Env, a FingerArgs) (string, error) {
	key, err := bus.ReadKey(filepath.Join(env.Config.DataDir, bus.MinionKeyFile))
	if errors.Is(err, os.ErrNotExist) {
		err = errors.New("this minion has no key yet; it makes one when it first starts")
	}
	return bus.Fingerprint(key.Public()), errors.Join(a.Check(), err)
}

func keyFingerMaster(_ context.Context, env *runtime.Env, a FingerArgs) (string, error) {
	if env.Jobs != nil && env.Master != nil {
		if client, err := env.Master(); err == nil && client.Identity().Fingerprint != "" {
			return client.Identity().Fingerprint, a.Check()
		}
	}
	if given := env.Config.Fingerprints(); given != nil {
		return given[0], a.Check()
	}
	pins, err := os.ReadFile(filepath.Join(env.Config.DataDir, bus.PinFile))
	words := strings.Fields(string(pins))
	if errors.Is(err, os.ErrNotExist) || err == nil && len(words) == 0 {
		err = errors.New("this minion has not met a master yet")
	}
	return append(words, "")[0], errors.Join(a.Check(), err)
}
