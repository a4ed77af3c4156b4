package mqtt

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/master/connect"
)

func TestTopicOf(t *testing.T) {
	for _, c := range []struct{ prefix, tag, want string }{
		{"natron/events", "salt/job/1/new", "natron/events/salt/job/1/new"},
		{"site/", "a/+/#", "site/a/_/_"},
		{"", "$SYS/x$", "_SYS/x$"},
		{"", "", "_"},
		{"p", "a\x00b\u0085c\uffffd\xffé", "p/a_b_c_d\ufffdé"},
		{"p", strings.Repeat("é", 600), "p/" + strings.Repeat("é", 511)},
		{"p", strings.Repeat("/", 100), "p" + strings.Repeat("/", 99) + "__"},
	} {
		if got := topicOf(c.prefix, c.tag); got != c.want {
			t.Errorf("topicOf(%q, %q) = %q, want %q", c.prefix, c.tag, got, c.want)
		}
	}
}

func TestAddress(t *testing.T) {
	for broker, want := range map[string]string{"h": "h:1883", "h:1": "h:1", "mqtts://h": "h:8883", "mqtt://[::1]:2/": "[::1]:2"} {
		if got, _, err := (BrokerOptions{Broker: broker}).address(); got != want {
			t.Errorf("%s is %s, %v; want %s", broker, got, err, want)
		}
	}
}

func TestWrongOptions(t *testing.T) {
	for _, c := range []struct {
		name  string
		value any
		want  string
	}{
		{"broker", "ws://h", "broker is no address"},
		{"broker", "mqtt://me:hunter2@h", "username and password"},
		{"topics", value.NewList(), "topics is empty"},
		{"topics", value.NewList("a/#/b"), `"a/#/b"`},
		{"topics", value.NewList("a+"), `"a+"`},
		{"session_expiry", int64(0), "session_expiry is 0s"},
		{"qos", int64(1), "qos"},
	} {
		options := value.NewDict("broker", "sdb://vault/broker", "topics", value.NewList("a/+/#"))
		options.Set(c.name, c.value)
		_, err := connect.NewDriver("mqtt", OpenSource).Configure(options)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		}
	}
	if _, err := connect.NewDriver("mqtt", OpenSink).Configure(value.NewDict("broker", "h", "prefix", "a/#")); err == nil {
		t.Error("a prefix with a wildcard passes")
	}
}
