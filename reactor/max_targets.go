package reactor

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
)

var (
	// limitBegins matches text that ends inside the value of max_targets.
	limitBegins = regexp.MustCompile(`(?m)^[^#\n]*\bmax_targets["']?\s*:\s*["']?\d*\z`)
	readsEvent  = regexp.MustCompile(`(^|[^.\w"'])(data|item)\b`)
	vouchedFor  = regexp.MustCompile(`\|\s*safe\b`)
)

// refuseEventLimits fails the actions that have max_targets if their file prints a value of the event as one. A number
// has no mark, so only the template shows where it comes from.
func (t *Tree) refuseEventLimits(ctx context.Context, name string, actions []Action) {
	if !slices.ContainsFunc(actions, func(a Action) bool { return a.Spec.MaxTargets > 0 }) {
		return
	}
	file, _ := t.files.Load(ctx, name) // it has just been rendered
	text := value.Str(file.Text)
	if !strings.Contains(text, "{{") {
		return
	}
	outline := jinja.OutlineOf(text, "data", "item")
	for _, parts := range append(outline.Fragments, outline.Main) {
		line := eventLimitLine(parts)
		for i := range actions {
			if a := &actions[i]; line != 0 && a.Err == nil && a.Spec.MaxTargets > 0 {
				a.Err = source.Errorf(file.Name, line, "max_targets %w", value.ErrEventNamed)
			}
		}
	}
}

// eventLimitLine returns the line on which an expression that reads the event gives max_targets, or 0.
func eventLimitLine(parts []jinja.Part) int {
	inLimit := false
	for _, part := range parts {
		switch {
		case part.Kind == jinja.Literal:
			inLimit = limitBegins.MatchString(part.Source) || inLimit && strings.Trim(part.Source, " 0123456789") == ""
		case part.Kind != jinja.Print || !inLimit:
		case part.Mark&value.Event != 0, readsEvent.MatchString(part.Source) && !vouchedFor.MatchString(part.Source):
			return part.Line
		}
	}
	return 0
}
