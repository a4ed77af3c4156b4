package ec2

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	sdk "github.com/aws/aws-sdk-go-v2/service/ec2"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/runners/cloud/driver"
)

const (
	// tries is how often a request is sent before its failure stands.
	tries    = 8
	maxPause = 30 * time.Second
	// changeTime is how long an instance or a volume gets to reach a state.
	changeTime = 10 * time.Minute
)

// backoff is the first pause of a series that doubles.
type backoff time.Duration

// pause is random in its upper half, so that machines which were throttled together do not come back together.
func (b backoff) pause(attempt int) time.Duration {
	full := min(min(time.Duration(b), maxPause)<<min(max(attempt-1, 0), 20), maxPause)
	return full/2 + rand.N(full/2+1)
}

// BackoffDelay implements retry.BackoffDelayer.
func (b backoff) BackoffDelay(attempt int, _ error) (time.Duration, error) {
	return b.pause(attempt), nil
}

// undecided reports whether a failed request may have had its effect.
func undecided(err error) bool {
	throttled := retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err).Bool()
	if throttled || strings.HasPrefix(code(err), "Insufficient") { // a lack of capacity has the status 500
		return false
	}
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return answer.HTTPStatusCode() < 400 || answer.HTTPStatusCode() >= 500 // it is 0 if there was no answer
	}
	return errors.As(err, new(*smithyhttp.RequestSendError))
}

// attempts follows the tries of one request that changes something.
type attempts struct {
	aws.Retryer
	// repeatable says that the request does no harm if it takes effect twice.
	repeatable bool
	unsure     bool
}

// watch is an option for the request.
func (a *attempts) watch(o *sdk.Options) {
	a.Retryer = o.Retryer
	o.Retryer = a
}

// IsErrorRetryable implements aws.Retryer.
func (a *attempts) IsErrorRetryable(err error) bool {
	a.unsure = a.unsure || undecided(err)
	return (a.repeatable || !a.unsure) && a.Retryer.IsErrorRetryable(err)
}

// result makes a failure a *driver.Unsure if any try may have had its effect.
func (a *attempts) result(err error) error {
	if err != nil && (a.unsure || undecided(err) || errors.Is(err, context.Canceled)) {
		return &driver.Unsure{Err: err}
	}
	return err
}

// unknownID reports whether EC2 knows no resource with the id in a request.
func unknownID(err error) bool { return strings.HasSuffix(code(err), ".NotFound") }

// untilKnown repeats a request while EC2 does not know an id in it, as it may not for a while after it gave it out.
func (d *Driver) untilKnown(ctx context.Context, request func() error) error {
	for try := 1; ; try++ {
		err := request()
		if !unknownID(err) || try == tries {
			return err
		}
		if err := clock.Sleep(ctx, backoff(d.retryWait).pause(try)); err != nil {
			return err
		}
	}
}

// send makes a request about something new, whose answer is not needed.
func send[In, Out any](ctx context.Context, d *Driver, call operation[In, Out], in *In, options ...func(*sdk.Options)) error {
	return d.untilKnown(ctx, func() error {
		_, err := call(ctx, in, options...)
		return err
	})
}

// await asks until something is done. Goal completes the sentence "gave up waiting for".
func (d *Driver) await(ctx context.Context, goal string, done func() (bool, error)) error {
	deadline := time.Now().Add(changeTime)
	for try := 1; ; try++ {
		if ok, err := done(); ok || err != nil {
			return err
		} else if time.Now().After(deadline) {
			return fmt.Errorf("gave up waiting for %s after %s", goal, changeTime)
		}
		if err := clock.Sleep(ctx, backoff(d.retryWait).pause(min(try, 4))); err != nil {
			return err
		}
	}
}
