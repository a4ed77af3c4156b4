// Package install is the part of a deployment that runs on the new machine. The master uploads the binary, starts its
// subcommand with no argument, and sends a Plan on standard input.
package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// Subcommand is the hidden command that calls Run.
const Subcommand = "cloud-install"

// Action is what a plan asks for.
type Action string

// The actions. Each may be repeated.
const (
	// Install puts the files in place and starts the daemons, or leaves the start to the plan's script.
	Install Action = "install"
	// Confirm succeeds once the machine's own master is up, and has been answered by the minion if that is its own.
	Confirm Action = "confirm"
	// Remove stops the minion, and deletes its configuration and its key.
	Remove Action = "remove"
)

// Plan is what the master sends.
type Plan struct {
	Action Action
	// Root is the folder below which all is installed, and Binary the upload.
	Root, Binary string
	// Minion and Master are the configurations, or nil for a daemon that is not wanted.
	Minion, Master *value.Dict
	// OwnMaster is set if the minion belongs to the master on this machine.
	OwnMaster bool
	Seed      []byte
	// Script is the user's own. It is not run again under the same Attempt once it has succeeded.
	Script                string
	ScriptArgs, ScriptEnv []string
	Attempt               string
	// AnswerTimeout is how long a daemon gets to answer.
	AnswerTimeout time.Duration `cbor:"Patience"`
}

func (p *Plan) path(names ...string) string { return filepath.Join(p.Root, filepath.Join(names...)) }
func (p *Plan) configDir() string           { return p.path("etc", "salt") }
func (p *Plan) program() string             { return p.path("usr", "local", "bin", "natron") }
func (p *Plan) stateFile(name string) string {
	return p.path("var", "lib", "natron", "install", name)
}

// Run carries out the plan on its input. Links are the names under which the binary is to be found too.
func Run(ctx context.Context, input io.Reader, links []string) error {
	p := &Plan{}
	if err := wire.Decoding.NewDecoder(input).Decode(p); err != nil {
		return fmt.Errorf("this command is for the master to run; it has sent no plan: %w", err)
	}
	if p.Action == Confirm {
		return p.confirm(ctx)
	}
	for _, dir := range []string{p.configDir(), filepath.Dir(p.program()), p.path("var", "lib"), p.path("var", "log")} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return fmt.Errorf("%w; log in as root, or set sudo", err)
		}
	}
	// What a master started before it crashed may still be at work.
	lock, err := lockFile(p.stateFile("lock"))
	if err != nil {
		return err
	}
	defer lock.Close()
	if p.Action == Remove {
		return p.remove(ctx)
	}
	if err := p.placeBinary(links); err != nil {
		return err
	}
	return p.install(ctx)
}

func (p *Plan) install(ctx context.Context) error {
	key, err := bus.ParseKey(p.Seed)
	if err != nil {
		return err
	}
	if p.Master != nil {
		if err := p.configureMaster(); err != nil {
			return err
		}
	}
	var minion *config.Minion
	if p.Minion != nil {
		if minion, err = p.configureMinion(key); err != nil {
			return err
		}
	}
	if p.Script != "" {
		err = p.runScript(ctx)
	} else if p.Master != nil {
		err = p.restart(ctx, "master")
	}
	if err == nil && p.OwnMaster {
		err = p.withMaster(ctx, func(ctx context.Context, c *client.Client) error {
			_, err := c.Call(ctx, wire.Wheel, wire.CallOf("key.preseed", fn.Call(minion.ID, key.Public())))
			return err
		})
	}
	if err == nil && p.Script == "" && p.Minion != nil {
		err = p.restart(ctx, "minion")
	}
	return err
}

