package requests

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"io"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/tasks"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/jobs"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/keys"
	"github.com/natronhq/natron/master/mine"
	"github.com/natronhq/natron/master/peer"
	"github.com/natronhq/natron/master/pillars"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/guards"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/salttest"
	"github.com/natronhq/natron/master/uploads"
	agent "github.com/natronhq/natron/minion"
)

// discardLog is a store.Log that keeps nothing.
type discardLog struct{}

func (discardLog) Bounds(context.Context) (first, last uint64, err error) { return 1, 0, nil }

func (discardLog) Append(_ context.Context, after uint64, _ []byte) (uint64, error) {
	return after + 1, nil
}

func (discardLog) Read(context.Context, uint64, uint64) (frame []byte, first, last uint64, err error) {
	return nil, 0, 0, io.EOF
}

func (discardLog) Trim(context.Context, uint64) error { return nil }

// everyone is a jobs.Link to which all minions are connected.
type everyone struct{}

func (everyone) Connected(wire.Minion) bool { return true }

func (everyone) Push([]wire.Minion, *wire.Backlog) error { return nil }

var (
	secret = []byte("the secret of the master in these tests")
	sha1   = crypt.Algorithms{Encryption: crypto.SHA1, Signing: crypto.SHA1}
)

func masterKey() *rsa.PrivateKey { return salttest.Key(0) }

// master is the service with the real ones behind it.
type master struct {
	*Service
	t    *testing.T
	dir  string
	jobs *jobs.Service

	mu      sync.Mutex
	records []*record.Record
	logged  bytes.Buffer
}

func (m *master) Write(line []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.logged.Write(line)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// newMaster starts a master. Files are pairs of a path below its root_dir and a text.
func newMaster(t *testing.T, options string, files ...string) *master {
	m := &master{t: t, dir: t.TempDir()}
	options += "\nid: master\nroot_dir: DIR\nfile_roots: {base: [DIR/salt], dev: [DIR/dev]}\npillar_roots: {base: [DIR/pillar], dev: [DIR/pillar-dev]}\n"
	files = append(files, "master", strings.ReplaceAll(options, "DIR", m.dir), "salt/top.sls", "", "dev/top.sls", "",
		"pillar/empty.sls", "", "pillar-dev/empty.sls", "")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(m.dir, files[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(files[i+1]), 0o640)); err != nil {
			t.Fatal(err)
		}
	}
	log := slog.New(slog.NewTextHandler(m, nil))
	cfg, st := must(config.LoadMaster(m.dir)), must(store.Open(t.TempDir()))
	st.Attach(discardLog{})
	host := must(agent.NewHost(cfg.AsMinion(), log))
	m.jobs = &jobs.Service{Config: cfg, Store: st, Link: everyone{}}
	compiler := pillars.New(host.Own.Pillar, st)
	m.Service = must(New(cfg, Services{
		Intake: intake.New(st, m.jobs, 0, log), Pillars: compiler, Mine: must(mine.New(cfg, st, log)),
		Keys:  keys.New(st, keys.Options{AllowRevoke: true, MaxPendingKeys: 3}, func(wire.Caller) error { return nil }, tasks.NewGroup(t.Context()), log),
		Files: fileserver.Service{Source: host.Own.Files}, Peer: must(peer.New(m.jobs, log)), Secrets: guards.NewSecrets(st, compiler.Compile),
		Tops: host.ServeTops, Uploads: must(uploads.New(cfg)),
	}, log))
	stopped := make(chan error)
	go func() {
		stopped <- st.Lead(t.Context(), store.Leader{Observers: []store.Observer{m.jobs.Observe, m.Observe}, Committed: func(frame *record.Frame) {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.records = append(m.records, frame.Records...)
		}})
	}()
	t.Cleanup(func() {
		if err := errors.Join(<-stopped, st.Close()); err != nil {
			t.Error(err)
		}
	})
	m.append(&record.SaltIdentity{PrivateKey: crypt.PrivateText(masterKey()), PublicKey: crypt.PublicText(&masterKey().PublicKey), Secret: secret})
	return m
}

func (m *master) append(body record.Body) {
	must(store.Decide(m.jobs.Store, func(tx *store.Tx) (*record.Record, error) { return tx.Append(record.Cause{}, body), nil }))
}

