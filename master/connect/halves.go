package connect

import "errors"

// SendInHalves is Sink.Send for a server that refuses a whole batch for one event's sake. When send returns a *RefusedError,
// the batch is halved until that event stands alone.
func SendInHalves(events []Event, send func([]Event) error) (sent int, err error) {
	err = send(events)
	if err == nil {
		return len(events), nil
	}
	if refused := new(RefusedError); len(events) == 1 || !errors.As(err, &refused) {
		return 0, err
	}
	half := len(events) / 2
	if sent, err = SendInHalves(events[:half], send); err != nil {
		return sent, err
	}
	sent, err = SendInHalves(events[half:], send)
	return half + sent, err
}
