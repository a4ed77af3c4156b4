package requisite

import (
	"errors"
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Retry is a step's "retry" argument.
type Retry struct {
	Attempts int           `arg:"attempts" default:"2" doc:"How often the state is run at most."`
	Until    bool          `arg:"until" default:"True" doc:"The result that ends the attempts."`
	Interval time.Duration `arg:"interval" default:"30" doc:"Pause between attempts."`
	Splay    time.Duration `arg:"splay" default:"0" doc:"The most that is added to a pause, at random."`
}

// ParseRetry reads the argument: a map, or True for the defaults. None and False mean one attempt.
func ParseRetry(written any) (Retry, error) {
	if written == nil || written == false {
		return Retry{Attempts: 1, Until: true}, nil
	}
	given, ok := value.Repack(written)
	if !ok && written != true {
		return Retry{}, fmt.Errorf("retry is %s, want True or a map of attempts, until, interval and splay", value.Show(written))
	}
	r, err := fn.Bind[Retry](fn.Args{Keywords: given})
	if err == nil && r.Attempts < 0 {
		err = errors.New(`"attempts" is negative`)
	}
	if err != nil {
		return Retry{}, fmt.Errorf("retry: %w", err)
	}
	r.Attempts = max(r.Attempts, 1)
	return r, nil
}

// Next reports whether another attempt follows the given one, counted from 1, and after what pause. A dry run makes one
// attempt. Random returns a number from 0 to 1, for the splay.
func (r Retry) Next(attempt int, result *Result, dryRun bool, random func() float64) (pause time.Duration, again bool) {
	if dryRun || !r.Again(attempt, result) {
		return 0, false
	}
	return r.Pause(random()), true
}

// Again reports whether a result calls for another attempt.
func (r Retry) Again(attempt int, result *Result) bool {
	return attempt < r.Attempts && result.Status != WouldChange && result.Failed() == r.Until
}

// Pause returns the time between two attempts, given a random number from 0 to 1.
func (r Retry) Pause(random float64) time.Duration {
	return r.Interval + time.Duration(random*float64(r.Splay))
}