// committed returns the bodies of one type that were committed since it was last called.
func committed[T record.Body](m *master) (bodies []T) {
	must(0, m.jobs.Store.Do(func(*store.Tx) error { return nil }))
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range m.records {
		if body, ok := r.Body.(T); ok {
			bodies = append(bodies, body)
		}
	}
	m.records = nil
	return bodies
}

func (m *master) wantLog(text string) {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if !strings.Contains(m.logged.String(), text) {
		m.t.Errorf("the log lacks %q:\n%s", text, &m.logged)
	}
}

func (m *master) want(got any, want string) {
	m.t.Helper()
	if value.Repr(got) != want {
		m.t.Errorf("got  %s\nwant %s", value.Repr(got), want)
	}
}

func (m *master) handle(ctx context.Context, envelope *value.Dict) (any, error) {
	answer, err := m.Handle(ctx, Message{Envelope: envelope, Remote: netip.MustParseAddr("127.0.0.1"), PublishPort: 4505})
	if err != nil {
		return nil, err
	}
	return pack.Decode(answer, maxValues)
}

// client makes a minion's requests, with the keys that it would be given if it were accepted.
type client struct {
	master  *master
	id      string
	key     *rsa.PrivateKey
	keys    crypt.MinionKeys
	version int64
}

// client returns a minion whose key is in a state, or is unknown if that is "".
func (m *master) client(id string, version int64, state record.KeyState) *client {
	c := &client{master: m, id: id, key: salttest.Key(1), version: version}
	c.keys = crypt.Derive(secret, id, c.public())
	if state != "" {
		m.append(&record.Key{ID: id, Public: c.public(), State: state})
	}
	return c
}

func (c *client) public() string { return crypt.PublicText(&c.key.PublicKey) }

func (c *client) requestKey() *crypt.Key {
	if c.version == oldestVersion {
		return c.keys.AES
	}
	return c.keys.Session
}

func newNonce() string { return (rand.Text() + rand.Text())[:nonceLength] }

func (c *client) envelope(command string, fields ...any) *value.Dict {
	load := value.NewDict("cmd", command, "id", c.id, "nonce", newNonce(), "tok", "token")
	envelope := value.NewDict("enc", "aes", "version", c.version)
	if c.version == sessionVersion {
		load.Set("ts", time.Now().Unix())
		envelope.Set("id", c.id)
	}
	load.Update(value.NewDict(fields...))
	envelope.Set("load", string(c.requestKey().Seal("", must(pack.Encode(load)))))
	return envelope
}

// ask returns the decrypted answer to a request, or "bad load".
func (c *client) ask(command string, fields ...any) any {
	answer := must(c.master.handle(c.master.t.Context(), c.envelope(command, fields...)))
	if answer == "bad load" {
		return answer
	}
	sealed, isPillar := answer.(*value.Dict)
	if !isPillar {
		return must(pack.Decode(must(c.requestKey().Open([]byte(answer.(string))))[nonceLength:], maxValues))
	}
	key := must(crypt.ParseKey(string(must(sha1.Decrypt(c.key, []byte(sealed.Str("key")))))))
	signed := must(pack.DecodeMap(must(key.Open([]byte(sealed.Str("pillar")))), maxValues))
	must(0, sha1.Verify(&masterKey().PublicKey, []byte(signed.Str("data")), []byte(signed.Str("sig"))))
	return must(pack.DecodeMap([]byte(signed.Str("data")), maxValues)).Get("pillar")
}

// signIn returns the load of the answer, having checked its signature.
func (c *client) signIn(algorithms crypt.Algorithms, fields ...any) *value.Dict {
	load := value.NewDict("cmd", "_auth", "id", c.id, "nonce", newNonce(), "pub", c.public())
	load.Update(value.NewDict(fields...))
	answer := must(c.master.handle(c.master.t.Context(), value.NewDict("enc", "clear", "version", c.version, "load", load))).(*value.Dict)
	if unsigned := answer.Dict("load"); unsigned != nil {
		return unsigned
	}
	must(0, algorithms.Verify(&masterKey().PublicKey, []byte(answer.Str("load")), []byte(answer.Str("sig"))))
	signed := must(pack.DecodeMap([]byte(answer.Str("load")), maxValues))
	if nonce, _ := signed.Delete("nonce"); nonce != load.Get("nonce") {
		c.master.t.Errorf("the answer's nonce is %v", nonce)
	}
	return signed
}
