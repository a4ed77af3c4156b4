package metrics

import (
	"context"

	"github.com/natronhq/natron/master/connect"
)

// describeConnections writes nothing for a master without sources and sinks.
func (leader *Leader) describeConnections(ctx context.Context, e *exposition) error {
	all, err := leader.Connections.Status(ctx)
	if len(all) == 0 {
		return err
	}
	type status = connect.Status
	for _, f := range []struct {
		name, kind, help string
		// read returns a negative number if there is no sample.
		read func(status) float64
	}{
		{"natron_connection_up", "gauge", "Whether a source or a sink works.", func(s status) float64 { return oneIf(s.State == connect.Up) }},
		{"natron_connection_lag", "gauge", "Messages that wait for a source, or records that a sink has not looked at.", func(s status) float64 { return float64(s.Lag) }},
		{"natron_connection_lag_seconds", "gauge", "Age of the oldest record that a sink has not looked at.", lagSeconds},
		{"natron_connection_events_total", "counter", "Events that a source stored or a sink delivered.", func(s status) float64 { return float64(s.Events) }},
		{"natron_connection_refused_total", "counter", "Messages that were invalid, or events that a sink refused.", func(s status) float64 { return float64(s.Refused) }},
		{"natron_connection_failures_total", "counter", "Failed attempts of a source or a sink.", func(s status) float64 { return float64(s.Failures) }},
	} {
		e.family(f.name, f.kind, f.help)
		for _, s := range all {
			if v := f.read(s); v >= 0 && s.State != connect.Removed {
				e.sample("{"+labelPair("kind", s.Kind)+","+labelPair("name", s.Name)+","+labelPair("driver", s.Driver)+"}", v)
			}
		}
	}
	return err
}

func lagSeconds(s connect.Status) float64 {
	if s.Kind != connect.SinkKind {
		return -1
	}
	return s.LagSeconds
}
