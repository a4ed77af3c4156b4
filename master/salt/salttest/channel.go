package salttest

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
)

// The errors of a sign-in that the master has answered properly.
var (
	ErrPending  = errors.New("the master has not accepted the key yet")
	ErrRejected = errors.New("the master has rejected the key")
)

// Channel makes one minion's requests to one master. By itself it is like salt-call, and gets no jobs.
type Channel struct {
	options Options
	socket  requestSocket
	session atomic.Pointer[session]
	signIns atomic.Int64
	// signingIn guards master, the key that the first answer gave, which a real minion keeps in minion_master.pub.
	signingIn sync.Mutex
	master    *rsa.PublicKey
}

// session is what a sign-in gives.
type session struct {
	jobs, requests *crypt.Key
	master         *rsa.PublicKey
	publisher      string
}

// NewChannel returns a channel to the first of the masters. It connects and signs in when it is first used.
func NewChannel(options Options) *Channel {
	c := &Channel{options: options.withDefaults()}
	c.socket.options = &c.options
	c.socket.address = options.Masters[0]
	return c
}

// Close ends the connection, once any request has ended.
func (c *Channel) Close() {
	c.socket.mutex.Lock()
	defer c.socket.mutex.Unlock()
	c.socket.disconnect()
}

// SignIns returns how many sign-ins have succeeded.
func (c *Channel) SignIns() int { return int(c.signIns.Load()) }

func newNonce() string {
	nonce := make([]byte, 16)
	rand.Read(nonce)
	return hex.EncodeToString(nonce)
}

// SignIn asks once for the minion's keys.
func (c *Channel) SignIn(ctx context.Context) error {
	_, err := c.renew(ctx, c.session.Load())
	return err
}

// renew signs in, unless another request has replaced the stale session meanwhile.
func (c *Channel) renew(ctx context.Context, stale *session) (_ *session, err error) {
	c.signingIn.Lock()
	defer c.signingIn.Unlock()
	if current := c.session.Load(); current != stale {
		return current, nil
	}
	nonce, secret := newNonce(), crypt.NewKey().String()
	load := value.NewDict("cmd", "_auth", "id", c.options.ID, "nonce", nonce)
	if c.options.Version > 2 {
		load.Update(value.NewDict("enc_algo", "OAEP-SHA1", "sig_algo", "PKCS1v15-SHA1"))
	}
	if c.master == nil {
		secret = ""
	} else {
		wrapped, err := wrap(c.master, secret)
		if err != nil {
			return nil, err
		}
		load.Set("token", wrapped)
	}
	load.Set("pub", crypt.PublicText(&c.options.Key.PublicKey))
	answer, err := c.socket.send(ctx, value.NewDict("enc", "clear", "load", load, "version", int64(c.options.Version)))
	if err != nil {
		return nil, err
	}
	granted, err := c.checkSignIn(answer, nonce)
	if err != nil {
		return nil, err
	}
	fresh, err := c.readSession(granted, secret)
	if err != nil {
		return nil, err
	}
	c.session.Store(fresh)
	c.signIns.Add(1)
	return fresh, nil
}

// checkSignIn returns the load of an answer that is the known master's, is meant for this request, and accepts the key.
func (c *Channel) checkSignIn(answer any, nonce string) (*value.Dict, error) {
	envelope, _ := answer.(*value.Dict)
	load, err := pack.DecodeMap([]byte(envelope.Str("load")), unlimited)
	if err != nil || !envelope.Has("sig") {
		return nil, fmt.Errorf("the sign-in was answered with %s", value.Show(answer))
	}
	if load.Has("pub_key") {
		master, _, err := crypt.ParsePublic(load.Str("pub_key"))
		if err != nil {
			return nil, err
		}
		if c.master != nil && !c.master.Equal(master) {
			return nil, errors.New("the master's key has changed")
		}
		c.master = master
	}
	switch {
	case c.master != nil && !verify(c.master, envelope.Str("load"), envelope.Str("sig")):
		return nil, errors.New("the sign-in's signature is wrong")
	case load.Str("nonce") != nonce:
		return nil, errors.New("the sign-in's nonce is wrong")
	case load.Has("ret") && value.Truth(load.Get("ret")):
		return nil, ErrPending
	case load.Has("ret"):
		return nil, ErrRejected
	case !load.Has("pub_key") || !load.Has("publish_port"):
		return nil, errors.New("the sign-in's answer lacks pub_key or publish_port")
	}
	return load, nil
}

// readSession takes the keys from an answer. Secret is the token that the master had to decrypt, if one was sent.
func (c *Channel) readSession(load *value.Dict, secret string) (*session, error) {
	if secret != "" {
		if echoed, _ := unwrap(c.options.Key, load.Str("token")); echoed != secret {
			return nil, errors.New("the master did not decrypt the token")
		}
	}
	jobs, err := c.unwrapKey(load, "aes")
	if err != nil {
		return nil, err
	}
	if sum := sha256.Sum256([]byte(jobs.String())); !verifyX931(c.master, hex.EncodeToString(sum[:]), load.Str("sig")) {
		return nil, errors.New("the signature of the aes key is wrong")
	}
	requests := jobs
	if c.options.Version > 2 {
		if requests, err = c.unwrapKey(load, "session"); err != nil {
			return nil, err
		}
	}
	host, _, err := net.SplitHostPort(c.socket.address)
	return &session{jobs, requests, c.master, net.JoinHostPort(host, value.Str(load.Get("publish_port")))}, err
}

