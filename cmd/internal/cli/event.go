package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

// streamBatch is the most events, and streamBytes about the most bytes, that "event send -" puts in one request.
const streamBatch, streamBytes = 512, 1 << 20

func (a *app) eventCommand() *cobra.Command {
	command := &cobra.Command{Use: "event", Short: "Send and follow events", Example: "  natron event send deploy/start version=7"}
	command.AddCommand(a.eventSendCommand(), a.eventTailCommand(), a.eventCursorsCommand(), a.eventWhyCommand())
	return command
}

func (a *app) eventSendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "send {TAG [KEY=VALUE...] | -}",
		Short: "Send an event, or a stream of them, and exit once the master has them on disk",
		Example: "  natron event send deploy/start version=7 hosts='[web1, web2]'\n" +
			`  echo '{"tag": "deploy/start", "data": {"version": 7}}' | natron event send -`,
		Args: needs(1),
		RunE: func(command *cobra.Command, args []string) error {
			return a.withClient(func(c *client.Client) error {
				if len(args) == 1 && args[0] == "-" {
					return sendStream(command.Context(), c.Sender(), a.stdin)
				}
				data, err := eventData(args[1:])
				if err != nil {
					return err
				}
				return c.Sender().Send(command.Context(), wire.Event{Tag: args[0], Data: value.Box{V: data}})
			})
		},
	}
}

// eventData reads key=value words, and maps.
func eventData(words []string) (*value.Dict, error) {
	positional, keywords := yaml.Words(words)
	data := value.NewDict()
	for _, arg := range positional {
		more, ok := arg.(*value.Dict)
		if !ok {
			return nil, fmt.Errorf("the argument %s is neither key=value nor a map", value.Show(arg))
		}
		data.Update(more)
	}
	data.Update(keywords)
	return data, nil
}

type streamed struct {
	event wire.Event
	bytes int
}

// sendStream reads on while a batch is on its way. It stops at a bad line, once every line before it is stored.
func sendStream(ctx context.Context, sender *client.Sender, in io.Reader) error {
	events, failure := make(chan streamed, streamBatch), make(chan error, 1)
	go func() {
		defer close(events)
		failure <- readStream(in, events)
	}()
	for {
		var first streamed
		var open bool
		select {
		case first, open = <-events:
		case <-ctx.Done():
			return ctx.Err()
		}
		if !open {
			return <-failure
		}
		batch := []wire.Event{first.event}
		for size := first.bytes; len(events) > 0 && len(batch) < streamBatch && size < streamBytes; {
			next := <-events
			batch, size = append(batch, next.event), size+next.bytes
		}
		if err := sender.Send(ctx, batch...); err != nil {
			return err
		}
	}
}

func readStream(in io.Reader, events chan<- streamed) error {
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), 8*wire.MaxEvent)
	number := 1
	var err error
	for ; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			var event wire.Event
			if event, err = parseEvent(line); err != nil {
				break
			}
			events <- streamed{event, len(line)}
		}
	}
	if err = errors.Join(err, lines.Err()); err != nil {
		return fmt.Errorf("line %d: %w; the lines before it were stored, and none after it", number, err)
	}
	return nil
}

func parseEvent(line []byte) (wire.Event, error) {
	v, err := value.ParseJSON(line)
	if err != nil {
		return wire.Event{}, err
	}
	object, _ := v.(*value.Dict)
	tag, hasTag := object.Get("tag").(string)
	data := object.Dict("data")
	if !hasTag || data == nil && object.Get("data") != nil {
		return wire.Event{}, errors.New(`want {"tag": "...", "data": {...}}`)
	}
	return wire.Event{Tag: tag, Data: value.Box{V: value.From(data)}}, wire.Operator().CheckEvent(tag, data)
}
