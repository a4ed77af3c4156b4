package runners

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/version"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

var (
	presentRunner = fn.New("manage.present", "List the minions that are connected. No job is sent.", managePresent, fn.ReadOnly)
	absentRunner  = fn.New("manage.not_present", "List the accepted minions that are not connected. No job is sent.", manageAbsent, fn.ReadOnly)
)

func manageRunners() []*Func {
	return append([]*Func{
		fn.New("manage.status", "Ping minions, and list those that are up and those that are down.", manageStatus, fn.ReadOnly),
		fn.New("manage.up", "List the minions that answer a ping.", manageUp, fn.ReadOnly),
		fn.New("manage.down", "List the minions that do not answer a ping.", manageDown, fn.Repeatable),
		fn.New("manage.versions", "Compare what test.version gives on each minion with the master's. With salt_protocol, also list the minions by kind.", manageVersions, fn.ReadOnly),
		presentRunner, presentRunner.Alias("manage.list_state"), presentRunner.Alias("manage.alived"),
		presentRunner.Alias("manage.joined"), presentRunner.Alias("manage.allowed"), presentRunner.Alias("manage.reaped"),
		absentRunner, absentRunner.Alias("manage.list_not_state"), absentRunner.Alias("manage.not_alived"),
		absentRunner.Alias("manage.not_joined"), absentRunner.Alias("manage.not_allowed"), absentRunner.Alias("manage.not_reaped"),
	}, modules.SyncFunctions(syncedOnMaster, func(env *Env) *runtime.Env { return env.Host.Env(env.JID, env.User) })...)
}

// syncedOnMaster are the kinds of custom module that the saltutil runners know.
var syncedOnMaster = strings.Fields(`clouds modules states grains renderers returners output proxymodules runners wheel engines
	thorium queues pillar utils sdb cache fileserver tops tokens serializers executors roster auth`)

type pingArgs struct {
	Target     any           `arg:"tgt" doc:"The minions to ask; all by default."`
	TargetType string        `arg:"tgt_type" default:"glob" doc:"The type of the target."`
	Timeout    time.Duration `arg:"timeout" doc:"Time within which a minion must start the job; the master's timeout by default."`
	Gather     time.Duration `arg:"gather_job_timeout" doc:"Further time for its answer; the master's gather_job_timeout by default."`
}

// ask runs a function on the targets. It returns the answers by minion, and those who gave none.
func (a pingArgs) ask(ctx context.Context, env *Env, function string) (answers *value.Dict, silent []string, err error) {
	spec := wire.Spec{
		Kind: wire.Local, Call: wire.Call{Fun: function}, Target: value.Box{V: cmp.Or[any](a.Target, "*")}, TargetType: a.TargetType,
		User: env.User, TTL: cmp.Or(a.Timeout, env.Config.Timeout),
	}
	job, err := jobs.Decide(env.Jobs, func(tx *store.Tx) (*record.Job, error) {
		return env.Jobs.Start(tx, spec, env.Effect, record.Owner{})
	}, &spec)
	if errors.Is(err, jobs.ErrNoMatch) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	byMinion := map[string]any{}
	deadline := time.Now().Add(spec.TTL + cmp.Or(a.Gather, env.Config.GatherJobTimeout))
	for progress := (wire.Progress{JID: job.JID}); progress.Have < len(job.Minions) && time.Now().Before(deadline); {
		next, _, err := env.Jobs.Await(ctx, progress, time.Until(deadline))
		if err != nil {
			return nil, nil, err
		}
		for _, ret := range next.Returns {
			progress.Have++
			if ret.Verdict == wire.Returned {
				byMinion[ret.Minion] = ret.Value.V
			}
		}
	}
	answers = value.From(byMinion).(*value.Dict)
	return answers, slices.DeleteFunc(slices.Clone(job.Minions), func(id string) bool { return answers.Has(id) }), nil
}

type statusArgs struct {
	Output bool `arg:"output" doc:"Has no effect."`
	pingArgs
}

func manageStatus(ctx context.Context, env *Env, a statusArgs) (*value.Dict, error) {
	answers, down, err := a.ask(ctx, env, "test.ping")
	return value.NewDict("up", answers.Keys(), "down", down), err
}

func manageUp(ctx context.Context, env *Env, a pingArgs) ([]any, error) {
	answers, _, err := a.ask(ctx, env, "test.ping")
	return answers.Keys(), err
}

type downArgs struct {
	RemoveKeys bool `arg:"removekeys" doc:"Delete the keys of those minions."`
	pingArgs
}

func manageDown(ctx context.Context, env *Env, a downArgs) ([]string, error) {
	_, down, err := a.ask(ctx, env, "test.ping")
	if err == nil && a.RemoveKeys {
		_, err = keyDelete(ctx, env, matchArgs[idGlobs]{down})
	}
	return down, err
}

func manageVersions(ctx context.Context, env *Env, _ none) (*value.Dict, error) {
	answers, down, err := pingArgs{}.ask(ctx, env, "test.version")
	report := value.NewDict("Master", version.Salt)
	note := func(label string, minion, release any) {
		value.Merge(report, value.NewDict(label, value.NewDict(minion, release)), false)
	}
	labels := []string{"Minion requires update", "Up to date", "Minion newer than master"}
	for minion, release := range answers.All() {
		note(labels[1+slices.Compare(releaseNumbers(value.Str(release)), releaseNumbers(version.Salt))], minion, release)
	}
	for _, minion := range down {
		note("Minion offline", minion, false)
	}
	kinds := map[string]string{"salt": "Salt minions", "natron": "Natron minions"}
	stopped := env.View(func(s *store.State) {
		if env.ParseSaltKey == nil {
			return
		}
		for minion, release := range answers.All() {
			note(kinds[wire.KeyKind(s.Accepted(value.Str(minion)))], minion, release)
		}
	})
	return report, errors.Join(err, stopped)
}

func releaseNumbers(release string) (numbers []int) {
	for part := range strings.SplitSeq(release, ".") {
		n, _ := strconv.Atoi(part) // what is no number is older than any
		numbers = append(numbers, n)
	}
	return numbers
}

type presenceArgs struct {
	Subset fn.Names `arg:"subset" doc:"Consider only these ids."`
	ShowIP bool     `arg:"show_ip" doc:"Return a map from each connected minion to its address."`
}

// peers returns the accepted minions that are connected, or those that are not.
func (a presenceArgs) peers(env *Env, connected bool) (peers []bus.Peer, ids []string, err error) {
	err = env.View(func(s *store.State) {
		considered := slices.Compact(slices.Sorted(slices.Values(a.Subset)))
		if a.Subset == nil {
			considered = s.Keys.Keys()
		}
		for _, id := range considered {
			if key := s.Accepted(id); key != "" && env.Jobs.Connected(s, id) == connected {
				peers = append(peers, bus.Peer{Minion: id, Key: key})
				ids = append(ids, id)
			}
		}
	})
	return peers, ids, err
}

func managePresent(_ context.Context, env *Env, a presenceArgs) (any, error) {
	peers, ids, err := a.peers(env, true)
	if err != nil || !a.ShowIP {
		return ids, err
	}
	addresses, err := env.Addresses()
	present := value.NewDict()
	for _, peer := range peers {
		present.Set(peer.Minion, addresses[peer.Caller()])
	}
	return present, err
}

func manageAbsent(_ context.Context, env *Env, a presenceArgs) ([]string, error) {
	_, ids, err := a.peers(env, false)
	return ids, err
}

func minionsConnected(ctx context.Context, env *Env, _ none) (any, error) {
	return managePresent(ctx, env, presenceArgs{})
}
