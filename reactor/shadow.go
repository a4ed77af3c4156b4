package reactor

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/tree/target"
)

// shadow records the job that an action of a shadow rule would be, unless its target is one that would be refused.
func shadow(tx *store.Tx, reaction *store.Reaction, a *Action) error {
	if err := target.CheckEventText(a.Spec.Target.V, a.Spec.TargetType); err != nil {
		return err
	}
	job := JobText(value.Mask(a.describe()).(*value.Dict))
	explainReaction(tx, reaction, record.Decision{Reason: record.ReasonShadow, Detail: "would dispatch " + clip(job)})
	return nil
}

// addShadow marks a row of the status as that of a shadow rule.
func addShadow(row *value.Dict, counts *store.RuleCounts) {
	row.Set("shadow", true)
	if counts != nil && counts.Shadowed != "" {
		row.Set("last_shadowed", counts.Shadowed)
	}
}

// JobText words a reaction of a trial's row.
func JobText(job *value.Dict) string {
	text := job.Str("type") + "." + CallText(job)
	if job.Has("tgt") {
		text += " on " + job.Str("tgt")
	}
	return text
}

// CallText words the fun, arg and kwarg of a reaction or an effect.
func CallText(call *value.Dict) string {
	var words []string
	positional, _ := value.Items(call.Get("arg"))
	for _, arg := range positional {
		words = append(words, value.Repr(arg))
	}
	for name, arg := range call.Dict("kwarg").All() {
		words = append(words, value.Str(name)+"="+value.Repr(arg))
	}
	return call.Str("fun") + "(" + strings.Join(words, ", ") + ")"
}
