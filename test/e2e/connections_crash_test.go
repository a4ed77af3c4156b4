//go:build integration && linux

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/natronhq/natron/master/connect/kafka/kafkatest"
	"github.com/natronhq/natron/master/connect/mqtt/mosquittotest"
	"github.com/natronhq/natron/master/connect/postgres/postgrestest"
)

// crashMessages is how many messages each source gets.
const crashMessages = 10_000

// crashOptions has max_rate so that a source is still behind when the first message of a round has reached a sink.
const crashOptions = `
sources:
  - {name: orders, max_rate: 1500, kafka: {brokers: ['{kafka}'], topics: [in]}}
  - {name: plant, max_rate: 1500, mqtt: {broker: '{mqtt}', topics: [in]}}
sinks:
  - {name: archive, tag: natron/source/*, postgres: {{postgres}}}
  - {name: stream, tag: natron/source/orders/*, kafka: {brokers: ['{kafka}'], topic: out}}
  - {name: devices, tag: natron/source/orders/*, mqtt: {broker: '{mqtt}', prefix: out}}
  - {name: hook, tag: natron/source/orders/*, http: {url: 'http://{http}/'}}
`

// bodyReceiver is an HTTP server that keeps its address, and the bodies that it has taken, across restarts.
type bodyReceiver struct {
	address string
	server  *http.Server
	mu      sync.Mutex
	bodies  []string
}

func (r *bodyReceiver) start(t *testing.T) {
	listener, err := net.Listen("tcp", r.address)
	must(t, err)
	r.server = &http.Server{Handler: r}
	go r.server.Serve(listener) //nolint:errcheck // it ends with kill
}

// kill drops the connections, also those with a request under way.
func (r *bodyReceiver) kill() { r.server.Close() }

func (r *bodyReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bodies = append(r.bodies, string(body))
}

func (r *bodyReceiver) received() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bodies)
}

// connectedFarm has a source and a sink of every kind that has a guarantee, and their servers.
type connectedFarm struct {
	*farm
	kafka      *kafkatest.Server
	mosquitto  *mosquittotest.Broker
	subscriber *mosquittotest.Subscriber
	postgres   *postgrestest.Server
	receiver   *bodyReceiver
}

func newConnectedFarm(t *testing.T) *connectedFarm {
	f := &connectedFarm{farm: newFarm(t, ""), mosquitto: mosquittotest.Start(t), receiver: &bodyReceiver{address: "127.0.0.1:" + freePort()}}
	var err error
	f.kafka, err = kafkatest.Start(t.TempDir(), kfake.SeedTopics(3, "in", "out"))
	must(t, err)
	t.Cleanup(f.kafka.Kill)
	f.postgres, err = postgrestest.Start()
	must(t, err)
	t.Cleanup(func() { must(t, f.postgres.Close()) })
	f.receiver.start(t)
	t.Cleanup(f.receiver.kill)
	f.subscriber = f.mosquitto.Subscribe("out/#")
	database := fmt.Sprintf("host: %s, port: %d, database: %s, username: %s, password: %s",
		postgrestest.Host, f.postgres.Port, postgrestest.Database, postgrestest.User, postgrestest.Password)
	options := strings.NewReplacer("{kafka}", f.kafka.Address, "{mqtt}", f.mosquitto.URL(), "{postgres}", database, "{http}", f.receiver.address)
	for _, name := range memberNames {
		must(t, write(f.path(name, "master.d", "connections.conf"), options.Replace(crashOptions)))
	}
	return f
}

// publishAround sends the messages in one round for each fault, which strikes once the first of its round has gone all the way.
func (f *connectedFarm) publishAround(member string, faults ...func()) {
	f.await(`(?s)("state": ?"up".*){6}`, member, "connections", "--out", "json")
	for round, fault := range faults {
		first, end := round*crashMessages/len(faults), (round+1)*crashMessages/len(faults)
		var payloads [][]byte
		for n := first; n < end; n++ {
			payloads = append(payloads, fmt.Appendf(nil, `{"n": %d}`, n))
		}
		f.mosquitto.Publish("in", payloads...)
		must(f.T, f.kafka.Publish(f.Context(), "in", payloads...))
		f.until("true", func() string {
			return fmt.Sprint(slices.Max(f.countEach(f.receiver.received())[first:]) > 0)
		})
		fault()
	}
}

