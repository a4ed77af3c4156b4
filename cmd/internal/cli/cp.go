package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// copyPiece is how much of a file one job carries.
const copyPiece = 4 << 20

// copying is one run of salt-cp.
type copying struct {
	client *client.Client
	spec   wire.Spec
	dest   string
	// results hold, by minion, True for each path that was written and a message for the one that was not.
	results map[string]any
	code    int
}

// copySource is a file or a folder, and its name at the destination.
type copySource struct {
	path, name string
	mode       fs.FileMode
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
			for _, source := range sources {
				if err := c.send(command.Context(), source); err != nil {
					return err
				}
			}
			return nil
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
			sources = append(sources, copySource{path, name, stat.Mode()})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sources, nil
}

var errNobodyLeft = errors.New("no minion is left to copy to")

func (c *copying) send(ctx context.Context, source copySource) error {
	args := fn.Call(c.dest, source.name).With("mode", fmt.Sprintf("%04o", source.mode.Perm()), "transfer", rand.Text())
	if source.mode.IsDir() {
		return c.run(ctx, args, true)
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
		if err := c.run(ctx, args.With("data", piece, "offset", offset, "more", more), !more); err != nil {
			return err
		}
	}
	return nil
}

// run sends one piece. A minion that fails gets no further one.
func (c *copying) run(ctx context.Context, args fn.Args, last bool) error {
	c.spec.Call = wire.CallOf("cp.receive", args)
	returns, err := c.client.Run(ctx, c.spec)
	if err != nil {
		return err
	}
	var left []string
	for _, ret := range returns {
		if c.results[ret.Minion] == nil {
			c.results[ret.Minion] = value.NewDict()
		}
		result := c.results[ret.Minion].(*value.Dict)
		if ret.Code != 0 {
			result.Set(args.Positional[1], ret.Value.V)
			c.code = 1
		} else {
			left = append(left, ret.Minion)
			if last {
				result.Set(ret.Value.V, true)
			}
		}
	}
	c.spec.Target.V, c.spec.TargetType = value.Strings(left), "list"
	if left == nil {
		return errNobodyLeft
	}
	return nil
}
