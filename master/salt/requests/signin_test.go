package requests

import (
	"context"
	"crypto"
	"encoding/base64"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/master/salt/crypt"
	"github.com/natronhq/natron/master/salt/salttest"
)

func TestSignInGivesAMinionItsOwnKeys(t *testing.T) {
	m := newMaster(t, "")
	c := m.client("web", sessionVersion, record.Accepted)
	for name, hash := range map[string]crypto.Hash{"SHA1": crypto.SHA1, "SHA224": crypto.SHA224} {
		algorithms := crypt.Algorithms{Encryption: hash, Signing: hash}
		token := must(algorithms.Encrypt(&masterKey().PublicKey, []byte("token")))
		answer := c.signIn(algorithms, "enc_algo", "OAEP-"+name, "sig_algo", "PKCS1v15-"+name, "token", string(token))
		for field, want := range map[string]string{"aes": c.keys.AES.String(), "session": c.keys.Session.String(), "token": "token"} {
			if got := must(algorithms.Decrypt(c.key, []byte(answer.Str(field)))); string(got) != want {
				t.Errorf("%s: %s is %q, want %q", name, field, got, want)
			}
		}
		m.want(answer.Get("publish_port"), "4505")
		if public := answer.Str("pub_key"); !strings.HasSuffix(public, "-----END PUBLIC KEY-----") {
			t.Errorf("Salt 3007 takes this for a changed key at its second sign-in: %q", public)
		}
	}
	m.want(c.signIn(sha1, "enc_algo", "OAEP-MD5"), "{'ret': 'bad enc algo'}")
	m.want(c.signIn(sha1, "sig_algo", "PSS"), "{'ret': 'bad sig algo'}")
	m.want(c.signIn(sha1, "token", "for another master").Has("token"), "False")
}

func TestSignInWithoutAnAcceptedKey(t *testing.T) {
	m := newMaster(t, "")
	m.append(&record.Key{ID: "natron", Public: "UNATRONSKEY", State: record.Accepted})
	otherKey := crypt.PublicText(&salttest.Key(2).PublicKey)
	m.want(m.client("new", oldestVersion, "").signIn(sha1), "{'ret': True}")
	m.want(m.client("pending", oldestVersion, record.Pending).signIn(sha1), "{'ret': True}")
	m.want(m.client("rejected", oldestVersion, record.Rejected).signIn(sha1), "{'ret': False}")
	m.want(m.client("one-too-many", oldestVersion, "").signIn(sha1), "{'ret': 'full'}")
	m.want(m.client("taken", oldestVersion, record.Accepted).signIn(sha1, "pub", otherKey), "{'ret': False}")
	m.want(m.client("natron", oldestVersion, "").signIn(sha1), "{'ret': False}")
	m.want(m.client("../id", oldestVersion, "").signIn(sha1), "{'ret': False}")
	m.want(m.client("natron", oldestVersion, "").signIn(sha1, "pub", "UNATRONSKEY"), "{'ret': False}")
}

func TestStrangersDoNotHoldUpAcceptedMinions(t *testing.T) {
	m := newMaster(t, "")
	m.limits.strangers = rate.NewLimiter(rate.Every(24*time.Hour), 1)
	stranger := m.client("stranger", sessionVersion, "")
	m.want(stranger.signIn(sha1), "{'ret': True}")
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	load := value.NewDict("cmd", "_auth", "id", "stranger", "nonce", newNonce(), "pub", stranger.public())
	if _, err := m.handle(ctx, value.NewDict("enc", "clear", "version", int64(sessionVersion), "load", load)); err == nil {
		t.Error("a stranger's sign-in beyond the rate was answered")
	}
	m.want(m.client("web", sessionVersion, record.Accepted).signIn(sha1).Has("aes"), "True")
}

func TestStrangersWhoLeaveHoldUpNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := newSignInLimits()
		limits.strangers.AllowN(time.Now(), strangerBurst)
		var departures []context.CancelFunc
		for i := range 100 {
			ctx, leave := context.WithCancel(t.Context())
			departures = append(departures, leave)
			go func() { _ = limits.waitAsStranger(ctx, netip.AddrFrom4([4]byte{127, 0, 0, byte(i)})) }()
			synctest.Wait()
		}
		for _, leave := range departures {
			leave()
			synctest.Wait()
		}
		began := time.Now()
		if err := limits.waitAsStranger(t.Context(), netip.IPv6Loopback()); err != nil {
			t.Fatal(err)
		}
		if waited, limit := time.Since(began), 2*time.Second/strangerRate; waited > limit {
			t.Errorf("the next sign-in waited %v, want at most %v", waited, limit)
		}
	})
}

func TestAFloodOfSignInsDelaysAnotherAddressByOneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := newSignInLimits()
		limits.strangers.AllowN(time.Now(), strangerBurst)
		flooder := netip.MustParseAddr("127.0.0.1")
		for range 10 * strangerRate {
			go func() { _ = limits.waitAsStranger(t.Context(), flooder) }()
		}
		synctest.Wait()
		minion := flooder
		for limits.queueOf(minion) == limits.queueOf(flooder) {
			minion = minion.Next()
		}
		began := time.Now()
		must(0, limits.waitAsStranger(t.Context(), minion))
		if waited, limit := time.Since(began), 3*time.Second/strangerRate; waited > limit {
			t.Errorf("the minion waited %v, want at most %v", waited, limit)
		}
	})
}

func TestSigningKeyLiesBelowRootDir(t *testing.T) {
	m := newMaster(t, "master_sign_pubkey: True\nmaster_use_pubkey_signature: True\npki_dir: /keys", "keys/master_pubkey_signature", "c2lnbmVk")
	m.want(m.client("web", oldestVersion, record.Accepted).signIn(sha1).Get("pub_sig"), "'c2lnbmVk'")
}

func TestSignedPublicKey(t *testing.T) {
	m := newMaster(t, "master_sign_pubkey: True\nmaster_sign_key_name: site", "etc/salt/pki/master/site.pem", crypt.PrivateText(salttest.Key(2)))
	answer := m.client("web", oldestVersion, record.Accepted).signIn(sha1)
	if err := sha1.Verify(&salttest.Key(2).PublicKey, []byte(answer.Str("pub_key")), must(base64.StdEncoding.DecodeString(answer.Str("pub_sig")))); err != nil {
		t.Error(err)
	}
	m = newMaster(t, "master_sign_pubkey: True\nmaster_use_pubkey_signature: True", "etc/salt/pki/master/master_pubkey_signature", "c2lnbmVk")
	m.want(m.client("web", oldestVersion, record.Accepted).signIn(sha1).Get("pub_sig"), "'c2lnbmVk'")
}
