package requests

import (
	"context"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"net/netip"
	"runtime"
	"strings"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/keys"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
)

// Sign-ins a second, and at once. A sign-in proves nothing, so each accepted key has a rate too. What goes beyond that, and
// every sign-in with another key, waits for the one rate that all strangers share, at which addresses take turns.
const (
	minionRate, minionBurst     = 1, 20
	strangerRate, strangerBurst = 200, 1000
	// addressGroups is how many groups addresses are hashed into, so that memory does not grow with their number.
	addressGroups = 1 << 12
)

// signInLimits bound the RSA work of sign-ins. Those who wait are served in order, and a connection has one request at a time.
type signInLimits struct {
	strangers *rate.Limiter
	// strangerQueue lets one at a time wait for that rate. A limiter gives back only the last of its reservations, so
	// strangers who left while they waited would hold up all that come later.
	strangerQueue *semaphore.Weighted
	// addressQueues lets one sign-in of each address into strangerQueue. Whoever uses up the rate of a minion's public key, and
	// sends thousands more, thus delays that minion by one turn.
	addressQueues []*semaphore.Weighted
	seed          maphash.Seed
	// Strangers have turns of their own, so an accepted minion never waits behind one.
	acceptedTurns, strangerTurns *semaphore.Weighted
}

func newSignInLimits() signInLimits {
	processors := int64(runtime.GOMAXPROCS(0))
	queues := make([]*semaphore.Weighted, addressGroups)
	for i := range queues {
		queues[i] = semaphore.NewWeighted(1)
	}
	return signInLimits{
		addressQueues: queues, seed: maphash.MakeSeed(),
		strangers: rate.NewLimiter(strangerRate, strangerBurst), strangerQueue: semaphore.NewWeighted(1),
		acceptedTurns: semaphore.NewWeighted(processors), strangerTurns: semaphore.NewWeighted(max(processors/2, 1)),
	}
}

func (l signInLimits) queueOf(address netip.Addr) *semaphore.Weighted {
	return l.addressQueues[maphash.Comparable(l.seed, address)%addressGroups]
}

// waitAsStranger returns once the rate that strangers share allows a sign-in.
func (l signInLimits) waitAsStranger(ctx context.Context, from netip.Addr) error {
	own := l.queueOf(from)
	if err := own.Acquire(ctx, 1); err != nil {
		return err
	}
	defer own.Release(1)
	return waitInOrder(ctx, l.strangerQueue, l.strangers, 1)
}

// waitInOrder takes tokens from a limiter, for which the queue lets one at a time wait.
func waitInOrder(ctx context.Context, queue *semaphore.Weighted, limiter *rate.Limiter, tokens int) error {
	if err := queue.Acquire(ctx, 1); err != nil {
		return err
	}
	defer queue.Release(1)
	return limiter.WaitN(ctx, tokens)
}

// signInRequest is the load of "_auth".
type signInRequest struct {
	caller     wire.Caller
	public     *rsa.PublicKey
	algorithms crypt.Algorithms
	// token is a text of the minion's under the master's public key, if the minion has that.
	nonce, token string
}

func readSignIn(load *value.Dict) (r signInRequest, err error) {
	r.nonce, r.token = load.Str("nonce"), load.Str("token")
	if r.algorithms, err = crypt.ParseAlgorithms(load.Str("enc_algo"), load.Str("sig_algo")); err != nil {
		return r, err
	}
	id := load.Str("id")
	if err := wire.CheckID(id); err != nil {
		return r, err
	}
	var stored string
	r.public, stored, err = crypt.ParsePublic(load.Str("pub"))
	r.caller = wire.MinionCaller(id, stored)
	return r, err
}

