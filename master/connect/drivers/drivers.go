// Package drivers is the table of the drivers of sources and sinks.
package drivers

import (
	"github.com/natronhq/natron/master/connect"
)

// Sinks returns the drivers that `sinks` may name.
func Sinks() []connect.Driver[connect.Sink] {
	return []connect.Driver[connect.Sink]{}
}

// Sources returns the drivers that `sources` may name.
func Sources() []connect.Driver[connect.Source] {
	return []connect.Driver[connect.Source]{}
}
