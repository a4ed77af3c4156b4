package requests

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

func TestEveryRequestFromEveryCaller(t *testing.T) {
	fields := []any{
		"grains", value.NewDict("os", "Debian"), "tag", "app/done", "jid", "req", "fun", "test.ping", "return", true, "tgt", "nobody",
		"data", value.NewDict("ip", "10.0.0.1"), "saltenv", "base", "path", value.NewList("file"), "loc", int64(0), "arg", value.NewList(),
	}
	for _, version := range []int64{oldestVersion, sessionVersion} {
		m := newMaster(t, "file_recv: True\npeer: {'.*': ['.*']}")
		accepted := m.client("accepted", version, record.Accepted)
		m.client("other", version, record.Accepted)
		m.client("deleted", version, record.Accepted)
		replaced := m.client("natron", version, record.Accepted)
		m.append(&record.Key{ID: "natron", Public: "UNATRONSKEY", State: record.Accepted})
		underOtherID := *accepted
		underOtherID.id = "other"
		underNatronID := *accepted
		underNatronID.id = "natron"
		refused := map[string]*client{
			"stranger": m.client("stranger", version, ""), "pending": m.client("pending", version, record.Pending),
			"rejected": m.client("rejected", version, record.Rejected), "deleted": m.client("deleted", version, record.Deleted),
			"moved to Natron's minion": replaced, "another minion's id": &underOtherID, "a Natron minion's id": &underNatronID,
		}
		committed[record.Body](m)

		for command := range handlers {
			for name, c := range refused {
				if answer := c.ask(command, fields...); answer != "bad load" {
					t.Errorf("version %d, %s, %s: got %s", version, name, command, value.Repr(answer))
				}
			}
			if answer := accepted.ask(command, append(fields, "id", "other")...); answer != "bad load" {
				t.Errorf("version %d, another id in the load alone, %s: got %s", version, command, value.Repr(answer))
			}
			load := value.NewDict(append(fields, "cmd", command, "id", "accepted", "nonce", newNonce())...)
			if answer, err := m.handle(t.Context(), value.NewDict("enc", "clear", "version", version, "load", load)); err == nil {
				t.Errorf("version %d, in clear text, %s: got %s", version, command, value.Repr(answer))
			}
		}
		if records := committed[record.Body](m); len(records) > 0 {
			t.Errorf("refused requests have committed %v", records)
		}
		if _, err := os.Stat(filepath.Join(m.config.Opts.Str("cachedir"), "minions")); err == nil {
			t.Error("a refused request has stored a file")
		}

		for command := range handlers {
			if command != "revoke_auth" && accepted.ask(command, fields...) == "bad load" {
				t.Errorf("version %d, accepted, %s: refused", version, command)
			}
		}
		m.want(accepted.ask("revoke_auth"), "True")
		m.want(accepted.ask("verify_minion"), "'bad load'")
	}
}

func TestUnknownRequestsAreLogged(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	for command, logged := range map[string]string{"_syndic_return": "a syndic is not supported", "_prep_auth_info": "request=_prep_auth_info"} {
		m.want(c.ask(command), "False")
		m.wantLog(logged)
	}
	m.want(c.ask("_register_resources", "resources", value.NewDict()), "True")
	m.want(c.ask("_register_resources", "resources", value.NewDict("vm", value.NewList("a"))), "False")
}

func TestOldVersionsAndOldRequestsAreRefused(t *testing.T) {
	m := newMaster(t, "minimum_auth_version: 3\nrequest_server_ttl: 600")
	m.want(m.client("old", oldestVersion, record.Accepted).ask("verify_minion"), "'bad load'")
	m.wantLog("minimum_auth_version")
	c := m.client("new", sessionVersion, record.Accepted)
	m.want(c.ask("verify_minion"), "True")
	m.want(c.ask("verify_minion", "ts", time.Now().Add(-time.Hour).Unix()), "'bad load'")
	m.wantLog("request_server_ttl")
}

func TestSenderIsFoundAmongMinionsAtOneAddress(t *testing.T) {
	m := newMaster(t, "")
	a, b := m.client("a", oldestVersion, record.Accepted), m.client("b", oldestVersion, record.Accepted)
	for _, c := range []*client{a, a, b, a, b, b} {
		m.want(c.ask("verify_minion"), "True")
	}
	m.client("b", oldestVersion, record.Deleted)
	m.want(b.ask("verify_minion"), "'bad load'")
	m.want(a.ask("verify_minion"), "True")
}

func TestMine(t *testing.T) {
	m := newMaster(t, "")
	db, web := m.client("db", oldestVersion, record.Accepted), m.client("web", sessionVersion, record.Accepted)
	limited := value.NewDict("__saltmine_acl__", int64(1), "__data__", "dsn", "allow_tgt", "db")
	m.want(db.ask("_mine", "data", value.NewDict("ip", "10.0.0.1", "limited", limited)), "True")
	m.want(web.ask("_mine_get", "tgt", "*", "fun", "ip"), "{'db': '10.0.0.1'}")
	m.want(web.ask("_mine_get", "tgt", "*", "fun", "ip,limited"), "{'ip': {'db': '10.0.0.1'}}")
	m.want(db.ask("_mine_get", "tgt", "*", "fun", value.NewList("limited")), "{'limited': {'db': 'dsn'}}")
	m.want(db.ask("_mine_delete", "fun", "ip"), "True")
	m.want(db.ask("_mine_get", "tgt", "db", "fun", "ip,limited"), "{'limited': {'db': 'dsn'}}")
	m.want(db.ask("_mine_flush"), "True")
	m.want(db.ask("_mine_get", "tgt", "db", "fun", "limited"), "{}")
}

func TestPeer(t *testing.T) {
	m := newMaster(t, "peer: {web: [test.ping]}")
	web, ca := m.client("web", sessionVersion, record.Accepted), m.client("ca", oldestVersion, record.Accepted)
	m.want(ca.ask("minion_pub", "tgt", "web", "fun", "test.ping"), "{}")
	m.want(web.ask("minion_runner", "fun", "test.arg"), "{}")
	started := web.ask("minion_pub", "tgt", "ca", "fun", "test.ping", "tmo", int64(200)).(*value.Dict)
	m.want(started.Get("minions"), "['ca']")
	jid := started.Get("jid")
	m.want(web.ask("pub_ret", "jid", jid), "{}")
	ca.ask("_return", "jid", jid, "return", true)
	m.want(web.ask("pub_ret", "jid", jid), "{'ca': {'ret': True, 'retcode': 0, 'success': True}}")
	m.want(ca.ask("pub_ret", "jid", jid), "{}")
}
