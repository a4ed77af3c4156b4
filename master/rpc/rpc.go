// Package rpc is the master's NATS door: it turns a peer of the bus into a caller, and its request into a call of a service.
package rpc

import (
	"context"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/top"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/backup"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/credentials"
	"github.com/natronhq/natron/master/events"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/keys"
	"github.com/natronhq/natron/master/mine"
	"github.com/natronhq/natron/master/peer"
	"github.com/natronhq/natron/master/pillars"
	"github.com/natronhq/natron/master/reactions"
	"github.com/natronhq/natron/master/submit"
	"github.com/natronhq/natron/master/uploads"
	"github.com/natronhq/natron/master/views"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
)

// Services are what the door leads to.
type Services struct {
	Intake      *intake.Service
	Keys        *keys.Service
	Files       fileserver.Service
	Pillars     *pillars.Service
	Mine        *mine.Service
	Peer        *peer.Service
	Uploads     *uploads.Service
	Submit      *submit.Service
	Events      *events.Service
	Reactions   *reactions.Service
	Views       *views.Service
	Credentials *credentials.Service
	Backup      *backup.Service
	Connections *connect.Service
	Status      func(context.Context) (wire.ClusterStatus, error)
	// TreeOptions are the master's options that minions render with.
	TreeOptions *value.Dict
	// Tops returns what master_tops give a minion.
	Tops func(context.Context, wire.Caller, runtime.TopsOrder) ([]top.Selection, error)
	// FilesFromLeader has only the leader serve files.
	FilesFromLeader bool
}

