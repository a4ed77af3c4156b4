package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/freeport"
	"github.com/natronhq/natron/master/salt/salttest"
)

func TestMetricsOfSaltMinions(t *testing.T) {
	options := fmt.Sprintf("salt_protocol: True\nauto_accept: True\npublish_port: %d\n", must(freeport.Reserve()))
	s := startSite(t, options+usualConfig, []string{"web1"})
	admin := s.login("admin")
	minion := salttest.Start(salttest.Options{ID: "old", Masters: []string{must(config.LoadMaster(s.Dir)).LocalAddress()}})
	defer minion.Stop()
	// Natron's own connections are no longer counted once they have signed in.
	for _, line := range []string{
		"natron_salt_minions_connected 1", "natron_minions_connected 2", `natron_salt_sign_ins_total{outcome="accepted"} 1`,
		`natron_salt_unverified_connections{port="ret_port"} 0`, `natron_salt_unverified_connections{port="publish_port"} 0`,
		`natron_salt_refused_connections_total{port="ret_port"} 0`, "natron_salt_connections 1",
	} {
		s.eventually(line, func() bool { return strings.Contains(s.do(admin, "GET /metrics", "").text, "\n"+line+"\n") })
	}
}
