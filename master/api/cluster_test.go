package api_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
	"github.com/natronhq/natron/master/cluster"
)

// startCluster returns three members that each serve the API, with the leader first.
func startCluster(t *testing.T) []*site { return startClusterWith(t, usualConfig) }

func startClusterWith(t *testing.T, conf string) []*site {
	names, addresses, invitation := []string{"a", "b", "c"}, map[string]string{}, filepath.Join(t.TempDir(), "invitation")
	var members []*site
	for _, name := range names {
		addresses[name] = fmt.Sprint("127.0.0.1:", must(freeport.Reserve()))
	}
	for i, name := range names {
		members = append(members, newSite(t, conf, nil))
		if cfg := must(config.LoadMaster(members[i].Dir)); i > 0 {
			must(cluster.Join(cfg, invitation, name))
		} else if err := cluster.Init(cfg, &bus.Cluster{Self: name, Members: addresses}, invitation); err != nil {
			t.Fatal(err)
		}
	}
	for _, s := range members {
		s.spawnMaster()
		t.Cleanup(s.stopMaster)
	}
	for _, s := range members {
		s.bus = must(s.Dial(t.Context()))
		t.Cleanup(s.bus.Close)
		s.awaitReady(200)
	}
	leader := slices.Index(names, must(bus.Call(t.Context(), members[0].bus.Client, wire.Status, wire.Nothing{})).Leader)
	members[0], members[leader] = members[leader], members[0]
	return members
}

func (s *site) awaitReady(status int) {
	s.eventually("an answer of /readyz", func() bool {
		response, err := s.web.Get(s.url + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == status
	})
}

func TestTheMembersOfAClusterServeOneAPI(t *testing.T) {
	t.Parallel()
	members := startCluster(t)
	leader, second, third := members[0], members[1], members[2]
	admin, guest := second.login("admin"), leader.token("guest", "['@events']", 0)
	expect := func(next func() map[string]string, tag string) (id string) {
		t.Helper()
		event := next()
		if !strings.HasSuffix(event["tag"], tag) {
			t.Fatalf("got %v, want %s", event, tag)
		}
		return event["id"]
	}

	// A login at one member holds at the others, and a delivery that reaches two is stored once.
	next := leader.do(admin, "GET /events?tag=*/hook/*", "").is(200).events()
	third.do(admin, "POST /hook/one", "", "X-Delivery-Id", "1").is(200).has("Natron-Repeat", "")
	leader.do(admin, "POST /hook/one", "", "X-Delivery-Id", "1").is(200).has("Natron-Repeat", "true")
	second.do(admin, "POST /hook/two", "").is(200)
	expect(next, "one")
	seen := expect(next, "two")

	// A revocation at one ends a stream at another.
	stream := third.do(guest, "GET /events?tag=*/hook/*", "").is(200)
	if err := api.Revoke(t.Context(), second.bus, wire.Revocation{Token: "guest"}); err != nil {
		t.Fatal(err)
	}
	second.do(admin, "POST /hook/three", "").is(200)
	stream.ends("three")

	// A stream goes on at another member when the leader has gone, and deliveries are still known.
	leader.stopMaster()
	second.awaitReady(200)
	second.do(admin, "POST /hook/one", "", "X-Delivery-Id", "1").is(200).has("Natron-Repeat", "true")
	second.do(admin, "POST /hook/four", "").is(200)
	next = third.do(admin, "GET /events?tag=*/hook/*", "", "Last-Event-ID", seen).is(200).events()
	expect(next, "three")
	expect(next, "four")

	// A minority acknowledges nothing.
	second.stopMaster()
	third.awaitReady(503)
	third.do(admin, "POST /hook/five", "").is(503)
	third.do("", "GET /healthz", "").is(200)
}
