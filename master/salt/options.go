// Package salt is the master's door for Salt's own minions and clients. It speaks Salt's ZeroMQ protocol, and turns each
// request into a call of the services that the NATS door leads to.
package salt

// Options are the master's options for Salt's protocol.
type Options struct {
	Enabled     bool `arg:"salt_protocol" default:"False" doc:"Also serve Salt's own minions and clients, on ret_port and publish_port."`
	PublishPort int  `arg:"publish_port" default:"4505" doc:"Port from which Salt's minions get their jobs."`
}
