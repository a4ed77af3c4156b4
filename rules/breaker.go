package rules

import (
	"fmt"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Breaker pauses a rule after so many failures within a time. The zero value never does.
type Breaker struct {
	Failures int           `arg:"failures,required"`
	Within   time.Duration `arg:"within,required"`
}

func (b *Breaker) bind(written *value.Dict) error {
	if err := bindWindow("breaker", written, b, &b.Within); err != nil {
		return err
	}
	if written != nil && (b.Failures < 1 || b.Failures > MaxCount) {
		return fmt.Errorf("breaker: failures is %d, want 1 to %d", b.Failures, MaxCount)
	}
	return nil
}

// Count adds a failure to the times of the earlier ones. It returns how many of those no longer count, and whether
// the rule must pause.
func (b Breaker) Count(earlier []int64, now int64) (forget int, trips bool) {
	for forget < len(earlier) && earlier[forget]+b.Within.Microseconds() <= now {
		forget++
	}
	return forget, len(earlier)-forget+1 >= b.Failures
}

// Reason says why the rule is paused.
func (b Breaker) Reason() string {
	if b.Failures == 1 {
		return "1 failure"
	}
	return fmt.Sprintf("%d failures within %v", b.Failures, b.Within)
}
