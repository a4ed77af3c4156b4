// Package mqtt is the source and the sink for MQTT 5.
package mqtt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/natronhq/natron/master/connect"
)

// BrokerOptions are the options that the source and the sink share.
type BrokerOptions struct {
	Broker string `arg:"broker,required" doc:"The broker: HOST:PORT, mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS."`
	connect.Credentials
	TLS      connect.TLS `arg:"tls" doc:"True, or a map with ca, cert, key and server_name."`
	ClientID string      `arg:"client_id" doc:"The client's id at the broker, in place of a generated one."`
}

// SourceOptions configure the source.
type SourceOptions struct {
	BrokerOptions
	Topics        []string      `arg:"topics,required" doc:"Topic filters to subscribe to, which may have + and #."`
	SessionExpiry time.Duration `arg:"session_expiry" default:"168h" doc:"How long the broker is to keep messages while no master is connected."`
}

// SinkOptions configure the sink.
type SinkOptions struct {
	BrokerOptions
	Prefix string `arg:"prefix" default:"natron/events" doc:"An event's topic is this, a slash and its tag."`
}

// address returns the host and port, and whether to use TLS. Its errors quote nothing, since a URL may hold a password.
func (o BrokerOptions) address() (address string, secure bool, err error) {
	text := o.Broker
	if !strings.Contains(text, "://") {
		text = "mqtt://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "mqtt" && u.Scheme != "mqtts" || strings.Trim(u.Path, "/")+u.RawQuery != "":
		return "", false, errors.New("broker is no address, want HOST:PORT, mqtt://HOST:PORT or mqtts://HOST:PORT")
	case u.User != nil:
		return "", false, errors.New("broker has a user in it, want the options username and password")
	case u.Scheme == "mqtts" || o.TLS.Enabled:
		return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "8883")), true, nil
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "1883")), false, nil
}

func (o BrokerOptions) check() error {
	if connect.IsSDB(o.Broker) {
		return nil
	}
	_, _, err := o.address()
	return err
}

// Check refuses what no broker would take.
func (o SourceOptions) Check() error {
	if len(o.Topics) == 0 {
		return errors.New("topics is empty, want at least one topic filter")
	}
	for _, filter := range o.Topics {
		if !connect.IsSDB(filter) && !validFilter(filter) {
			return fmt.Errorf("topics has %q, want a filter such as plant/+/alarm or plant/#, where + and # are whole levels and # is the last", filter)
		}
	}
	if o.SessionExpiry < time.Second || o.SessionExpiry/time.Second > math.MaxUint32 {
		return fmt.Errorf("session_expiry is %s, want a second to 136 years", o.SessionExpiry)
	}
	return o.check()
}

// Check refuses what no broker would take.
func (o SinkOptions) Check() error {
	if !connect.IsSDB(o.Prefix) && !validPrefix(o.Prefix) {
		return fmt.Errorf("prefix is %q, want a short topic without +, # or control characters", o.Prefix)
	}
	return o.check()
}
