package clients_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/salt/clients"
	"github.com/natronhq/natron/master/salt/pack"
)

func TestEventsOfBothFramingsArriveInOrderPastAStalledReader(t *testing.T) {
	s := startSite(t)
	stalled, events, sender := s.listen(), s.listen(), s.dial("master_event_pull.ipc")
	const count = 500
	for n := range count {
		f := frame("test/n", value.NewDict("n", n, "padding", strings.Repeat("x", 4000)))
		if n%2 == 0 {
			f = withLength(f)
		}
		must(sender.Write(f))
	}
	check(sender.Close())
	for _, r := range []reader{events, stalled} {
		for n := range count {
			s.same(r.until("test/").Get("n"), fmt.Sprint(n))
		}
	}
	late := s.listen()
	must(s.dial("master_event_pull.ipc").Write(frame("test/n", value.NewDict("n", "next"))))
	s.same(late.until("test/").Get("n"), "next")
}

func TestABadEventIsLeftOutAndABadFrameEndsItsConnection(t *testing.T) {
	s := startSite(t)
	events := s.listen()
	for _, bad := range []string{"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", "\x82\xa4head\x80\xa4body\xc6\xff\xff\xff\xff"} {
		sender := s.dial("master_event_pull.ipc")
		must(sender.Write([]byte(bad)))
		if _, err := sender.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("after %q the connection gives %v, want its end", bad, err)
		}
	}
	deep := value.NewDict()
	for range 100 {
		deep = value.NewDict("in", deep)
	}
	must(s.dial("master_event_pull.ipc").Write(bytes.Join([][]byte{
		frame("test/deep", deep), frame("test/list", value.NewList()), frame("test/large", value.NewDict("x", strings.Repeat("x", 1<<20))),
		frame("test/good", value.NewDict("good", true)),
	}, nil)))
	s.same(events.until("test/").Get("good"), "True")
}

func TestTextThatIsNotUTF8IsSentAsBytes(t *testing.T) {
	s := startSite(t)
	events := s.listen()
	must(s.dial("master_event_pull.ipc").Write(frame("test/bytes", value.NewDict("list", []any{pack.Binary("\xff")}))))
	for {
		if body := must(events.ReadIntf()).(map[string]any)["body"].([]byte); bytes.HasPrefix(body, []byte("test/")) {
			if !bytes.Contains(body, []byte("\xa4list\x91\xc4\x01\xff")) {
				t.Errorf("the event is %q", body)
			}
			return
		}
	}
}

func TestAReaderGetsTheReturnsOfAJobThatItStartsAtOnce(t *testing.T) {
	s := startSite(t, "web1")
	for range 20 {
		events := s.listen()
		job := s.publish("web*", "test.arg", "a", "b=1", value.NewDict("__kwarg__", true, "c", 2))
		s.same(job.Get("minions"), "['web1']")
		s.same(events.until("salt/job/"+job.Str("jid")+"/new").Get("user"), "sudo_ann")
		result := events.until("salt/job/" + job.Str("jid") + "/ret/web1").Dict("return")
		s.same(value.NewList(result.Get("args"), result.Dict("kwargs").Get("b"), result.Dict("kwargs").Get("c")), "[['a'], 1, 2]")
	}
	s.same(s.publish("nobody", "test.ping"), "{'jid': None, 'minions': [], 'missing': []}")
}

func (s *site) cached(jid, name string) any {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(jid)))
	path := filepath.Join(s.config.SaltDir("cachedir"), "jobs", digest[:2], digest[2:], name)
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(10 * time.Millisecond) {
		if data, err := os.ReadFile(path); err == nil || time.Now().After(deadline) {
			return must(pack.Decode(must(data, err), 1000))
		}
	}
}

func TestSaltsJobCacheHasTheJobAndItsReturnsWithoutPillar(t *testing.T) {
	s := startSite(t, "web1")
	jid := s.publish("*", "test.echo", "hello").Str("jid")
	s.same(s.cached(jid, ".load.p").(*value.Dict).Get("fun"), "test.echo")
	s.same(s.cached(jid, ".minions.p"), "['web1']")
	s.same(s.cached(jid, "web1/return.p").(*value.Dict).Get("return"), "hello")
	s.same(s.cached(s.publish("*", "pillar.get", "password").Str("jid"), "web1/return.p").(*value.Dict).Get("return"), value.Masked)
}

