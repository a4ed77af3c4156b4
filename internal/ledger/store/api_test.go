package store

import (
	"strconv"
	"testing"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

func TestCredentialsAndDeliveriesExpire(t *testing.T) {
	opened, err := Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer opened.Close()
	s := &opened.state
	fold := func(now int64, body record.Body) { s.foldAPI(&record.Record{Time: now, Body: body}) }
	for _, c := range []wire.Credential{{Hash: "login", Expire: 10}, {Hash: "brief", Token: true, Expire: 10}, {Hash: "later", Expire: 30}, {Hash: "lasting", Token: true}} {
		fold(1, &record.Granted{Credential: c})
	}
	for i := range sweepRows {
		fold(1, &record.Delivery{ID: strconv.Itoa(i), Until: 15})
	}
	if err := opened.checkpointNow(); err != nil {
		t.Fatal(err)
	}
	if s.HasExpired(9) || s.Credential("login", 9) == nil || s.Credential("login", 10) != nil || s.Credential("brief", 10) != nil {
		t.Error("a credential does not end at its time")
	}
	slices := 0
	for ; s.HasExpired(20) && slices < 5; slices++ {
		fold(20, &record.APIExpire{})
	}
	for id := range s.Deliveries.Scan("", false) {
		t.Fatalf("the delivery %s is left", id)
	}
	if slices != 2 || s.Logins.Get("login") != nil || s.Tokens.Len() != 1 || s.Credential("later", 20) == nil || s.Credential("lasting", 20) == nil {
		t.Errorf("after %d slices the wrong credentials are left", slices)
	}
}

func TestADeliveryThatIsStoredAgainStaysUntilItsLaterTime(t *testing.T) {
	s := &replayed(t, t.TempDir(), &sliceLog{}).state
	s.foldAPI(&record.Record{Time: 1, Body: &record.Delivery{ID: "again", Until: 10}})
	s.foldAPI(&record.Record{Time: 9, Body: &record.Delivery{ID: "again", Until: 19}})
	for _, now := range []int64{10, 19} {
		s.foldAPI(&record.Record{Time: now, Body: &record.APIExpire{}})
		if kept := s.Deliveries.Get("again") != nil; kept != (now < 19) {
			t.Errorf("at %d, kept is %t", now, kept)
		}
	}
}
