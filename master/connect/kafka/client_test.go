package kafka

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/kafka/kafkatest"
)

const topic = "orders"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Fatalf("the error is %v, want one with %q", err, part)
	}
}

func startServer(t *testing.T, options ...kfake.Opt) *kafkatest.Server {
	t.Helper()
	server, err := kafkatest.Start(t.TempDir(), options...)
	must(t, err)
	t.Cleanup(server.Kill)
	return server
}

func clusterOf(server *kafkatest.Server) Cluster { return Cluster{Brokers: []string{server.Address}} }

func TestOptionsAreChecked(t *testing.T) {
	configure := func(isSink bool, text string) error {
		parsed, err := value.ParseJSON([]byte("{" + text + "}"))
		must(t, err)
		if isSink {
			_, err = connect.NewDriver("kafka", OpenSink).Configure(parsed.(*value.Dict))
		} else {
			_, err = connect.NewDriver("kafka", OpenSource).Configure(parsed.(*value.Dict))
		}
		return err
	}
	const source, sink = `"brokers": ["k:1"], "topics": ["a"]`, `"brokers": ["k:1"], "topic": "a"`
	for text, want := range map[string]string{
		`"topics": ["a"]`:                                            "brokers",
		`"brokers": [], "topics": ["a"]`:                             "at least one address",
		`"brokers": [""], "topic": "a"`:                              "no empty one",
		`"brokers": ["k:port"], "topic": "a"`:                        "as host:port",
		`"brokers": ["SSL://k:1"], "topic": "a"`:                     "as host:port",
		`"brokers": "k:1,l:1", "topics": ["a"]`:                      "one to an item",
		`"brokers": ["k:1"], "topics": []`:                           "is empty",
		`"brokers": ["k:1"], "topics": ["a", "a"]`:                   "twice",
		`"brokers": ["k:1"], "topics": ["a/b"]`:                      "no topic's name",
		source + `, "start": "earliest"`:                             "want now or oldest",
		source + `, "group": "g"`:                                    "group",
		source + `, "password": "hunter22"`:                          "takes both",
		source + `, "sasl": "plain"`:                                 "takes both",
		sink + `, "sasl": "md5", "username": "u", "password": "pwd"`: "want scram-sha-512",
		sink + `, "key": "dta.id"`:                                   "dta",
	} {
		wantError(t, configure(strings.Contains(text, `"topic"`), text), want)
	}
	must(t, configure(false, `"brokers": "sdb://v/b", "topics": ["sdb://v/t"], "start": "sdb://v/s", "sasl": "sdb://v/m", "username": "u", "password": "sdb://v/p"`))
}

func TestTLSAndEachWayToSignIn(t *testing.T) {
	web := httptest.NewTLSServer(nil) // only for its certificate
	web.Close()
	trusted := connect.TLS{Enabled: true, CA: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}))}
	server := startServer(t, kfake.SeedTopics(1, topic), kfake.TLS(&tls.Config{Certificates: web.TLS.Certificates}), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "as-plain", "right"), kfake.Superuser("SCRAM-SHA-256", "as-scram-sha-256", "right"), kfake.Superuser("SCRAM-SHA-512", "as-", "right"))
	for i, mechanism := range []string{"plain", "scram-sha-256", ""} {
		t.Run(fmt.Sprintf("sasl %q", mechanism), func(t *testing.T) {
			cluster := clusterOf(server)
			cluster.TLS, cluster.SASL, cluster.Username, cluster.Password = trusted, mechanism, "as-"+mechanism, "right"
			sendAll(t, openSink(t, SinkOptions{Cluster: cluster, Topic: topic}), numberedEvents(1))
			r := newReader(t, SourceOptions{Cluster: cluster, Topics: []string{topic}, Start: "oldest"})
			r.start()
			r.await("the events", func() bool { return len(r.messages) == i+1 })
			r.stop()
			r.source.options.Password = "wrong"
			wantError(t, r.source.Receive(t.Context(), r), "password")
		})
	}
	cluster := clusterOf(server)
	cluster.TLS.Enabled = true
	_, err := OpenSink(t.Context(), connect.Setup{}, SinkOptions{Cluster: cluster, Topic: topic})
	wantError(t, err, "certificate")
}
