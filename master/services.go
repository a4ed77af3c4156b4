package master

import (
	"context"
	"slices"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/backup"
	"github.com/natronhq/natron/master/credentials"
	"github.com/natronhq/natron/master/events"
	"github.com/natronhq/natron/master/extensions"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/keys"
	"github.com/natronhq/natron/master/localjobs"
	"github.com/natronhq/natron/master/mine"
	"github.com/natronhq/natron/master/peer"
	"github.com/natronhq/natron/master/pillars"
	"github.com/natronhq/natron/master/reactions"
	"github.com/natronhq/natron/master/refresh"
	"github.com/natronhq/natron/master/retention"
	"github.com/natronhq/natron/master/rpc"
	"github.com/natronhq/natron/master/salt"
	"github.com/natronhq/natron/master/salt/guards"
	"github.com/natronhq/natron/master/salt/publisher"
	"github.com/natronhq/natron/master/salt/requests"
	"github.com/natronhq/natron/master/salt/takeover"
	"github.com/natronhq/natron/master/schedules"
	"github.com/natronhq/natron/master/submit"
	"github.com/natronhq/natron/master/uploads"
	"github.com/natronhq/natron/master/views"
	"github.com/natronhq/natron/minion"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/orchestrate"
	"github.com/natronhq/natron/runners"
	"github.com/natronhq/natron/runners/cloud"
)

// services are the parts of a master in one term. Those that a door leads to are in Services.
type services struct {
	rpc.Services
	jobs      *jobs.Service
	listeners rpc.Listeners
	refresh   *refresh.Service
	retention *retention.Service
	// takeover is nil without salt_protocol.
	takeover *takeover.Service
	// publisher is nil unless Salt's protocol is on.
	publisher *publisher.Publisher
	// requests is nil without salt_protocol.
	requests *requests.Service
	// observers are given each record, in this order, before its commit.
	observers []store.Observer
}