var messageNumber = regexp.MustCompile(`"n": ?(\d+)`)

// countEach returns how often each message is among some events in JSON.
func (f *connectedFarm) countEach(events []string) []int {
	counts := make([]int, crashMessages)
	for _, event := range events {
		found := messageNumber.FindStringSubmatch(event)
		if found == nil {
			f.Fatalf("this is none of the messages: %s", event)
		}
		n, _ := strconv.Atoi(found[1])
		counts[n]++
	}
	return counts
}

// awaitAll waits until every message has arrived somewhere, and returns the events there.
func (f *connectedFarm) awaitAll(where string, look func() []string) (events []string) {
	f.Helper()
	f.until(" lacks 0 ", func() string {
		events = look()
		lacking := slices.DeleteFunc(f.countEach(events), func(count int) bool { return count > 0 })
		return fmt.Sprintf("%s lacks %d messages", where, len(lacking))
	})
	f.Logf("%s has all messages, and %d repeats", where, len(events)-crashMessages)
	return events
}

// check finds no message lost anywhere, none of Kafka's twice in the log, and the log's events once each in PostgreSQL.
func (f *connectedFarm) check(member string) {
	f.awaitAll("the HTTP receiver", f.receiver.received)
	f.awaitAll("the MQTT subscriber", func() (events []string) {
		for _, message := range f.subscriber.Messages() {
			events = append(events, message.Payload)
		}
		return events
	})
	f.awaitAll("the Kafka topic", func() (events []string) {
		records, err := f.kafka.Records(f.Context(), "out")
		must(f.T, err)
		for _, record := range records {
			events = append(events, string(record.Value))
		}
		return events
	})
	if logged := f.awaitAll("the log, from Kafka,", func() []string { return f.logged(member, "orders") }); len(logged) != crashMessages {
		f.Errorf("the log has %d events for Kafka's %d messages", len(logged), crashMessages)
	}
	f.awaitAll("the log, from MQTT,", func() []string { return f.logged(member, "plant") })
	f.until("^the same$", func() string {
		rows, err := f.postgres.Query(f.Context(), "select seq, tag, data->'payload'->>'n' from natron_events order by seq")
		must(f.T, err)
		logged := f.logged(member, "*")
		if !slices.EqualFunc(rows, logged, func(row []string, line string) bool {
			return strings.HasPrefix(line, row[0]+"\t"+row[1]+"\t") && messageNumber.FindStringSubmatch(line)[1] == row[2]
		}) {
			return fmt.Sprintf("PostgreSQL's %d rows differ from the log's %d events", len(rows), len(logged))
		}
		return "the same"
	})
}

// logged returns a line for each event of a source.
func (f *connectedFarm) logged(member, source string) []string {
	return slices.Collect(strings.Lines(f.on(member, "event", "tail", "natron/source/"+source+"/*", "--after", "0", "--no-wait")))
}

func TestConnectionsLoseNothingWhenTheMasterAndEachServerDie(t *testing.T) {
	f := newConnectedFarm(t)
	f.start("a")
	f.publishAround("a",
		func() {
			f.end("a", syscall.SIGKILL)
			f.start("a")
		},
		func() {
			f.kafka.Kill()
			must(t, f.kafka.Restart())
		},
		// Mosquitto has no journal: after SIGKILL it would itself have lost messages that it had acknowledged.
		f.mosquitto.Restart,
		func() {
			f.postgres.Kill()
			must(t, f.postgres.Restart())
		},
		func() {
			f.receiver.kill()
			f.receiver.start(t)
		})
	f.check("a")
}

func TestConnectionsLoseNothingWhenTheLeaderChanges(t *testing.T) {
	f := newConnectedFarm(t)
	f.form()
	leader, _ := f.settle()
	replace := func(signal syscall.Signal) func() {
		return func() {
			leader, _ = f.settle()
			f.end(leader, signal)
			f.settle()
			f.start(leader)
		}
	}
	f.publishAround(leader, replace(syscall.SIGKILL), replace(syscall.SIGTERM), func() {})
	leader, _ = f.settle()
	f.check(leader)
}
