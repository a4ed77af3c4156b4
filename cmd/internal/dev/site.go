// Package dev runs a whole site on one machine, in a folder that is thrown away: "natron dev" and "natron demo".
package dev

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion"
)

// Minions are the ids that a site has unless others are asked for.
var Minions = []string{"web1", "web2", "db1"}

// startTime is how long a site gets to come up.
const startTime = time.Minute

// Site is the configuration of a master and its minions, on loopback. Dir is the master's configuration folder, and
// MinionDir a minion's.
type Site struct {
	Dir     string
	Minions []string
}

// NewSite writes a site's configuration into a folder, with a free port, over a state tree.
func NewSite(dir, tree string, minions []string) (*Site, error) {
	port, err := freeport.Reserve()
	if err != nil {
		return nil, err
	}
	err = writeConfig(filepath.Join(dir, "master"), value.NewDict(
		"id", "master", "root_dir", dir, "interface", "127.0.0.1", "ret_port", port, "include", filepath.Join(tree, "*.conf"),
		"file_roots", value.NewDict("base", []string{tree}), "pillar_roots", value.NewDict("base", []string{filepath.Join(tree, "pillar")})))
	for i := 0; i < len(minions) && err == nil; i++ {
		id, home := minions[i], filepath.Join(dir, "minions", minions[i])
		if err = wire.CheckID(id); err == nil {
			err = writeConfig(filepath.Join(home, "minion"), value.NewDict(
				"id", id, "root_dir", home, "master", "127.0.0.1", "master_port", port, "acceptance_wait_time", 0.05))
		}
	}
	return &Site{dir, minions}, err
}

func writeConfig(path string, options *value.Dict) error {
	text, err := yaml.Style{}.Format(options)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

// MinionDir returns a minion's configuration folder.
func (s *Site) MinionDir(id string) string { return filepath.Join(s.Dir, "minions", id) }

// RunMinion runs one minion until the context ends.
func (s *Site) RunMinion(ctx context.Context, id string, log *slog.Logger) error {
	cfg, err := config.LoadMinion(s.MinionDir(id))
	if err != nil {
		return err
	}
	return minion.Run(ctx, cfg, log.With("minion", id))
}

// Dial connects to the master, once that is up.
func (s *Site) Dial(ctx context.Context) (*client.Client, error) {
	cfg, err := config.LoadMaster(s.Dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(startTime); ; {
		c, err := client.Dial(cfg, nil)
		if err == nil || time.Now().After(deadline) {
			return c, err
		}
		if err := clock.Sleep(ctx, 20*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// Enrol makes a minion's key and has the master accept it. Auto_accept would let in any user of this machine.
func (s *Site) Enrol(ctx context.Context, c *client.Client, id string) error {
	cfg, err := config.LoadMinion(s.MinionDir(id))
	if err != nil {
		return err
	}
	key, err := bus.EnsureKey(filepath.Join(cfg.DataDir, bus.MinionKeyFile))
	if err == nil {
		_, err = c.Call(ctx, wire.Wheel, wire.CallOf("key.preseed", fn.Call(id, key.Public())))
	}
	return err
}

// Start runs the minions in a group, and returns once each has answered.
func (s *Site) Start(ctx context.Context, c *client.Client, group *errgroup.Group, log *slog.Logger) error {
	for _, id := range s.Minions {
		if err := s.Enrol(ctx, c, id); err != nil {
			return err
		}
		group.Go(func() error { return s.RunMinion(ctx, id, log) })
	}
	ping := wire.Spec{Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, Target: value.Box{V: "*"}, TTL: startTime}
	returns, err := c.Run(ctx, ping)
	for _, ret := range returns {
		if ret.Code != 0 {
			return fmt.Errorf("the minion %s did not start", ret.Minion)
		}
	}
	return err
}
