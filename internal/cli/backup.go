package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/backup"
	"github.com/natronhq/natron/internal/boltfile"
	"github.com/natronhq/natron/internal/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/master"
	"github.com/natronhq/natron/internal/wire"
)

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup FILE", Short: "Save a master's keys, state and events, whether it runs or not",
		Example: "  natron backup natron.tar.gz\n  natron backup - | gpg -e -r ops >natron.tar.gz.gpg",
		Args:    cobra.MatchAll(needs(1), cobra.MaximumNArgs(1)),
	}
	var kind wire.Piece
	command.Flags().BoolVar(&kind.StateOnly, "state-only", false, "leave out past events")
	command.Flags().BoolVar(&kind.Leaderless, "leaderless", false, "take what a member without a leader has, which may not be all")
	command.RunE = func(command *cobra.Command, args []string) error {
		cfg, err := config.LoadMaster(config.Dir(a.configDir))
		if err != nil {
			return err
		}
		write := func(w io.Writer) error { return backUp(command.Context(), cfg, kind, w) }
		if args[0] != "-" {
			return a.keepBackup(args[0], write)
		} else if isTerminal(a.stdout) {
			return errors.New("a backup is not written to a terminal; name a file")
		}
		return write(a.stdout)
	}
	return command
}

func backUp(ctx context.Context, cfg *config.Master, kind wire.Piece, w io.Writer) error {
	ctx, lost := context.WithCancelCause(ctx)
	defer lost(nil)
	c, unreached := client.Dial(cfg, func(err error) {
		if err != nil {
			lost(err)
		}
	})
	if unreached != nil {
		err := cfg.CheckUser()
		if err == nil {
			err = master.BackUpStopped(ctx, cfg, kind, w)
		}
		if errors.Is(err, boltfile.ErrHeld) {
			return unreached
		}
		return err
	}
	defer c.Close()
	_, err := io.Copy(w, master.Receive(kind, func(piece wire.Piece) ([]byte, error) {
		return bus.Call(ctx, c.Client, wire.Backup, piece)
	}))
	return err
}

// keepBackup replaces a file only with a backup that it has read back whole.
func (a *app) keepBackup(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file; name one, or - for standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	var manifest backup.Manifest
	if err = write(file); err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err == nil {
		manifest, err = backup.Check(file)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err == nil {
		fmt.Fprintf(a.stdout, "%s holds everything up to seq %d, of %s. It has the master's keys and pillar: keep it secret.\n",
			path, manifest.Seq, manifest.Time.Format(time.RFC3339))
	}
	return err
}

func (a *app) restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restore FILE", Short: "Put a backup in the empty data folder of a master, or of a new cluster's first member",
		Example: "  natron restore natron.tar.gz\n  natron restore --resume natron.tar.gz",
		Args:    cobra.MatchAll(needs(1), cobra.MaximumNArgs(1)),
	}
	resume := command.Flags().Bool("resume", false, "go on with unfinished work; only if no master has run since the backup")
	command.RunE = func(_ *cobra.Command, args []string) error {
		cfg, err := a.ownMaster()
		if err != nil {
			return err
		}
		content := a.stdin
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			content = file
		}
		manifest, err := backup.Restore(content, cfg.DataDir, *resume)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "%s has everything up to seq %d, of %s. Start the master, or run natron cluster init.\n",
			cfg.DataDir, manifest.Seq, manifest.Time.Format(time.RFC3339))
		if !*resume {
			fmt.Fprintln(a.stdout, "Work that was unfinished then will be held: see natron orch list and natron rules failed.")
		}
		return nil
	}
	return command
}