func (s *Service) signIn(ctx context.Context, m Message) ([]byte, error) {
	load := m.Envelope.Dict("load")
	r, invalid := readSignIn(load)
	if len(r.nonce) != nonceLength {
		return nil, errors.New("the sign-in has no nonce")
	}
	if invalid != nil {
		s.warn("a Salt minion cannot sign in", "address", m.Remote, "id", shorten(load.Str("id")), "cause", invalid)
		s.countSignIn("reject")
	}
	switch {
	case errors.Is(invalid, crypt.ErrEncryptionAlgorithm):
		return pack.Encode(value.NewDict("enc", "clear", "load", value.NewDict("ret", "bad enc algo")))
	case errors.Is(invalid, crypt.ErrSigningAlgorithm):
		return pack.Encode(value.NewDict("enc", "clear", "load", value.NewDict("ret", "bad sig algo")))
	}

	turns := s.limits.acceptedTurns
	if known := s.minions.get(r.caller.Minion()); known == nil || known.caller != r.caller || !known.signIns.Allow() {
		turns = s.limits.strangerTurns
		if err := s.limits.waitAsStranger(ctx, m.Remote); err != nil {
			return nil, fmt.Errorf("too many sign-ins with keys that are not accepted: %w", err)
		}
	}
	outcome := "reject"
	if invalid == nil {
		var err error
		if outcome, err = s.services.Keys.SignIn(ctx, r.caller); err != nil {
			return nil, err
		}
		s.countSignIn(outcome)
	}
	if err := turns.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer turns.Release(1)
	if outcome == "accept" && s.services.Admitted != nil {
		s.services.Admitted(r.caller, m.Remote)
	}
	return s.signInAnswer(r, outcome, m.PublishPort)
}

func (s *Service) countSignIn(outcome string) {
	if s.services.SignedIn != nil {
		s.services.SignedIn(outcome)
	}
}

func (s *Service) signInAnswer(r signInRequest, outcome string, publishPort int) (_ []byte, err error) {
	answer := value.NewDict("ret", false)
	switch outcome {
	case "pend":
		answer.Set("ret", true)
	case "full":
		answer.Set("ret", "full")
	case "accept":
		answer, err = s.credentials(r, s.minions.get(r.caller.Minion()), publishPort)
	case keys.Vouched:
		answer, err = s.credentials(r, s.challenge(r.caller), publishPort)
	}
	if err != nil {
		return nil, err
	}
	answer.Set("nonce", r.nonce)
	packed, signature, err := s.sign(answer, r.algorithms)
	if err != nil {
		return nil, err
	}
	return pack.Encode(value.NewDict("enc", "clear", "load", packed, "sig", signature))
}

// sign returns a value's bytes, and the master's signature of them.
func (s *Service) sign(v any, algorithms crypt.Algorithms) (packed, signature pack.Binary, err error) {
	if packed, err = pack.Encode(v); err != nil {
		return nil, nil, err
	}
	signature, err = algorithms.Sign(s.identity.Load().key, packed)
	return packed, signature, err
}

// credentials returns what an accepted minion is told. Only the holder of its private key can read the keys in it.
func (s *Service) credentials(r signInRequest, accepted *minion, publishPort int) (*value.Dict, error) {
	master := s.identity.Load()
	if accepted == nil || accepted.caller != r.caller {
		return nil, wire.ErrRefused
	}
	accepted.usual.Store(nil)
	aesKey := []byte(accepted.keys.AES.String())
	secrets := map[string][]byte{"aes": aesKey, "session": []byte(accepted.keys.Session.String())}
	// A token for another master's key is left out: the minion then says that the key has changed, or checks pub_sig.
	if r.token != "" {
		if token, err := r.algorithms.Decrypt(master.key, []byte(r.token)); err == nil {
			secrets["token"] = token
		}
	}
	// Some releases take a line end after the key for a change of it. A stored signature, though, is that of the whole file.
	public := strings.TrimSpace(master.PublicKey)
	if s.options.SignPublicKey && s.options.UseSignature {
		public = master.PublicKey
	}
	answer := value.NewDict("enc", "pub", "pub_key", public, "publish_port", int64(publishPort))
	for name, secret := range secrets {
		encrypted, err := r.algorithms.Encrypt(r.public, secret)
		if err != nil {
			return nil, err
		}
		answer.Set(name, pack.Binary(encrypted))
	}
	digest := sha256.Sum256(aesKey)
	signature, err := crypt.SignX931(master.key, hex.AppendEncode(nil, digest[:]))
	if err != nil {
		return nil, err
	}
	answer.Set("sig", pack.Binary(signature))
	if s.signPublicKey != nil {
		signature, err := s.signPublicKey(public, r.algorithms)
		if err != nil {
			return nil, err
		}
		answer.Set("pub_sig", signature)
	}
	return answer, nil
}