// placeBinary copies the upload, whose folder may belong to a user other than root.
func (p *Plan) placeBinary(links []string) error {
	from, err := os.Open(p.Binary)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := writeAtomically(p.program(), from, 0o755); err != nil {
		return err
	}
	for _, name := range links {
		if err := os.Symlink("natron", filepath.Join(filepath.Dir(p.program()), name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// replace writes a file that only its owner can read, and keeps the first one that it replaces as NAME.bak.
func replace(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && !bytes.Equal(old, content) {
		if err := bus.WriteOnce(path+".bak", old); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return writeAtomically(path, bytes.NewReader(content), 0o600)
}

// WriteConfig writes a daemon's configuration into a folder.
func WriteConfig(dir, role string, options *value.Dict) error {
	text, err := yaml.Style{}.Format(options)
	if err != nil {
		return err
	}
	return replace(filepath.Join(dir, role), []byte(text))
}

// configureMaster also pins the minion to the new master, whose key never leaves this machine.
func (p *Plan) configureMaster() error {
	if err := WriteConfig(p.configDir(), "master", p.Master); err != nil {
		return err
	}
	cfg, err := config.LoadMaster(p.configDir())
	if err != nil {
		return err
	}
	authority, err := bus.EnsureKey(filepath.Join(cfg.DataDir, bus.AuthorityFile))
	if p.OwnMaster {
		p.Minion.Set("master_finger", bus.Fingerprint(authority.Public()))
	}
	return err
}

func (p *Plan) configureMinion(key bus.Key) (*config.Minion, error) {
	if err := WriteConfig(p.configDir(), "minion", p.Minion); err != nil {
		return nil, err
	}
	cfg, err := config.LoadMinion(p.configDir())
	if err != nil {
		return nil, err
	}
	if cfg.ID != p.Minion.Str("id") {
		return nil, cfg.Errorf("id", "this machine already has the id %s", cfg.ID)
	}
	return cfg, replace(filepath.Join(cfg.DataDir, bus.MinionKeyFile), key.Seed())
}

func (p *Plan) runScript(ctx context.Context) error {
	done, path, logPath := p.stateFile("script.done"), p.stateFile("script"), p.stateFile("script.log")
	if attempt, err := os.ReadFile(done); err == nil && string(attempt) == p.Attempt {
		return nil
	}
	if !strings.HasPrefix(p.Script, "#!") {
		p.Script = "#!/bin/sh\n" + p.Script
	}
	if err := os.WriteFile(path, []byte(p.Script), 0o700); err != nil {
		return err
	}
	defer os.Remove(path)
	// A file, since a daemon that the script starts would hold a pipe open. It stays here: it may show secrets.
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	script := exec.CommandContext(ctx, path, p.ScriptArgs...)
	script.Stdout, script.Stderr = log, log
	script.Env = slices.Concat(os.Environ(), []string{
		"PATH=" + filepath.Dir(p.program()) + ":" + os.Getenv("PATH"), "SALT_CONFIG_DIR=" + p.configDir(),
	}, p.ScriptEnv)
	if err := script.Run(); err != nil {
		return fmt.Errorf("the deploy script failed (%w); its output is in %s", err, logPath)
	}
	return os.WriteFile(done, []byte(p.Attempt), 0o600)
}

// withMaster calls f once the master on this machine is up.
func (p *Plan) withMaster(ctx context.Context, f func(context.Context, *client.Client) error) error {
	cfg, err := config.LoadMaster(p.configDir())
	if err != nil {
		return err
	}
	for deadline := time.Now().Add(p.AnswerTimeout); ; {
		c, err := client.Dial(cfg, nil)
		if err == nil {
			defer c.Close()
			ctx, cancel := context.WithTimeout(ctx, 2*p.AnswerTimeout)
			defer cancel()
			return f(ctx, c)
		}
		if time.Now().After(deadline) || clock.Sleep(ctx, 100*time.Millisecond) != nil {
			return fmt.Errorf("the new master did not come up (%w); %s", err, p.logTail("master"))
		}
	}
}

// Ping returns the job by which a new minion shows that it answers.
func Ping(id, user string, timeout time.Duration) wire.Spec {
	return wire.Spec{
		Kind: wire.Local, Call: wire.Call{Fun: "test.ping"}, User: user,
		Target: value.Box{V: value.NewList(id)}, TargetType: "list", TTL: timeout,
	}
}

// Answered reports whether the verdicts of a Ping are an answer.
func Answered(returns []wire.Return) bool {
	return len(returns) == 1 && returns[0].Verdict == wire.Returned && returns[0].Code == 0
}

func (p *Plan) confirm(ctx context.Context) error {
	return p.withMaster(ctx, func(ctx context.Context, c *client.Client) error {
		if !p.OwnMaster {
			return nil
		}
		returns, err := c.Run(ctx, Ping(p.Minion.Str("id"), "", p.AnswerTimeout))
		if err == nil && !Answered(returns) {
			err = fmt.Errorf("the minion did not answer its own master within %s; %s", p.AnswerTimeout, p.logTail("minion"))
		}
		return err
	})
}

// remove leaves alone a minion that has been given another key since.
func (p *Plan) remove(ctx context.Context) error {
	cfg, err := config.LoadMinion(p.configDir())
	if err != nil {
		return err
	}
	keyFile := filepath.Join(cfg.DataDir, bus.MinionKeyFile)
	if seed, err := os.ReadFile(keyFile); errors.Is(err, fs.ErrNotExist) || err == nil && !bytes.Equal(seed, p.Seed) {
		return nil
	}
	if err := p.disable(ctx, "minion"); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(p.configDir(), "minion")), os.Remove(keyFile))
}
