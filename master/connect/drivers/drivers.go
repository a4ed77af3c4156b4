// Package drivers is the table of the drivers of sources and sinks.
package drivers

import (
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/httpsink"
	"github.com/natronhq/natron/master/connect/kafka"
	"github.com/natronhq/natron/master/connect/mqtt"
	"github.com/natronhq/natron/master/connect/otlp"
	"github.com/natronhq/natron/master/connect/postgres"
)

// Sinks returns the drivers that `sinks` may name.
func Sinks() []connect.Driver[connect.Sink] {
	return []connect.Driver[connect.Sink]{
		connect.NewDriver("http", httpsink.Open),
		connect.NewDriver("kafka", kafka.OpenSink),
		connect.NewDriver("mqtt", mqtt.OpenSink),
		otlp.Driver(),
		connect.NewDriver("postgres", postgres.Open),
	}
}

// Sources returns the drivers that `sources` may name.
func Sources() []connect.Driver[connect.Source] {
	return []connect.Driver[connect.Source]{
		connect.NewDriver("kafka", kafka.OpenSource),
		connect.NewDriver("mqtt", mqtt.OpenSource),
	}
}
