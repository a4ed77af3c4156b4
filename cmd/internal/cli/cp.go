package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// copyPiece is how much of a file one job carries.
const copyPiece = 4 << 20

// Up to copiesAtOnce files are sent side by side, if together they are no more than a piece and bring no more than returnsAtOnce returns.
const copiesAtOnce, returnsAtOnce = 32, 256

// copying is one run of salt-cp.
type copying struct {
	client *client.Client
	spec   wire.Spec
	dest   string
	// results hold, by minion, True for each path that was written and a message for each that failed.
	results map[string]any
	code    int
	// left counts the minions that have taken all so far. It is 0 until the first have answered.
	left int
}

// copySource is a file or a folder, and its name at the destination.
type copySource struct {
	path, name string
	mode       fs.FileMode
	size       int64
}

func (a *app) cpCommands() []*cobra.Command {
	command := &cobra.Command{
		Use:     "cp TARGET SOURCE... DESTINATION",
		Short:   "Copy files and folders to minions (salt-cp)",
		Example: "  natron cp 'web*' motd /etc/motd\n  natron cp -G os:Debian certs/ app.conf /etc/app/",
		Args:    needs(3),
	}
	printer, c, flags := a.printer(command), &copying{spec: wire.Spec{Kind: wire.Local}, results: map[string]any{}}, command.Flags()
	// In salt-cp, -C is --chunked.
	targets := &cobra.Command{}
	readTarget := targetFlags(targets)
	targets.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Shorthand = strings.TrimPrefix(flag.Shorthand, "C")
		flags.AddFlag(flag)
	})
	flags.BoolP("chunked", "C", false, "no effect: large files always go in pieces")
	flags.BoolP("no-compression", "n", false, "no effect")
	flags.VarP(seconds{&c.spec.TTL}, "timeout", "t", "time within which a minion must take each piece")
	command.RunE = func(command *cobra.Command, args []string) error {
		c.spec.Target.V, c.spec.TargetType = readTarget(args[0])
		sources, err := copySources(args[1 : len(args)-1])
		if err != nil {
			return err
		}
		c.dest = args[len(args)-1]
		if len(sources) > 1 || sources[0].mode.IsDir() {
			c.dest += "/"
		}
		err = a.withClient(func(connected *client.Client) error {
			c.client, c.spec.TTL = connected, cmp.Or(c.spec.TTL, connected.Config.Timeout)
			return c.sendAll(command.Context(), sources)
		})
		switch {
		case err != nil && !errors.Is(err, errNobodyLeft):
			return err
		case len(c.results) == 0:
			fmt.Fprintf(a.stderr, "The target %s matches no accepted minion, so nothing was sent.\n", value.Show(args[0]))
			return exit(exitNoMatch)
		}
		return cmp.Or(printer.Print(value.From(c.results)), exit(c.code))
	}
	return []*cobra.Command{command}
}

// copySources lists what is to be sent. Links to files are followed, and so is a link to a folder that is named itself.
func copySources(paths []string) (sources []copySource, err error) {
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		top, err := filepath.EvalSymlinks(absolute)
		if err != nil {
			return nil, err
		}
		err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			stat, err := os.Stat(path)
			if err != nil {
				return err
			}
			name := filepath.Base(absolute) + filepath.ToSlash(strings.TrimPrefix(path, top))
			if entry.IsDir() {
				name += "/"
			} else if !stat.Mode().IsRegular() {
				return fmt.Errorf("%s is neither a file nor a real folder", path)
			}
			sources = append(sources, copySource{path, name, stat.Mode(), stat.Size()})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

var errNobodyLeft = errors.New("no minion is left to copy to")

func (c *copying) sendAll(ctx context.Context, sources []copySource) (err error) {
	for len(sources) > 0 && err == nil {
		count := c.sideBySide(sources)
		if count == 1 {
			err = c.send(ctx, sources[0])
		} else {
			err = c.sendSmall(ctx, sources[:count])
		}
		sources = sources[count:]
	}
	return err
}

// sideBySide returns how many of the first sources are sent at once. A folder goes alone, since it must be there before
// its files, and of two files with one name the later must win.
func (c *copying) sideBySide(sources []copySource) int {
	if c.left == 0 {
		return 1
	}
	sources = sources[:min(len(sources), copiesAtOnce, returnsAtOnce/c.left)]
	names, size := map[string]bool{}, int64(0)
	for i, source := range sources {
		size += source.size
		if source.mode.IsDir() || size >= copyPiece || names[source.name] {
			return max(i, 1)
		}
		names[source.name] = true
	}
	return max(len(sources), 1)
}

func (c *copying) arguments(source copySource) fn.Args {
	return fn.Call(c.dest, source.name).With("mode", fmt.Sprintf("%04o", source.mode.Perm()), "transfer", rand.Text())
}

// sendSmall sends files that are one piece each.
func (c *copying) sendSmall(ctx context.Context, sources []copySource) error {
	var pieces []fn.Args
	for _, source := range sources {
		data, err := os.ReadFile(source.path)
		if err != nil {
			return err
		}
		pieces = append(pieces, c.arguments(source).With("data", data))
	}
	return c.run(ctx, true, pieces...)
}

func (c *copying) send(ctx context.Context, source copySource) error {
	args := c.arguments(source)
	if source.mode.IsDir() {
		return c.run(ctx, true, args)
	}
	file, err := os.Open(source.path)
	if err != nil {
		return err
	}
	defer file.Close()
	for offset, more := 0, true; more; offset += copyPiece {
		piece, err := io.ReadAll(io.LimitReader(file, copyPiece))
		if err != nil {
			return err
		}
		more = len(piece) == copyPiece
		if err := c.run(ctx, !more, args.With("data", piece, "offset", offset, "more", more)); err != nil {
			return err
		}
	}
	return nil
}

// run sends pieces side by side, which may be the last of their files. A minion that fails one gets no further ones.
func (c *copying) run(ctx context.Context, last bool, pieces ...fn.Args) error {
	var jobs errgroup.Group
	returns := make([][]wire.Return, len(pieces))
	for i, args := range pieces {
		spec := c.spec
		spec.Call = wire.CallOf("cp.receive", args)
		jobs.Go(func() (err error) {
			returns[i], err = c.client.Run(ctx, spec)
			return err
		})
	}
	if err := jobs.Wait(); err != nil {
		return err
	}
	taken := map[string]int{}
	for i, args := range pieces {
		for _, ret := range returns[i] {
			c.note(ret, args.Positional[1], last)
			if ret.Code == 0 {
				taken[ret.Minion]++
			}
		}
	}
	maps.DeleteFunc(taken, func(_ string, count int) bool { return count < len(pieces) })
	c.spec.Target.V, c.spec.TargetType = value.Strings(slices.Sorted(maps.Keys(taken))), "list"
	c.left = len(taken)
	if c.left == 0 {
		return errNobodyLeft
	}
	return nil
}

// note keeps what a minion has answered to a piece of a file.
func (c *copying) note(ret wire.Return, name any, last bool) {
	if c.results[ret.Minion] == nil {
		c.results[ret.Minion] = value.NewDict()
	}
	result := c.results[ret.Minion].(*value.Dict)
	if ret.Code != 0 {
		result.Set(name, ret.Value.V)
		c.code = 1
	} else if last {
		result.Set(ret.Value.V, true)
	}
}
