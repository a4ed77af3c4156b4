package dev

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
)

// Serve runs a site over a state tree and prints its events, until the context ends.
func Serve(parent context.Context, tree string, minions []string, out io.Writer, log *slog.Logger) error {
	tree, err := filepath.Abs(tree)
	if err != nil {
		return err
	}
	if _, err := os.ReadDir(tree); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "natron-dev")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	site, err := NewSite(dir, tree, minions)
	if err != nil {
		return err
	}
	if err := site.enableAPI(); err != nil {
		return err
	}
	cfg, err := config.LoadMaster(dir)
	if err != nil {
		return err
	}
	for _, option := range []string{"root_dir", "interface", "ret_port"} {
		if cfg.Origins[option] != filepath.Join(dir, "master") {
			return cfg.Errorf(option, "natron dev chooses %s itself, to stay on loopback and away from a real master's data", option)
		}
	}
	console, err := consoleAddress(cfg)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(parent)
	group.Go(func() error { return master.Run(ctx, cfg, master.Options{Log: log}) })
	group.Go(func() error {
		c, err := site.Dial(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		if err := site.Start(ctx, c, group, log); err != nil {
			return err
		}
		fmt.Fprintf(out, "A master and the minions %s are serving %s.\n\n", strings.Join(minions, ", "), tree)
		if console != "" {
			link, err := consoleLink(ctx, c, console)
			if err != nil {
				return err
			}
			fmt.Fprintf(out, "This link opens the console. Whoever has it can run commands as you:\n\n  %s\n\n", link)
		}
		fmt.Fprint(out, "In another terminal:\n\n")
		fmt.Fprintf(out, "  export SALT_CONFIG_DIR=%s\n  natron exec '*' test.ping\n\nEvents follow. Ctrl-C ends it all.\n\n", value.ShellWord(dir))
		return c.Follow(ctx, "", func(events []wire.Logged) error {
			for _, event := range events {
				event.Data.Delete("_stamp")
				fmt.Fprintf(out, "%s\t%.200s\n", event.Tag, value.JSON{}.Format(event.Data))
			}
			return nil
		})
	})
	if err := group.Wait(); parent.Err() == nil || !wire.CutShort(err) {
		return err
	}
	return nil
}