// newServices builds a term's services, and proposes what they do first once this member leads.
func (p *process) newServices(t *term, host *runtime.Host) (*services, error) {
	cfg, st, log := p.config, t.store, p.options.Log
	s := &services{jobs: &jobs.Service{Config: cfg, Store: st}}
	link, saltJobs, err := p.newLink(t, s.jobs)
	if err != nil {
		return nil, err
	}
	s.jobs.Link, s.publisher = link, saltJobs
	// Runners and the master's own execution functions reach the services through functions and host.
	functions := &runners.Master{
		Config: cfg, Store: st, Jobs: s.jobs, Host: host, Tree: runners.Tree{Backends: host.Own.Files, Pillars: host.Own.Pillar},
		Fingerprint: t.bus.Fingerprint(), Addresses: link.Addresses, Functions: runners.Tables(), RunPages: p.runPages,
	}

	s.Intake = intake.New(st, s.jobs, p.fleet.EventRate, log)
	s.Keys = keys.New(st, p.fleet.keyOptions(cfg), link.Disconnect, t.tasks, log)
	s.Files = fileserver.Service{Source: functions.Backends}
	// The members fetch git remotes at different moments, and only the leader's copy is sure to follow fileserver.update.
	s.FilesFromLeader = slices.Contains(functions.Backends.Names, "gitfs")
	s.TreeOptions = runtime.SharedTreeOptions(cfg.Files)
	s.Tops = host.ServeTops
	s.Pillars = pillars.New(functions.Pillars, st)
	s.Submit = submit.New(st, s.jobs, functions, t.CatchUp)
	s.Events = events.New(st, t)
	s.Views = views.New(st, s.jobs, link.Addresses)
	s.Credentials = credentials.New(st, s.Events)
	s.Backup = backup.NewService(cfg.DataDir, st, t.bus, t.busLog)
	s.Status = func(ctx context.Context) (wire.ClusterStatus, error) { return t.status(ctx, *p.fleet.KeepEvents), nil }
	s.listeners = rpc.Listeners{Server: t.bus, Events: s.Events, Log: log}
	s.refresh = refresh.New(cfg.DataDir, st, functions, t.tasks, log)
	s.retention = retention.New(st, p.fleet.retentionOptions(cfg), t, s.Events, &p.metrics.UnreadRemoved, t.tasks, log)
	local := localjobs.New(functions, t.tasks)
	runs := &orchestrate.Driver{Store: st, Jobs: local, Tasks: t.tasks, NoMatch: jobs.ErrNoMatch, MasterID: cfg.ID, Timeout: cfg.Timeout}
	functions.Cloud = cloud.NewService(t.tasks, cloud.Site{
		Config: cfg, Store: st, Jobs: s.jobs, Host: host, Fingerprint: functions.Fingerprint, Log: log,
	})
	functions.Refreshed = s.refresh.Record
	functions.SendEvent = s.Intake.SendFromRunner
	host.Send = s.Intake.SendFromFunction
	host.Runner = functions.CallFrom
	host.MasterTables = functions.PythonTables
	localjobs.AddMasterFunctions(host)

	// The rest read options of their own, which may be wrong.
	if s.Mine, err = mine.New(cfg, st, log); err != nil {
		return nil, err
	}
	host.Mine = s.Mine
	if s.Uploads, err = uploads.New(cfg); err != nil {
		return nil, err
	}
	if s.Peer, err = peer.New(s.jobs, log); err != nil {
		return nil, err
	}
	p.metrics.SetRemotes(functions.Backends.Mirrors, functions.Pillars.Mirrors)
	functions.Backends.Mirrors.Keep(t.ctx)
	functions.Pillars.Mirrors.Keep(t.ctx)
	if s.Reactions, err = reactions.New(functions, p.cluster != nil || p.terms > 1, t.tasks, log); err != nil {
		return nil, err
	}
	functions.Rules = s.Reactions.Rules
	saltOptions, err := config.Section[salt.Options](cfg.Files)
	if err != nil {
		return nil, err
	}
	if saltOptions.Enabled {
		s.takeover = takeover.New(cfg, st, log)
		s.jobs.Inspector = &guards.Inspector{Term: t.ctx, Store: st, Files: functions.Backends, Options: s.TreeOptions, Pillars: functions.Pillars}
		functions.ParseSaltKey = takeover.StoredKey
		if s.requests, err = p.newRequests(t, s); err != nil {
			return nil, err
		}
		salt.Register(t.bus, salt.Services{Minions: s.answerSaltMinion, Recognizes: s.requests.Recognizes})
	}
	returners, err := config.Section[extensions.Options](cfg.Files)
	if err != nil {
		return nil, err
	}
	engines, err := minion.ReadEngines(cfg.Files)
	if err != nil {
		return nil, err
	}
	if functions.Schedule, err = schedules.Read(cfg, host); err != nil {
		return nil, err
	}
	scheduler := schedules.New(functions.Schedule, st, s.jobs, host, t.tasks, log)
	if s.Connections, err = t.newConnections(s, host); err != nil {
		return nil, err
	}
	beginThorium, err := reactions.NewThorium(functions, engines, t.tasks, log)
	if err != nil {
		return nil, err
	}

	// The order matters for the first record of a leader, at which each resumes its work, and for the order of the records
	// that they append.
	s.observers = []store.Observer{
		// Jobs are first: all the others start jobs or read their state, and must find the inherited ones dealt with.
		s.jobs.Observe,
		// Keys come before all that starts work, so that a minion whose key is gone is disconnected first.
		s.Keys.Observe, s.Intake.Observe, s.listeners.Observe,
		// Local jobs come before runs: they give up the jobs that the last leader left, so no job that a run starts again is
		// taken for one, and they drop a run's pillar before its next step starts.
		local.Observe, local.ReloadPillar, runs.Observe,
		// Work that is under way goes on before new work begins.
		s.Reactions.Observe, functions.Cloud.Observe, scheduler.Observe,
		// These append nothing, and act only after the commit.
		s.Credentials.Observe, t.observeClock, p.metrics.Observe,
	}
	if s.requests != nil {
		s.observers = append(s.observers, s.requests.Observe)
	}
	st.Go(s.takeover.Begin)
	st.Go(s.Reactions.Begin)
	st.Go(extensions.New(returners, engines, st, host, t.tasks, log).Begin)
	st.Go(beginThorium)
	st.Go(s.Connections.Begin)
	st.Go(s.Credentials.RemoveExpired)
	return s, st.View(s.listeners.Set)
}

func (o FleetOptions) keyOptions(cfg *config.Master) keys.Options {
	return keys.Options{
		AutoAccept: cfg.AutoAccept, AllowRevoke: o.AllowKeyRevoke, MaxPendingKeys: o.MaxPendingKeys,
		RootDir: cfg.RootDir, AutosignFile: o.AutosignFile, AutorejectFile: o.AutorejectFile,
	}
}

func (o FleetOptions) retentionOptions(cfg *config.Master) retention.Options {
	return retention.Options{
		KeepJobs: *o.KeepJobs, KeepRuns: *o.KeepRuns, KeepEvents: *o.KeepEvents, MaxStorage: int64(o.MaxStorage), DataDir: cfg.DataDir,
	}
}
