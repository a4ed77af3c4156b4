package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/boltfile"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master"
	"github.com/natronhq/natron/master/backup"
)

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup FILE", Short: "Save a master's keys, state and events, whether it runs or not",
		Example: "  natron backup natron.tar.gz\n  natron backup - | gpg -e -r ops >natron.tar.gz.gpg\n  natron backup --verify natron.tar.gz",
		Args:    cobra.MatchAll(needs(1), cobra.MaximumNArgs(1)),
	}
	var kind wire.Piece
	command.Flags().BoolVar(&kind.StateOnly, "state-only", false, "leave out past events")
	command.Flags().BoolVar(&kind.Leaderless, "leaderless", false, "take what a member without a leader has, which may not be all")
	verify := command.Flags().Bool("verify", false, "check an existing backup in full, and write none")
	command.MarkFlagsMutuallyExclusive("verify", "state-only")
	command.MarkFlagsMutuallyExclusive("verify", "leaderless")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *verify {
			return a.verifyBackup(args[0])
		}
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
		summary, err := backup.Stream(a.stdout, os.TempDir(), write)
		a.warnOfGaps(summary)
		return err
	}
	return command
}

func (a *app) keepBackup(path string, write func(io.Writer) error) error {
	summary, err := backup.Save(path, write)
	if err != nil {
		return err
	}
	a.warnOfGaps(summary)
	fmt.Fprintf(a.stdout, "%s holds everything up to seq %d, of %s. It has the master's keys and pillar: keep it secret.\n",
		path, summary.Seq, summary.Time.Format(time.RFC3339))
	return nil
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
	_, err := io.Copy(w, backup.Receive(kind, func(piece wire.Piece) ([]byte, error) {
		return bus.Call(ctx, c.Client, wire.Backup, piece)
	}))
	return err
}

// readBackup calls read with a file, or with standard input for "-".
func (a *app) readBackup(path string, read func(io.Reader) (backup.Summary, error)) (backup.Summary, error) {
	if path == "-" {
		return read(a.stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return backup.Summary{}, err
	}
	defer file.Close()
	return read(file)
}

func (a *app) verifyBackup(path string) error {
	summary, err := a.readBackup(path, func(r io.Reader) (backup.Summary, error) { return backup.Verify(r, os.TempDir()) })
	if err != nil {
		return fmt.Errorf("%s fails verification: %w", path, err)
	}
	a.warnOfGaps(summary)
	fmt.Fprintf(a.stdout, "%s is intact, and holds everything up to seq %d, of %s.\n", path, summary.Seq, summary.Time.Format(time.RFC3339))
	return nil
}

func (a *app) warnOfGaps(summary backup.Summary) {
	if summary.Gaps > 0 {
		fmt.Fprintf(a.stderr, "The master's log had damaged messages (%d). The backup has all state, but not the events of those.\n", summary.Gaps)
	}
}

const heldByRestore = `Work that was unfinished then will be held: see natron orch list and natron rules failed.
Logins have ended. API tokens and listeners are suspended, since they may have been revoked after the backup:
  list them         natron key --list-tokens, or --list-listeners
  bring one back    natron key --resume-token NAME, or --resume-listener NAME
  replace one       natron key --revoke-token NAME and then --add-token NAME, or the same for a listener
`

func (a *app) restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restore FILE", Short: "Put a backup in the empty data folder of a master, or of a new cluster's first member",
		Example: "  natron restore natron.tar.gz\n  natron restore --resume natron.tar.gz",
		Args:    cobra.MatchAll(needs(1), cobra.MaximumNArgs(1)),
	}
	resume := command.Flags().Bool("resume", false, "go on with unfinished work, and keep tokens, logins and listeners; only if no master has run since the backup")
	command.RunE = func(_ *cobra.Command, args []string) error {
		cfg, err := a.ownMaster()
		if err != nil {
			return err
		}
		summary, err := a.readBackup(args[0], func(r io.Reader) (backup.Summary, error) { return backup.Restore(r, cfg.DataDir, *resume) })
		if err != nil {
			return err
		}
		a.warnOfGaps(summary)
		fmt.Fprintf(a.stdout, "%s has everything up to seq %d, of %s. Start the master, or run natron cluster init.\n",
			cfg.DataDir, summary.Seq, summary.Time.Format(time.RFC3339))
		if !*resume {
			fmt.Fprint(a.stdout, heldByRestore)
		}
		if len(summary.Accepted) > 0 {
			fmt.Fprintf(a.stdout, "The keys of these minions are accepted again. If one was deleted since the backup, repeat that with natron key -d ID:\n  %s\n",
				strings.Join(summary.Accepted, "\n  "))
		}
		return nil
	}
	return command
}
