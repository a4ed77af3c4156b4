package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/cmd/internal/output"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners"
)

var errEnough = errors.New("enough events")

// printEvents is state.event: a tag, a tab and the data as JSON, one event a line.
func (a *app) printEvents(ctx context.Context, c *client.Client, call wire.Call) error {
	args, err := fn.Bind[runners.EventArgs](call.Arguments())
	if err != nil {
		return fmt.Errorf("%s: %w", call.Fun, err)
	}
	var layout value.JSON
	if args.Pretty {
		layout = value.JSON{Indent: 4, SortKeys: true}
	}
	return a.tailEvents(ctx, c, bus.Subscription{Tag: args.Tag}, args.Count, func(lines []byte, e wire.Logged) []byte {
		if args.Quiet {
			return lines
		}
		return append(layout.Append(append(append(lines, e.Tag...), '\t'), e.Data), '\n')
	})
}

// tailEvents prints so many events of a subscription, or all for a negative count.
func (a *app) tailEvents(ctx context.Context, c *client.Client, s bus.Subscription, count int, format func([]byte, wire.Logged) []byte) error {
	var lines []byte
	err := bus.Follow(ctx, c.Client, s, func(events []wire.Logged) (handled int, err error) {
		for lines = lines[:0]; handled < len(events) && count != 0; handled, count = handled+1, count-1 {
			lines = format(lines, events[handled])
		}
		if _, err := a.stdout.Write(lines); err != nil {
			return 0, err
		}
		if count == 0 {
			return handled, errEnough
		}
		return handled, nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// jsonFlag gives a command whose output is lines an --out flag, and returns what reads it.
func jsonFlag(command *cobra.Command) *bool {
	asJSON := new(bool)
	command.Flags().Func("out", "output `format`: text, or json for one object a line", func(format string) error {
		*asJSON = format == "json"
		if !*asJSON && format != "text" && format != "txt" {
			return errors.New("want text or json")
		}
		return nil
	})
	return asJSON
}

func (a *app) eventTailCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "tail [GLOB]",
		Short: "Print events as they happen, or from a point in the past",
		Example: "  natron event tail 'salt/job/*/ret/*' --where 'data.retcode != 0'\n" +
			"  natron event tail --since 1h --no-wait\n  natron event tail 'deploy/*' --name audit --out=json",
		Args: cobra.MaximumNArgs(1),
	}
	var s bus.Subscription
	flags, asJSON := command.Flags(), jsonFlag(command)
	flags.StringVar(&s.Where, "where", "", "print only events that meet a condition over tag, data, id, user and grains")
	flags.StringVar(&s.User, "user", "", "print only the events of a user who matches this `glob`, such as ada or 'token:*'")
	flags.Func("until", "exit after the events of so long ago, or of a `time`; one in the past begins by default with the oldest event", func(text string) (err error) {
		s.Until, err = runners.ParseAgoOrTime(text)
		return err
	})
	flags.Func("since", "begin so long ago (90s, 2h, 7d), or at a `time` (2026-05-01T12:00:00Z)", func(text string) (err error) {
		if ago, err := fn.Convert[time.Duration](text); err == nil {
			s.Ago = max(ago, time.Microsecond)
			return nil
		}
		s.Since, err = runners.ParseTime(text)
		return err
	})
	flags.Uint64Var(&s.After, "after", 0, "begin behind this seq; 0 for the oldest event that is kept")
	flags.StringVar(&s.Name, "name", "", "keep the position on the master; --since and --after then say only where a new name begins")
	flags.BoolVar(&s.NoWait, "no-wait", false, "exit at the present end of the log")
	count := flags.Int("count", -1, "exit after so many events")
	skipGaps := flags.Bool("skip-gaps", false, "warn and go on if retention has passed the position")
	command.MarkFlagsMutuallyExclusive("since", "after")
	command.RunE = func(command *cobra.Command, args []string) error {
		s.Tag = strings.Join(args, "")
		endsInPast := flags.Changed("until") && s.Until.Before(clock.Now())
		if (flags.Changed("after") || endsInPast && !flags.Changed("since")) && s.After == 0 {
			s.Since = time.Unix(0, 0)
		}
		if *skipGaps {
			s.OnGap = func(gap *bus.GapError) { fmt.Fprintln(a.stderr, gap) }
		}
		err := a.withClient(func(c *client.Client) error {
			return a.tailEvents(command.Context(), c, s, *count, func(lines []byte, e wire.Logged) []byte {
				if *asJSON {
					return append(value.JSON{Compact: true}.Append(lines, e.Document()), '\n')
				}
				return fmt.Appendf(lines, "%d\t%s\t%s\n", e.Seq, e.Tag, output.Printable(value.JSON{}.Format(e.Data)))
			})
		})
		if gap := new(bus.GapError); errors.As(err, &gap) {
			return fmt.Errorf("%w; --skip-gaps goes on with the oldest that is kept", err)
		}
		return err
	}
	return command
}

func (a *app) eventCursorsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "cursors",
		Short:   "List or drop the positions that tail --name keeps",
		Example: "  natron event cursors\n  natron event cursors --drop audit",
		Args:    cobra.NoArgs,
	}
	printer := a.printer(command)
	drop := command.Flags().String("drop", "", "forget the cursor of this name")
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		return a.withClient(func(c *client.Client) error {
			if command.Flags().Changed("drop") {
				_, err := bus.Call(ctx, c.Client, wire.Forget, *drop)
				return err
			}
			subscribers, err := bus.Call(ctx, c.Client, wire.Subscribers, wire.Nothing{})
			if err != nil {
				return err
			}
			cursors := value.NewDict()
			for _, s := range subscribers {
				cursor := value.NewDict("after", s.After, "behind", s.Behind, "lost", s.Lost)
				if s.Oldest != 0 {
					cursor.Set("oldest_unread", wire.Stamp(s.Oldest))
				}
				cursors.Set(s.Name, cursor)
			}
			return printer.Print(cursors)
		})
	}
	return command
}

func (a *app) eventWhyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "why {SEQ | JID}",
		Short:   "Print what led to an event or a job, and what followed from it",
		Example: "  natron event why 4711\n  natron event why 20260501120000123456",
		Args:    cobra.MatchAll(needs(1), cobra.MaximumNArgs(1)),
	}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.withClient(func(c *client.Client) error {
			links, err := bus.Call(command.Context(), c.Client, wire.Why, args[0])
			if err != nil {
				return err
			}
			var lines []byte
			for _, l := range links {
				if *asJSON {
					document := value.NewDict("seq", l.Seq, "depth", l.Depth, "kind", l.Kind, "text", l.Text, "time", wire.Stamp(l.Time))
					document.Update(l.Fields)
					lines = append(value.JSON{Compact: true}.Append(lines, document), '\n')
				} else {
					lines = fmt.Appendf(lines, "%s%s %s (seq %d)\n", strings.Repeat("  ", l.Depth), l.Kind, output.Printable(l.Text), l.Seq)
				}
			}
			_, err = a.stdout.Write(lines)
			return err
		})
	}
	return command
}
