package requests

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/master/intake"
	"github.com/natronhq/natron/master/salt/crypt"
)

func wantCount[T record.Body](m *master, what string, want int) {
	m.t.Helper()
	if got := len(committed[T](m)); got != want {
		m.t.Errorf("%s: %d records, want %d", what, got, want)
	}
}

// pass lets time go by, and has the store forget what has expired. It needs synctest.
func (m *master) pass(d time.Duration) {
	time.Sleep(d)
	m.append(&record.APIExpire{})
}

func TestARecordedRequestTakesEffectOnce(t *testing.T) {
	for _, version := range []int64{oldestVersion, sessionVersion} {
		synctest.Test(t, func(t *testing.T) {
			m := newMaster(t, "file_recv: True")
			c := m.client("web", version, record.Accepted)
			recorded := []*value.Dict{
				c.envelope("_minion_event", "tag", "deploy"),
				c.envelope("_minion_event", "tag", "deploy", "_stamp", "once"),
				c.envelope("_return", "jid", "req", "fun", "test.ping", "return", true),
				c.envelope("_mine_flush"),
				c.envelope("_mine", "data", value.NewDict("ip", "old")),
				c.envelope("_file_recv", "path", value.NewList("file"), "loc", int64(0), "data", "old"),
				c.envelope("revoke_auth"),
			}
			sendAll := func() {
				for _, envelope := range recorded {
					if _, err := m.handle(t.Context(), envelope); err != nil && !errors.Is(err, intake.ErrTooOld) {
						t.Fatal(err)
					}
				}
			}
			sendAll()
			m.client("web", version, record.Accepted)
			c.ask("_mine", "data", value.NewDict("ip", "new"))
			c.ask("_file_recv", "path", value.NewList("file"), "loc", int64(0), "data", "new")
			m.pass(23 * time.Hour)
			committed[record.Body](m)
			sendAll()
			wantCount[record.Body](m, "within a day", 0)

			if version == oldestVersion { // these have no time
				recorded = recorded[len(recorded)-1:]
			}
			m.pass(30 * 24 * time.Hour)
			committed[record.Body](m)
			sendAll()
			wantCount[record.Body](m, "after a month", 0)
			m.want(c.ask("_mine_get", "tgt", "web", "fun", "ip"), "{'web': 'new'}")
			m.want(string(must(os.ReadFile(filepath.Join(m.config.SaltDir("cachedir"), "minions/web/files/file")))), "'new'")
		})
	}
}

func TestAMinionWhoseClockIsNotSetIsHeard(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	for _, sent := range []int64{100, time.Now().Unix(), 200, time.Now().Add(-14 * time.Hour).Unix(), time.Now().AddDate(1, 0, 0).Unix()} {
		c.ask("_minion_event", "tag", "boot", "ts", sent)
	}
	wantCount[*record.Event](m, "events", 5)
}

// ageRequests makes what the store remembers of requests older. Peer's regular expressions cannot run under synctest.
func (m *master) ageRequests(by time.Duration) {
	must(0, m.jobs.Store.Do(func(tx *store.Tx) error {
		for id, row := range maps.Collect(tx.Deliveries.Scan("", false)) {
			tx.Append(record.Cause{}, &record.Delivery{ID: id, Digest: row.Digest, Until: row.Until - by.Microseconds()})
		}
		return nil
	}))
}

func TestAResentPublishStartsOneJob(t *testing.T) {
	m := newMaster(t, "peer: {web: [test.ping]}")
	c := m.client("web", oldestVersion, record.Accepted)
	ca := m.client("ca", oldestVersion, record.Accepted)
	call := []any{"tgt", "ca", "fun", "test.ping"}
	publish := func() string { return c.ask("minion_pub", call...).(*value.Dict).Str("jid") }

	recorded := c.envelope("minion_pub", call...)
	must(m.handle(t.Context(), recorded))
	jid := publish()
	wantCount[*record.Job](m, "the same call from two processes", 2)
	for range 2 {
		m.ageRequests(time.Minute)
		m.want(publish() == jid, "True")
	}
	wantCount[*record.Job](m, "attempts whose answers were lost", 0)
	c.ask("pub_ret", "jid", jid)
	m.ageRequests(time.Minute)
	must(m.handle(t.Context(), recorded))
	wantCount[*record.Job](m, "a recording", 0)
	publish()
	wantCount[*record.Job](m, "the same call after the first has ended", 1)

	gone, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = m.handle(gone, c.envelope("minion_publish", call...)) // nobody gets the answer
	ca.ask("_return", "jid", committed[*record.Job](m)[0].JID, "return", "first")
	m.want(c.ask("minion_publish", call...), "{'ca': 'first'}")
	wantCount[*record.Job](m, "the next attempt of a minion that stopped waiting", 0)
}

func TestAVouchedKeyIsAcceptedOnlyOnceItIsProved(t *testing.T) {
	for _, version := range []int64{oldestVersion, sessionVersion} {
		m := newMaster(t, "")
		c := m.client("web", version, "")
		recorded := c.envelope("verify_minion")
		m.append(&record.Key{ID: "web", Public: "UNATRONSKEY", State: record.Accepted})
		m.append(&record.NextKey{ID: "web", Public: c.public(), Until: time.Now().Add(time.Hour).UnixMicro()})
		committed[record.Body](m)

		answer, lasting := c.signIn(sha1), c.keys
		c.signIn(sha1) // a stranger's, with the same public key
		m.want(must(m.handle(t.Context(), recorded)), "'bad load'")
		wantCount[record.Body](m, "sign-ins and a request from before the move", 0)

		keyIn := func(field string) *crypt.Key {
			return must(crypt.ParseKey(string(must(sha1.Decrypt(c.key, []byte(answer.Str(field)))))))
		}
		c.keys = crypt.MinionKeys{AES: keyIn("aes"), Session: keyIn("session")}
		m.want(must(m.Recognizes(t.Context(), []byte(c.envelope("verify_minion").Str("load")), netip.AddrPort{})), "True")
		m.want(c.ask("verify_minion"), "'bad load'")
		wantCount[*record.Key](m, "the proof", 2)
		answer = c.signIn(sha1)
		m.want(keyIn("aes").String() == lasting.AES.String(), "True")
	}
}