// Register has a server answer every method in the term that it begins next.
func Register(server *bus.Server, s *Services) {
	fileAudience := bus.Minions | bus.Commands
	if !s.FilesFromLeader {
		fileAudience |= bus.Anywhere
	}

	bus.Handle(server, wire.Send, bus.Minions|bus.Commands, withCaller(s.Intake.Send))
	bus.Handle(server, wire.Sync, bus.Minions, withCaller(s.Intake.Sync))
	bus.Handle(server, wire.Deliver, bus.Commands, deliveries(s.Intake))
	bus.Handle(server, modules.RevokeMethod, bus.Minions, withCaller(s.Keys.Revoke))
	bus.Handle(server, wire.ExportSalt, bus.Commands, withCaller(s.Keys.ExportSalt))

	bus.Handle(server, fileserver.EnvsMethod, fileAudience, forAudience(s.Files.Envs))
	bus.Handle(server, fileserver.EntriesMethod, fileAudience, forAudience(s.Files.Entries))
	bus.Handle(server, fileserver.DescribeMethod, fileAudience, forAudience(s.Files.Describe))
	bus.Handle(server, fileserver.ChunkMethod, fileAudience, forAudience(s.Files.Chunk))
	bus.Handle(server, runtime.TreeOptionsMethod, bus.Minions, constant(s.TreeOptions))
	bus.Handle(server, runtime.TopsMethod, bus.Minions, withCaller(s.Tops))
	bus.Handle(server, runtime.PillarMethod, bus.Minions, withCaller(s.Pillars.Compile))
	bus.Handle(server, runtime.MineGetMethod, bus.Minions, withCaller(s.Mine.Read))
	bus.Handle(server, runtime.MinePutMethod, bus.Minions, withCaller(s.Mine.Change))
	bus.Handle(server, modules.PushMethod, bus.Minions, withCaller(s.Uploads.Store))
	bus.Handle(server, wire.Publish, bus.Minions, withCaller(s.Peer.Publish))
	bus.Handle(server, wire.AwaitPublished, bus.Minions, withCaller(s.Peer.Await))

	bus.Handle(server, wire.Submit, bus.Commands, withCaller(s.Submit.Submit))
	bus.Handle(server, wire.SubmitAs, bus.Commands, forAudience(s.Submit.SubmitAs))
	bus.Handle(server, wire.Await, bus.Commands|bus.Anywhere, forAudience(s.Submit.Await))
	bus.Handle(server, wire.Preview, bus.Commands, forAudience(s.Submit.Preview))
	bus.Handle(server, wire.Inspect, bus.Commands, forAudience(s.Submit.Inspect))
	bus.Handle(server, wire.Consult, bus.Commands, forAudience(s.Submit.Consult))

	bus.Handle(server, wire.Follow, bus.Commands|bus.Anywhere, forAudience(s.Events.Follow))
	bus.Handle(server, wire.SearchEvents, bus.Commands|bus.Anywhere, forAudience(s.Events.Search))
	bus.Handle(server, wire.Remember, bus.Commands|bus.WaitForLeader, forAudience(s.Events.Remember))
	bus.Handle(server, wire.Forget, bus.Commands, forAudience(s.Events.Forget))
	bus.Handle(server, wire.Bookmarks, bus.Commands, forAudience(s.Events.Bookmarks))
	bus.Handle(server, wire.Subscribers, bus.Commands, withoutRequest(s.Events.Subscribers))
	bus.Handle(server, connect.StatusMethod, bus.Commands, withoutRequest(s.Connections.Status))
	bus.Handle(server, wire.Why, bus.Commands, forAudience(s.Events.Why))

	bus.Handle(server, wire.RuleStatus, bus.Commands, forAudience(s.Reactions.Status))
	bus.Handle(server, wire.RuleRetry, bus.Commands, forAudience(s.Reactions.Retry))
	bus.Handle(server, wire.RuleFailures, bus.Commands, forAudience(s.Reactions.Failures))
	bus.Handle(server, wire.RuleGrains, bus.Commands, forAudience(s.Reactions.Grains))
	bus.Handle(server, wire.RuleProblems, bus.Commands, forAudience(s.Reactions.Problems))
	bus.Handle(server, wire.SearchFailures, bus.Commands, forAudience(s.Reactions.SearchFailures))
	bus.Handle(server, wire.RetryOutcome, bus.Commands, forAudience(s.Reactions.RetryOutcome))
	bus.Handle(server, wire.SearchDecisions, bus.Commands, forAudience(s.Reactions.SearchDecisions))
	bus.Handle(server, wire.TryEvent, bus.Commands, forAudience(s.Reactions.Try))

	bus.Handle(server, wire.ListRuns, bus.Commands, forAudience(s.Views.ListRuns))
	bus.Handle(server, wire.SearchRuns, bus.Commands, forAudience(s.Views.SearchRuns))
	bus.Handle(server, wire.ListApprovals, bus.Commands, forAudience(s.Views.ListApprovals))
	bus.Handle(server, wire.ShowRun, bus.Commands, forAudience(s.Views.ShowRun))
	bus.Handle(server, wire.OutlineRun, bus.Commands, forAudience(s.Views.OutlineRun))
	bus.Handle(server, wire.ShowStep, bus.Commands, forAudience(s.Views.ShowStep))
	bus.Handle(server, wire.ListItems, bus.Commands, forAudience(s.Views.ListItems))
	bus.Handle(server, wire.ShowItem, bus.Commands, forAudience(s.Views.ShowItem))
	bus.Handle(server, wire.JobOutcomes, bus.Commands, forAudience(s.Views.JobOutcomes))
	bus.Handle(server, wire.JobReturn, bus.Commands, forAudience(s.Views.JobReturn))
	bus.Handle(server, wire.ShowFleet, bus.Commands, forAudience(s.Views.ShowFleet))
	bus.Handle(server, views.ShowMinionMethod, bus.Commands, forAudience(s.Views.ShowMinion))
	bus.Handle(server, views.RefusedKeysMethod, bus.Commands, forAudience(s.Views.RefusedKeys))
	bus.Handle(server, views.SearchJobsMethod, bus.Commands, forAudience(s.Views.SearchJobs))
	bus.Handle(server, views.ShowJobMethod, bus.Commands, forAudience(s.Views.ShowJob))

	bus.Handle(server, wire.Grant, bus.Commands, forAudience(s.Credentials.Grant))
	bus.Handle(server, wire.Identify, bus.Commands, forAudience(s.Credentials.Identify))
	bus.Handle(server, wire.Revoke, bus.Commands, forAudience(s.Credentials.Revoke))
	bus.Handle(server, wire.ResumeToken, bus.Commands, forAudience(s.Credentials.Resume))
	bus.Handle(server, wire.ListTokens, bus.Commands, forAudience(s.Credentials.ListTokens))
	bus.Handle(server, wire.FollowAs, bus.Commands, forAudience(s.Credentials.FollowAs))

	bus.Handle(server, wire.Status, bus.Commands|bus.Always, withoutRequest(s.Status))
	bus.Handle(server, wire.Backup, bus.Commands|bus.Always, forAudience(backup.Sender(s.Backup.WriteBackup)))
	bus.Handle(server, wire.Checkpoint, bus.Members|bus.Always, forAudience(backup.Sender(s.Backup.WriteCheckpoint)))
}
