//go:build integration && linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/natronhq/natron/master/connect/kafka/kafkatest"
)

func TestASourcesMessageIsEventTextUnderItsOwnName(t *testing.T) {
	f := newFarm(t, "")
	kafka, err := kafkatest.Start(t.TempDir(), kfake.SeedTopics(1, "new"))
	must(t, err)
	t.Cleanup(kafka.Kill)
	must(t, write(f.path("a", "master.d", "sources.conf"), fmt.Sprintf(`
sources: [{name: orders, kafka: {brokers: ['%s'], topics: [new], start: oldest}}]
reactor: [natron/source/orders/message/*: [salt://order.sls]]
`, kafka.Address)))
	must(t, write(f.path("srv", "order.sls"), fmt.Sprintf("note: {local.cmd.run: [tgt: web1, arg: ['echo {{ data.payload.item }} >> %s']]}\n", f.path("journal"))))
	f.start("a", "web1")
	f.await("True", "a", "exec", "web1", "test.ping")

	must(t, kafka.Publish(t.Context(), "new", []byte("no JSON"), fmt.Appendf(nil, `{"item": "a; touch %s"}`, f.path("touched")), []byte(`{"item": "bolts"}`)))
	f.await(`invalid/new\t.*the message is not JSON`, "a", "event", "tail", "natron/source/*", "--after", "0", "--no-wait")
	f.await(`event text`, "a", "event", "tail", "--after", "0", "--no-wait")
	f.wantJournal("bolts")
	if _, err := os.Stat(f.path("touched")); err == nil {
		t.Error("a message was read as shell syntax")
	}
	seq, _, _ := strings.Cut(f.on("a", "event", "tail", "natron/source/orders/message/*", "--after", "0", "--count", "1"), "\t")
	f.await("natron/source/orders/message/new from the source orders", "a", "event", "why", seq)
	f.await(`source +orders +kafka +up`, "a", "connections")
	f.refused("reserved", "a", "exec", "web1", "event.send", "natron/source/orders/message/new")
}
