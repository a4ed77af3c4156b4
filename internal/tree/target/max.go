package target

import (
	"errors"
	"fmt"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
)

// Max is the argument max_targets: the most that a target may match. It is 0 if there is no limit.
type Max int

// SetArg takes a whole number above 0 that is not event text.
func (m *Max) SetArg(e value.Entry) error {
	if value.Marks(e.Value)&value.Event != 0 {
		return fmt.Errorf("which %w", value.ErrEventNamed)
	}
	most, err := fn.Convert[int](e.Value)
	if err != nil || most < 1 {
		return errors.New("want a whole number above 0")
	}
	*m = Max(most)
	return nil
}

// Check refuses a target that matches too many. What names them, in the plural.
func (m Max) Check(tgt any, matched int, what string) error {
	if m > 0 && matched > int(m) {
		return fmt.Errorf("the target %s matches %d %s, and max_targets is %d; nothing was started", value.Show(tgt), matched, what, m)
	}
	return nil
}

// CheckMax refuses arguments whose max_targets is there and is no limit. That includes None, which is what a template
// gives for a missing value, and a slot.
func CheckMax(args *value.Dict) error {
	e, given := args.Entry("max_targets")
	if !given {
		return nil
	}
	if err := new(Max).SetArg(e); err != nil {
		return fmt.Errorf("max_targets is %s, %w", value.Show(e.Value), err)
	}
	return nil
}
