package minion

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/python"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/grains"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states"
)

// Functions returns every built-in execution function.
var Functions = sync.OnceValue(func() fn.Table[*runtime.Env] { return fn.NewTable(modules.Builtin(), states.Functions()) })

// NewHost returns a place for functions to run that has no master, and reads this machine's own roots.
func NewHost(cfg *config.Minion, log *slog.Logger) (*runtime.Host, error) {
	store, err := grains.Load(cfg)
	if err != nil {
		return nil, err
	}
	host := &runtime.Host{Config: cfg, Grains: store, Functions: Functions(), Log: log, Secrets: &runtime.Secrets{}}
	if host.Python, err = python.New(&cfg.Common, log); err != nil {
		return nil, err
	}
	host.Vault = modules.NewVault(host)
	store.Custom = host.CustomGrains
	if host.GPG, err = pillar.NewGPG(cfg.Files); err != nil {
		return nil, err
	}
	if cfg.Opts.Str("__role") != "master" {
		host.Held = &runtime.HeldPillar{}
	}
	if cfg.FileClient != "local" && cfg.MasterType != "disable" {
		host.Files = fileserver.Roots(cfg.FileRoots)
		return host, nil
	}
	return host, host.UseOwnTree()
}

// attach gives a host its master, which also serves its files, pillar and mine unless file_client is local.
func attach(host *runtime.Host, master func() (*bus.Client, error)) {
	host.Master = master
	if host.Config.FileClient != "local" {
		host.Files = fileserver.Remote{Master: masterFiles(master), Cache: filepath.Join(host.Config.DataDir, "cache", "files")}
		host.Mine = runtime.RemoteMine(master)
	}
}

// checkItem refuses what the master would refuse.
func checkItem(minion string, item wire.Item) error {
	if item.Event == nil {
		return nil
	}
	return wire.MinionCaller(minion, "").CheckEvent(item.Event.Tag, item.Event.Data.V)
}

// NewCaller returns the host of salt-call, and what closes it. It connects to the master only when that is needed.
func NewCaller(cfg *config.Minion, local bool, log *slog.Logger) (*runtime.Host, func(), error) {
	if local {
		masterless := *cfg
		masterless.FileClient, cfg = "local", &masterless
	}
	host, err := NewHost(cfg, log)
	if err != nil {
		return nil, nil, err
	}
	host.Daemon = func(ctx context.Context, job wire.Job) (any, error) { return callDaemon(ctx, cfg, job) }
	if cfg.FileClient == "local" || cfg.MasterType == "disable" {
		return host, func() {}, nil
	}
	connected := make(chan *bus.Client, 1)
	attach(host, sync.OnceValues(func() (*bus.Client, error) {
		client, err := dialAny(cfg)
		if err == nil {
			connected <- client
		}
		return client, err
	}))
	host.Send = func(ctx context.Context, item wire.Item) error { return sendDirect(ctx, host, item) }
	return host, func() {
		if len(connected) > 0 {
			(<-connected).Close()
		}
	}, nil
}

// sendDirect sends an item where there is no daemon to keep it.
func sendDirect(ctx context.Context, host *runtime.Host, item wire.Item) error {
	if err := checkItem(host.Config.ID, item); err != nil {
		return err
	}
	client, err := host.Master()
	if err != nil {
		return err
	}
	host.Env("", "").LearnSecrets(ctx)
	host.Secrets.MarkItem(item)
	receipt, err := bus.Call(ctx, client, wire.Send, wire.Batch{First: wire.Number{Epoch: rand.Uint64(), Counter: 1}, Items: []wire.Item{item}})
	if why := receipt.Refused[0]; why != "" {
		return errors.New(why)
	}
	return err
}
