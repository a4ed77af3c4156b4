package e2e

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"encoding/base64"
	"encoding/binary"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/pack"
	"github.com/natronhq/natron/master/salt/zmtp"
)

// sockets are the two of one minion.
type sockets interface {
	// request returns the answer to a message on the REQ socket.
	request(message []byte) []byte
	// subscribe connects the SUB socket, and next returns the next message there.
	subscribe(address, id string)
	next() []byte
}

// recording replays what a real minion sent. See recorded/README.md.
type recording struct {
	*saltFarm
	sockets
	parts          map[string][]byte
	jobs, requests *crypt.Key
}

func (r *recording) decode(data []byte) *value.Dict {
	r.Helper()
	decoded, err := pack.DecodeMap(data, 1<<20)
	must(r.T, err)
	return decoded
}

func (r *recording) unwrap(wrapped string) *crypt.Key {
	r.Helper()
	pem, err := os.ReadFile("recorded/throw-away.pem")
	must(r.T, err)
	private, err := crypt.ParsePrivate(string(pem))
	must(r.T, err)
	text, err := rsa.DecryptOAEP(crypto.SHA1.New(), nil, private, []byte(wrapped), nil)
	must(r.T, err)
	key, err := crypt.ParseKey(string(text))
	must(r.T, err)
	return key
}

func (r *recording) open(key *crypt.Key, sealed string) []byte {
	r.Helper()
	plain, err := key.Open([]byte(sealed))
	must(r.T, err)
	return plain
}

func (r *recording) signIn() (id string) {
	signIn := r.decode(r.parts["sign-in"])
	granted := r.decode([]byte(r.decode(r.request(r.parts["sign-in"])).Str("load")))
	r.jobs = r.unwrap(granted.Str("aes"))
	if r.requests = r.jobs; signIn.Get("version") != int64(2) {
		r.requests = r.unwrap(granted.Str("session"))
	}
	return signIn.Dict("load").Str("id")
}

// send encrypts a recorded load under this master's key. Its bytes stay as they were, but for its time and the given job id.
func (r *recording) send(name, jid string) any {
	r.Helper()
	load := bytes.Clone(r.parts[name])
	if _, stamp, found := bytes.Cut(load, []byte("\xa2ts\xce")); found {
		binary.BigEndian.PutUint32(stamp, uint32(time.Now().Unix()))
	}
	if jid != "" {
		load = bytes.ReplaceAll(load, []byte(r.decode(load).Str("jid")), []byte(jid))
	}
	envelope := r.decode(r.parts["envelope"])
	envelope.Set("load", string(r.requests.Seal("", load)))
	message, err := pack.Encode(envelope)
	must(r.T, err)
	answer, err := pack.Decode(r.request(message), 1<<20)
	must(r.T, err)
	return answer
}

// acknowledged sends a load, and wants an answer with its nonce.
func (r *recording) acknowledged(name, jid string) {
	r.Helper()
	plain := r.open(r.requests, value.Str(r.send(name, jid)))
	if nonce := r.decode(r.parts[name]).Str("nonce"); nonce == "" || !bytes.HasPrefix(plain, []byte(nonce)) {
		r.Fatalf("the answer to the %s is %q, want the nonce %q", name, plain, nonce)
	}
}

func (r *recording) replay() {
	id := r.signIn()
	answer, _ := r.send("pillar", "").(*value.Dict)
	signed := r.decode(r.open(r.unwrap(answer.Str("key")), answer.Str("pillar")))
	if pillar := r.decode([]byte(signed.Str("data"))).Dict("pillar"); pillar.Str("owner") != id {
		r.Fatalf("the pillar is %s", value.Show(pillar))
	}
	r.acknowledged("event", "")
	r.awaitLogged("Minion "+id+" started", "a", "salt/minion/"+id+"/start")

	// The recorded grains make it a target. Before the job comes what the master sends to learn whose socket this is.
	release := r.decode(r.parts["pillar"]).Dict("grains").Str("saltversion")
	jid := r.submit("a", "-C", id+" and G@saltversion:"+release, "test.echo", "recorded answer")
	r.subscribe(r.publishers["a"], id)
	for got := ""; got != jid; {
		got = r.decode(r.open(r.jobs, r.decode(r.next()).Str("load"))).Str("jid")
		r.acknowledged("return", got)
	}
	r.awaitLogged("recorded answer", "a", "salt/job/"+jid+"/ret/"+id)
}

// replayAll replays each release's messages to one master.
func replayAll(t *testing.T, connect func(t *testing.T, address string) sockets) {
	files, err := filepath.Glob("recorded/*.txtar")
	if err != nil || len(files) == 0 {
		t.Fatalf("there are no recordings: %v", err)
	}
	f := newSaltFarm(t, "")
	f.start("a")
	f.await("args", "a", "run", "test.arg")
	for _, file := range files {
		t.Log(file)
		archive, err := txtar.ParseFile(file)
		must(t, err)
		r := &recording{saltFarm: f, sockets: connect(t, f.requests["a"]), parts: map[string][]byte{}}
		for _, part := range archive.Files {
			r.parts[part.Name], err = base64.StdEncoding.DecodeString(strings.TrimSpace(string(part.Data)))
			must(t, err)
		}
		r.replay()
	}
}

// goSockets are Natron's own framing.
type goSockets struct {
	t        *testing.T
	req, sub *zmtp.Conn
}

func greet(t *testing.T, address string, own zmtp.SocketType, identity string) *zmtp.Conn {
	socket, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(maxWait)))
	conn, err := zmtp.Greet(socket, own, identity)
	must(t, err)
	return conn
}

func (s *goSockets) read(conn *zmtp.Conn) []byte {
	frames, err := conn.ReadMessage(1 << 20)
	must(s.t, err)
	return frames[len(frames)-1]
}

func (s *goSockets) request(message []byte) []byte {
	must(s.t, s.req.WriteMessage(nil, message))
	return s.read(s.req)
}

func (s *goSockets) subscribe(address, id string) {
	s.sub = greet(s.t, address, zmtp.Sub, id)
	must(s.t, s.sub.WriteMessage([]byte{1}))
}

func (s *goSockets) next() []byte { return s.read(s.sub) }

func TestMessagesOfRealSaltMinionsAreAccepted(t *testing.T) {
	replayAll(t, func(t *testing.T, address string) sockets {
		return &goSockets{t: t, req: greet(t, address, zmtp.Req, "")}
	})
}
