package cli

import (
	"fmt"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// withItems returns steps with the children of each after it.
func withItems(steps []wire.StepView) (all []wire.StepView) {
	for _, step := range steps {
		all = append(append(all, step), step.Items...)
	}
	return all
}

// itemText returns a child's item, short enough for a cell.
func itemText(child wire.StepView) string { return runCell(value.Show(child.Item.Value.V)) }

// itemDetails says which item a child has, or how far a step with for_each has got.
func itemDetails(step wire.StepView) []string {
	switch {
	case step.Item != nil:
		return []string{"item " + itemText(step)}
	case step.ItemCount > 0 && step.Ended == 0:
		return []string{fmt.Sprintf("%d of %d items ended", step.ItemsEnded, step.ItemCount)}
	}
	return nil
}