func TestOnlyTheCallerSeesPillar(t *testing.T) {
	s := startSite(t, "web1", "web2")
	caller := s.listen()
	// This process is connected to ret_port, as a client is while it asks.
	jid := s.publish("*", "pillar.get", "password").Str("jid")
	for range 2 {
		s.same(caller.until("salt/job/"+jid+"/ret/").Get("return"), "hunter2")
	}
	run := s.ask("cmd", "runner", "fun", "pillar.show_pillar", "kwarg", value.NewDict("minion", "web1"))
	s.same(caller.until(run.Str("tag")+"/ret").Get("return"), "{'password': 'hunter2'}")

	// The same reader is not the caller of a job that comes another way.
	jid = s.submitElsewhere("pillar.get", "password")
	s.same(caller.until("salt/job/"+jid+"/ret/").Get("return"), value.Masked)
}

func TestRunnersAndWheelFunctionsTakeBothFormsOfArguments(t *testing.T) {
	s := startSite(t, "web1")
	events := s.listen()
	run := s.ask("cmd", "runner", "fun", "test.arg", "kwarg", value.NewDict("arg", []any{1}, "kwarg", value.NewDict("key", 2)))
	s.same(events.until("salt/run/"+run.Str("jid")+"/ret").Get("return"), "{'args': [1], 'kwargs': {'key': 2}}")
	for _, arguments := range [][]any{{"match", "w*"}, {"arg", []any{"w*"}}, {"kwarg", value.NewDict("match", "w*")}} {
		data := s.ask(append([]any{"cmd", "wheel", "fun", "key.name_match"}, arguments...)...).Dict("data")
		s.same(value.NewList(data.Get("success"), data.Get("return")), "[True, {'minions': ['web1']}]")
	}
	s.same(s.ask("cmd", "ping", "n", 1).Get("n"), "1")
}

func TestRefusedCommandsNameTheCauseAndStartNothing(t *testing.T) {
	s := startSite(t, "web1")
	events := s.listen()
	refused := func(want string, pairs ...any) {
		t.Helper()
		answer := s.ask(append([]any{"cmd", "publish", "tgt", "*", "fun", "test.echo"}, pairs...)...)
		if answer.Len() != 1 || !strings.Contains(answer.Str("error"), want) || strings.Contains(value.Str(answer), s.key) {
			t.Errorf("%v gives %s, want an error with %q", pairs, value.Str(answer), want)
		}
	}
	for _, command := range []string{"ping", "publish", "runner", "wheel", "mk_token"} {
		refused("publisher_acl", "cmd", command, "key", nil)
		refused(".root_key", "cmd", command, "key", s.key[1:])
		refused(".root_key", "cmd", command, "key", true)
		refused("eauth", "cmd", command, "eauth", "pam")
		refused("token", "cmd", command, "kwargs", value.NewDict("token", "abc"))
	}
	for _, command := range []string{"_prep_auth_info", "_send_pub", "get_token", "_return", ""} {
		refused("there is no command", "cmd", command)
	}
	refused("compound commands", "fun", []any{"test.ping", "test.true"})
	refused("module_executors", "kwargs", value.NewDict("module_executors", []any{"sudo"}))
	refused("names no function", "fun", 1)
	refused("want a list", "arg", "text")
	refused("nonsense", "tgt_type", "nonsense")
	jid := s.publish("*", "test.ping").Str("jid")
	s.same(events.until("salt/").Get("jid"), jid)
}

func TestAnotherMastersSocketsAreKeptAndStaleOnesReplaced(t *testing.T) {
	s := newSite(t)
	check(os.MkdirAll(s.socket(""), 0o755))
	check(os.MkdirAll(filepath.Dir(s.keyFile()), 0o755))
	check(os.WriteFile(s.keyFile(), []byte("theirs"), 0o644))
	other := must(net.Listen("unix", s.socket("master_event_pull.ipc"))).(*net.UnixListener)
	s.service, s.key = clients.New(s.config, quiet), "theirs"
	if failure := s.ask("cmd", "ping").Str("error"); !strings.Contains(failure, "another master listens") {
		t.Errorf("the error is %q", failure)
	}
	s.service.Close()
	s.same(string(must(os.ReadFile(s.keyFile()))), "theirs")
	s.dial("master_event_pull.ipc")

	other.SetUnlinkOnClose(false)
	check(other.Close())
	s.serve()
	if len(s.key) < 26 {
		t.Errorf("the key is %q", s.key)
	}
	s.same(must(os.Stat(s.keyFile())).Mode().String(), "-r--------")
	for _, name := range []string{"master_event_pub.ipc", "master_event_pull.ipc", "publish_pull.ipc"} {
		s.same(must(os.Stat(s.socket(name))).Mode().String(), "Srw-------")
	}
	events := s.listen()
	s.ask("cmd", "runner", "fun", "test.arg")
	s.service.Close()
	must(io.Copy(io.Discard, events))
	s.same(len(must(os.ReadDir(s.socket("")))) == 0, "True")
}
