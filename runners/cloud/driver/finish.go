package driver

import "context"

// Finisher is a Driver that has more to do to a new machine once it is ready, such as attaching an address.
type Finisher interface {
	// Finish returns the machine as it is afterwards. It is called again after a crash or a failure, and then does only
	// what is missing.
	Finish(ctx context.Context, r Request, node Node) (Node, error)
}

// Idempotent is a Driver whose provider answers a repeated Create with the machine of the first, even one that it does
// not list yet.
type Idempotent interface{ CreateIsIdempotent() }

// LossReporter is a Driver whose provider may give up a machine while it starts.
type LossReporter interface {
	// Lost is asked about a new machine that Find does not return. Its error says why that will never be ready. It is nil
	// if the machine may yet appear.
	Lost(ctx context.Context, id string) error
}
