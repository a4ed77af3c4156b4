//go:build integration && linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/natronhq/natron/master/connect/kafka/kafkatest"
	"github.com/natronhq/natron/master/connect/mqtt/mosquittotest"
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

func TestASinkThatFeedsASourceComesToRest(t *testing.T) {
	kafka, err := kafkatest.Start(t.TempDir(), kfake.SeedTopics(1, "loop"))
	must(t, err)
	t.Cleanup(kafka.Kill)
	broker := mosquittotest.Start(t)
	for driver, options := range map[string][2]string{
		"kafka": {"brokers: ['" + kafka.Address + "'], topics: [loop]", "brokers: ['" + kafka.Address + "'], topic: loop"},
		"mqtt":  {"broker: '" + broker.Address + "', topics: ['#']", "broker: '" + broker.Address + "'"},
	} {
		t.Run(driver, func(t *testing.T) {
			f := newFarm(t, "")
			must(t, write(f.path("a", "master.d", "loop.conf"), fmt.Sprintf(`
sources: [{name: in, %[1]s: {%[2]s}}]
sinks: [{name: out, tag: [app/*, natron/source/*], %[1]s: {%[3]s}}]
`, driver, options[0], options[1])))
			f.start("a")
			f.await(`source +in +\w+ +up`, "a", "connections")
			// The sink sends in order, so a second round of the first event would be back before the second event.
			for _, name := range []string{"first", "second"} {
				f.on("a", "event", "send", "app/"+name)
				f.await(`"app/`+name, "a", "event", "tail", "natron/source/*", "--after", "0", "--no-wait")
			}
			if got := f.on("a", "event", "tail", "natron/source/*", "--after", "0", "--no-wait"); strings.Count(got, `"tag": "app/first"`) != 1 {
				t.Errorf("the source has read\n%.2000s", got)
			}
		})
	}
}
