package otlp

import (
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// describe says which span a record begins or belongs to. No span has an event's data, a job's arguments or a result.
func describe(r *record.Record) *cause {
	c := &cause{time: r.Time, root: r.Effect().Root, span: spanKey{seq: r.Seq}, parent: parent{seq: r.Cause.Seq}}
	switch body := r.Body.(type) {
	case *record.Match:
		c.beginRule(body.Rule, body.Item)
	case *record.ReactionFailed:
		if body.Reaction == r.Seq { // the rule could not decide, so there is no match
			c.beginRule(body.Rule, body.Item)
		} else {
			c.beginEvent(r)
		}
	case *record.Job:
		c.beginJob(body)
		if body.Owner.Run != "" && body.Owner.Step != record.NoStep {
			c.parent = parent{span: stepKey(r, body.Owner.Step)}
		}
	case *record.OwnJob:
		c.beginJob(body.Job)
	case *record.Return:
		c.beginReturn(&body.Return)
	case *record.Run:
		c.begin("run", strings.Join(body.Mods, ","))
		c.attributes = c.attributes.text("natron.saltenv", body.Env).text("natron.run.url", body.URL)
	case *record.Rerun:
		c.begin("run", "")
		c.attributes = c.attributes.text("natron.run.retried_by_job", body.Job)
	case *record.Step:
		c.beginStep(r, body)
	case *record.JobEnd, *record.RunEnd:
		c.span = spanKey{}
	default:
		if r.Tag() == "" {
			c.span = spanKey{}
		} else {
			c.beginEvent(r)
		}
	}
	if c.name != "" {
		c.attributes = c.attributes.number("natron.seq", int64(r.Seq)).text("natron.user", r.By())
	}
	return c
}

// stepKey takes a record whose cause is the start, or a retry, of the step's run.
func stepKey(r *record.Record, index int) spanKey { return spanKey{seq: r.Cause.Seq, step: index + 1} }

func (c *cause) begin(kind, subject string) {
	c.name = strings.TrimSpace(kind + " " + shorten(subject))
	c.attributes = attributes{}.text("natron.kind", kind)
}

func (c *cause) beginEvent(r *record.Record) {
	c.begin("event", withoutIDs(r.Tag()))
	c.attributes = c.attributes.text("natron.tag", r.Tag()).text("natron.minion", r.Sender)
}

func (c *cause) beginRule(rule string, item *record.Item) {
	c.begin("rule", rule)
	c.attributes = c.attributes.text("natron.rule", rule)
	if item != nil {
		c.attributes = c.attributes.number("natron.item", int64(item.Number))
	}
}

func (c *cause) beginJob(job *record.Job) {
	function := job.Spec.Call.Fun
	if job.Spec.Kind != wire.Local {
		function = string(job.Spec.Kind) + "." + function
	}
	c.begin("job", function)
	c.attributes = c.attributes.text("natron.jid", job.JID).text("natron.function", function)
	if job.Spec.Kind == wire.Local {
		c.attributes = c.attributes.text("natron.target", masked(job.Spec.Target.V)).number("natron.minions", int64(len(job.Minions)))
	}
}

func (c *cause) beginReturn(ret *wire.Return) {
	c.begin("return", ret.Minion)
	c.attributes = c.attributes.text("natron.jid", ret.JID).text("natron.minion", ret.Minion).
		text("natron.verdict", string(ret.Verdict)).number("natron.retcode", int64(ret.Code))
}

func (c *cause) beginStep(r *record.Record, step *record.Step) {
	c.begin("step", masked(step.ID.V))
	c.span = stepKey(r, step.Index)
	c.attributes = c.attributes.text("natron.jid", step.Run).text("natron.status", step.Status()).number("natron.attempt", int64(step.Attempt))
	if step.Child != nil {
		c.parent = parent{span: stepKey(r, step.Child.Parent)}
		c.attributes = c.attributes.number("natron.item", int64(step.Child.Index))
	}
}

// withoutIDs replaces the parts of a tag that are numbers, such as a job's id, since back ends group spans by their names.
func withoutIDs(tag string) string {
	parts := strings.Split(tag, "/")
	for i, part := range parts {
		if part != "" && strings.Trim(part, "0123456789") == "" {
			parts[i] = "*"
		}
	}
	return strings.Join(parts, "/")
}

func masked(v any) string {
	if v == nil {
		return ""
	}
	return value.Str(value.Mask(v))
}
