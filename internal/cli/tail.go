package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/client"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/value"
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
	var lines []byte
	err = c.Follow(ctx, args.Tag, func(events []wire.Logged) error {
		lines = lines[:0]
		for i := 0; i < len(events) && args.Count != 0; i++ {
			if args.Count--; !args.Quiet {
				lines = append(layout.Append(append(append(lines, events[i].Tag...), '\t'), events[i].Data), '\n')
			}
		}
		if _, err := a.stdout.Write(lines); err != nil || args.Count != 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
