package api_test

import (
	"crypto/rand"
	"encoding/base64"
	"regexp"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/wire"
)

func TestMetricsCountWhatASubscriberHasNotRead(t *testing.T) {
	s := startSite(t, usualConfig+"max_storage: 16MiB\n", nil)
	admin := s.login("admin")
	shows := func(line string) bool {
		return regexp.MustCompile(`(?m)^` + line + `$`).MatchString(s.do(admin, "GET /metrics", "").is(200).text)
	}
	must(bus.Call(t.Context(), s.bus.Client, wire.Remember, wire.Bookmark{Name: "slow", After: 1}))
	s.do(admin, "GET /metrics", "").is(200, `natron_subscriber_lost_records{name="slow"} 0`, "\nnatron_unread_records_removed_total 0\n")
	if !shows(`natron_subscriber_unread_records\{name="slow"\} [1-9]\d*`) {
		t.Error("the subscriber has no unread records")
	}
	noise := make([]byte, 300_000)
	for range 20 {
		must(rand.Read(noise))
		s.do(admin, "POST /hook/big", "x="+base64.RawURLEncoding.EncodeToString(noise)).is(200)
	}
	s.eventually("lost records", func() bool {
		return shows(`natron_subscriber_lost_records\{name="slow"\} [1-9]\d*`) && shows(`natron_unread_records_removed_total [1-9]\d*`)
	})
}
