// Package drivers is the table of the drivers of sources and sinks.
package drivers

import (
	"github.com/natronhq/natron/master/connect"
	"github.com/natronhq/natron/master/connect/httpsink"
	"github.com/natronhq/natron/master/connect/mqtt"
)

// Sinks returns the drivers that `sinks` may name.
func Sinks() []connect.Driver[connect.Sink] {
	return []connect.Driver[connect.Sink]{
		connect.NewDriver("http", httpsink.Open),
		connect.NewDriver("mqtt", mqtt.OpenSink),
	}
}

// Sources returns the drivers that `sources` may name.
func Sources() []connect.Driver[connect.Source] {
	return []connect.Driver[connect.Source]{
		connect.NewDriver("mqtt", mqtt.OpenSource),
	}
}
