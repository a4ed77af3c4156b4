package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natronhq/natron/internal/wire"
)

// Limits on what one minion can make the master hold.
const (
	maxPartsHeld       = 128
	maxRequestsRunning = 256
)

const (
	// holdTime is how long a request waits for somebody who can answer it. It is bounded so that a command which was
	// given up is not carried out much later.
	holdTime = 20 * time.Second
	// So many requests begin within requestSlotTime unless some end. The others wait as bytes, which take far less room
	// than a goroutine each when a whole fleet answers at once.
	maxRequestsFresh = 512
	requestSlotTime  = 250 * time.Millisecond
	// retryTime is the pause before a request that was cut short is tried again.
	retryTime = 200 * time.Millisecond
)

// readRequests answers this server's own clients.
func (s *Server) readRequests() error {
	parts, running := assembler{limit: maxPartsHeld}, inFlight{ids: map[Peer]map[uint64]bool{}}
	slots, handlers := newLimiter(maxRequestsFresh, requestSlotTime), make(workers)
	sub, err := s.rpc.Subscribe(upPrefix+"*.*", func(msg *nats.Msg) {
		peer, replyTo := senderOf(msg.Subject)
		if msg.Reply != "" {
			return
		}
		if id, request := parts.add(peer, msg.Data); request != nil && running.begin(peer, id) {
			release := slots.take(nil)
			handlers.run(func() {
				defer release()
				reply := s.answer(context.Background(), peer, request, holdTime)
				running.end(peer, id)
				if reply != nil {
					_ = publish(s.rpc, replyTo, id, reply) // a client that hears nothing asks again
				}
			})
		}
	})
	if err != nil {
		return err
	}
	return errors.Join(sub.SetPendingLimits(-1, 1<<30), s.rpc.Flush())
}

// answer has a request answered here or by the leader, across changes of either. It returns nil if the client is to
// ask again, or if the context has ended.
func (s *Server) answer(ctx context.Context, peer Peer, request []byte, hold time.Duration) []byte {
	if s.options.Refusal != nil {
		return refusal(s.options.Refusal)
	}
	var tried, extended bool
	for until := time.Now().Add(hold); s.ctx.Err() == nil && ctx.Err() == nil; {
		advanced, t := s.advanced.next(), s.term.Load()
		var leaderChanged <-chan struct{}
		var reply []byte
		var leaderless error
		switch {
		case t == nil || peer.Minion != "" && t.role() == Behind:
		case peer.Minion != "" && !s.accepts(t, peer):
			_ = s.Disconnect(peer) // if that fails, the next request tries again
			return nil
		case t.canAnswer(t.handler(request)):
			if t.role() != Following || t.handler(request).audience&Always != 0 || s.reachFloor(t) {
				reply, tried = t.answerUntil(ctx, peer, request), true
			}
		case s.members != nil && t.handler(request).audience&Always == 0:
			var leader string
			var giveUp bool
			if leader, leaderChanged, giveUp, leaderless = s.members.find(); giveUp {
				until = time.Time{}
			} else if leader != "" && leader != s.members.Self {
				reply, tried = s.members.call(ctx, leader, peer, request, leaderChanged), true
			}
		}
		if tried && !extended { // a long poll has used up its time before it is cut short
			until, extended = time.Now().Add(hold), true
		}
		switch {
		case reply != nil:
			return reply
		case time.Now().Before(until):
		case leaderless == nil || peer.audience() != Commands || t.handler(request).audience&(Anywhere|WaitForLeader) != 0:
			return nil
		case tried:
			return refusal(fmt.Errorf("the request may or may not have taken effect: %w", leaderless))
		default:
			return refusal(leaderless)
		}
		select {
		case <-advanced:
		case <-leaderChanged:
		case <-ctx.Done():
		case <-time.After(retryTime):
		}
	}
	return nil
}

// accepts asks a follower twice, since it may not yet have folded the acceptance that the leader told it of.
func (s *Server) accepts(t *term, minion Peer) bool {
	return t.gate.Accepted(minion) || t.role() == Following && s.reachFloor(t) && t.gate.Accepted(minion)
}

// raiseFloor notes a seq that the leader had committed when it answered one of this member's clients.
func (s *Server) raiseFloor(seq uint64) {
	for floor := s.floor.Load(); seq > floor && !s.floor.CompareAndSwap(floor, seq); {
		floor = s.floor.Load()
	}
}

// reachFloor lets a follower's clients read what they have written.
func (s *Server) reachFloor(t *term) bool {
	ctx, cancel := context.WithTimeout(t.ctx, holdTime)
	defer cancel()
	return t.gate.Reach(ctx, s.floor.Load()) == nil
}

// latestMethod asks for nothing: the answer of a member tells how far it is.
const latestMethod wire.Method[wire.Nothing, wire.Nothing] = "latest"

// CatchUp waits until this master has folded all that the leader had committed at the time of the call.
func (s *Server) CatchUp(ctx context.Context) error {
	request, _ := encodeRequest(latestMethod, wire.Nothing{}) // nothing always encodes
	if s.answer(context.Background(), Peer{}, request, holdTime) == nil {
		return errNoLeader
	}
	return s.term.Load().gate.Reach(ctx, s.floor.Load())
}

// inFlight drops the repeats of a request that is still being answered.
type inFlight struct {
	mu  sync.Mutex
	ids map[Peer]map[uint64]bool
}

func (f *inFlight) begin(peer Peer, id uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	ids := f.ids[peer]
	if ids[id] || peer.Minion != "" && len(ids) >= maxRequestsRunning {
		return false
	}
	if ids == nil {
		ids = map[uint64]bool{}
		f.ids[peer] = ids
	}
	ids[id] = true
	return true
}

func (f *inFlight) end(peer Peer, id uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.ids[peer], id)
	if len(f.ids[peer]) == 0 {
		delete(f.ids, peer)
	}
}
