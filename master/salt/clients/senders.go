package clients

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/tinylib/msgp/msgp"

	"github.com/natronhq/natron/internal/wire"
)

// maxBatch is how many pushed events wait for a commit. A sender that is faster is held back.
const maxBatch = 128

func (s *Service) addSender(conn net.Conn) {
	s.spawn("event sender", func() {
		defer hangUp(conn)
		ctx := s.tasks.Context()
		defer context.AfterFunc(ctx, func() { hangUp(conn) })()
		if err := s.receive(ctx, conn); !errors.Is(err, io.EOF) && ctx.Err() == nil {
			s.log.Warn("a sender on "+sendersSocket+" is disconnected", "cause", err)
		}
	})
}

// receive queues a sender's events. The protocol has no answer, so one that is refused is only logged.
func (s *Service) receive(ctx context.Context, conn net.Conn) error {
	for frames := msgp.NewReader(conn); ; {
		body, err := readFrame(frames)
		if err != nil {
			return err
		}
		event, err := eventOf(body)
		if err != nil {
			s.log.Warn("an event on "+sendersSocket+" is refused", "cause", err)
			continue
		}
		select {
		case s.pushed <- event:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// commitPushed commits the queued events in order, as an operator's.
func (s *Service) commitPushed() {
	ctx, sender := s.tasks.Context(), s.client.Sender()
	for {
		var batch []wire.Event
		select {
		case event := <-s.pushed:
			batch = append(batch, event)
		case <-ctx.Done():
			return
		}
		for size := 0; len(s.pushed) > 0 && len(batch) < maxBatch && size < wire.MaxEvent; {
			event := <-s.pushed
			batch = append(batch, event)
			size += wire.Size(event.Data.V)
		}
		if err := s.awaitReaders(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("a new reader may miss events from "+sendersSocket, "cause", err)
		}
		if err := sender.Send(ctx, batch...); err != nil {
			s.log.Error("events from "+sendersSocket+" may not have been stored", "cause", err)
		}
	}
}
