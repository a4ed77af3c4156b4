package api

import (
	"net/http"
	"strconv"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

func (x *exchange) showPosition() error {
	page, err := ask(x, wire.Follow, wire.Cursor{Latest: true})
	return x.answer(page.End, err)
}

func (x *exchange) showEvent() error {
	seq, err := strconv.ParseUint(x.r.PathValue("seq"), 10, 64)
	if err != nil || seq == 0 {
		return refuse(http.StatusNotFound, "%.40q is not the number of an event", x.r.PathValue("seq"))
	}
	page, err := ask(x, wire.Follow, wire.Cursor{After: seq - 1, NoWait: true})
	if err != nil {
		return withStatus(http.StatusNotFound, err)
	}
	switch {
	case page.Damaged:
		return refuse(http.StatusNotFound, "record %d is damaged in the log", seq)
	case page.Gap:
		return refuse(http.StatusNotFound, "record %d is past retention", seq)
	case seq > page.End:
		return refuse(http.StatusNotFound, "the log ends at %d, before %d", page.End, seq)
	case len(page.Events) == 0 || page.Events[0].Seq != seq:
		return refuse(http.StatusNotFound, "record %d is no event", seq)
	}
	return x.answer(page.Events[0].Document(), nil)
}

func (x *exchange) showCauses() error {
	links, err := ask(x, wire.Why, x.r.PathValue("subject"))
	list := value.NewList()
	for _, link := range links {
		row := value.NewDict("seq", link.Seq, "time", nil, "kind", link.Kind, "text", link.Text, "depth", link.Depth)
		row.Update(link.Fields)
		if link.Time != 0 {
			row.Set("time", wire.Stamp(link.Time))
		}
		list.Items = append(list.Items, row)
	}
	return x.answer(list, withStatus(http.StatusNotFound, err))
}

func (x *exchange) listRules() error {
	rows, err := ask(x, wire.RuleStatus, wire.Nothing{})
	return x.answer(rows.V, err)
}

type trialArgs struct {
	Tag    string `arg:"tag,required"`
	Minion string `arg:"minion"`
	// Data is YAML text.
	Data string `arg:"data"`
}

func (x *exchange) tryEvent() error {
	body, err := x.body()
	if err != nil {
		return err
	}
	given, _ := body.(*value.Dict)
	a, err := fn.Bind[trialArgs](fn.Args{Keywords: given})
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	written, err := yaml.Parse("data", a.Data)
	data, isMap := written.(*value.Dict)
	switch {
	case err != nil:
	case !isMap && written != nil:
		return refuse(http.StatusBadRequest, "the data is a %s, want a map such as version: 7", value.TypeName(written))
	case value.Weight(written, wire.MaxEvent) > wire.MaxEvent:
		return refuse(http.StatusRequestEntityTooLarge, "the data is larger than an event may be")
	default:
		sender := wire.Operator()
		if a.Minion != "" {
			sender = wire.MinionCaller(a.Minion, "")
		}
		err = sender.CheckEvent(a.Tag, written)
	}
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	rows, err := ask(x, wire.TryEvent, wire.TrialEvent{Tag: a.Tag, Minion: a.Minion, Data: data})
	return x.answer(rows.V, err)
}