func (c *Channel) unwrapKey(from *value.Dict, name string) (*crypt.Key, error) {
	text, err := unwrap(c.options.Key, from.Str(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return crypt.ParseKey(text)
}

// Request sends a load, such as {cmd: _mine_get, ...}, and returns the decrypted answer. It adds the minion's id, unless the
// load has one, and the nonce and the token.
func (c *Channel) Request(ctx context.Context, load *value.Dict) (any, error) {
	return c.request(ctx, load, func() {}, readAnswer)
}

func readAnswer(s *session, answer any, nonce string) (any, error) {
	if !value.Truth(answer) {
		return answer, nil
	}
	sealed, _ := value.String(answer)
	plain, err := s.requests.Open([]byte(sealed))
	if err != nil {
		return nil, fmt.Errorf("the answer %.40q: %w", value.Show(answer), err)
	}
	packed, hasNonce := bytes.CutPrefix(plain, []byte(nonce))
	if !hasNonce {
		return nil, errors.New("the answer's nonce is wrong")
	}
	return pack.Decode(packed, unlimited)
}

// answerReader decrypts the answer to a request with a nonce.
type answerReader func(s *session, answer any, nonce string) (any, error)

// request signs in again, once, if read finds that the answer is not under the session's key.
func (c *Channel) request(ctx context.Context, load *value.Dict, beforeSending func(), read answerReader) (any, error) {
	s, nonce := c.session.Load(), newNonce()
	for isStale, isRepeated := s == nil, false; ; isStale, isRepeated = true, true {
		var err error
		if isStale {
			if s, err = c.renew(ctx, s); err != nil {
				return nil, err
			}
		}
		envelope, err := c.seal(s, load, nonce)
		if err != nil {
			return nil, err
		}
		beforeSending()
		answer, err := c.socket.send(ctx, envelope)
		if err != nil {
			return nil, err
		}
		if answer, err = read(s, answer, nonce); isRepeated || !errors.Is(err, crypt.ErrNotAuthentic) {
			return answer, err
		}
	}
}

func (c *Channel) seal(s *session, given *value.Dict, nonce string) (*value.Dict, error) {
	load := value.NewDict("id", c.options.ID)
	load.Update(given)
	load.Set("nonce", nonce)
	envelope := value.NewDict("enc", "aes", "load", nil, "version", int64(c.options.Version))
	if cmd := load.Str("cmd"); c.options.Version > 2 || cmd != "_return" && cmd != "_pillar" {
		load.Set("tok", token(c.options.Key))
	}
	if c.options.Version > 2 {
		load.Set("ts", time.Now().Unix())
		envelope.Update(value.NewDict("id", c.options.ID, "enc_algo", "OAEP-SHA1", "sig_algo", "PKCS1v15-SHA1"))
	}
	packed, err := pack.Encode(load)
	envelope.Set("load", string(s.requests.Seal("", packed)))
	return envelope, err
}

// Pillar sends the minion's grains, and returns its pillar.
func (c *Channel) Pillar(ctx context.Context) (*value.Dict, error) {
	answer, err := c.request(ctx, value.NewDict("grains", c.options.Grains, "saltenv", nil, "pillarenv", nil,
		"pillar_override", value.NewDict(), "extra_minion_data", value.NewDict(), "ver", "2", "cmd", "_pillar"), func() {}, c.readPillar)
	pillar, isDict := answer.(*value.Dict)
	if err == nil && !isDict {
		err = fmt.Errorf("the pillar is %s", value.Show(answer))
	}
	return pillar, err
}

func (c *Channel) readPillar(s *session, answer any, nonce string) (any, error) {
	envelope, _ := answer.(*value.Dict)
	if !envelope.Has("key") {
		return nil, fmt.Errorf("the answer %.40q: %w", value.Show(answer), crypt.ErrNotAuthentic)
	}
	key, err := c.unwrapKey(envelope, "key")
	if err != nil {
		return nil, err
	}
	signed, err := openMap(key, envelope.Str("pillar"))
	if err != nil {
		return nil, err
	}
	data, err := pack.DecodeMap([]byte(signed.Str("data")), unlimited)
	switch {
	case err != nil:
		return nil, err
	case !verify(s.master, signed.Str("data"), signed.Str("sig")):
		return nil, errors.New("the pillar's signature is wrong")
	case data.Str("key") != envelope.Str("key") || data.Str("nonce") != nonce:
		return nil, errors.New("the pillar's key or nonce is wrong")
	}
	return data.Get("pillar"), nil
}

func openMap(key *crypt.Key, sealed string) (*value.Dict, error) {
	packed, err := key.Open([]byte(sealed))
	if err != nil {
		return nil, err
	}
	return pack.DecodeMap(packed, unlimited)
}

// Fire sends an event.
func (c *Channel) Fire(ctx context.Context, tag string, data any) error {
	_, err := c.Request(ctx, value.NewDict("cmd", "_minion_event", "pretag", nil, "data", data, "tag", tag))
	return err
}

// Return sends the result of a job. A job with the id "req" is one of salt-call's, which the master gives an id.
func (c *Channel) Return(ctx context.Context, job Job, result any, retcode int) error {
	load := value.NewDict("cmd", "_return", "success", retcode == 0, "return", result, "retcode", int64(retcode),
		"jid", job.JID, "fun", job.Fun, "fun_args", value.NewList(job.Args...))
	for _, name := range []string{"user", "master_id", "metadata"} {
		if v, isThere := job.Load.Lookup(name); isThere {
			load.Set(name, v)
		}
	}
	_, err := c.request(ctx, load, func() { c.options.BeforeReturn(ctx, job) }, readAnswer)
	return err
}
