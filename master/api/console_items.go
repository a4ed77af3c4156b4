package api

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// parseIndex reads a parameter that counts from 0.
func parseIndex(name, text string) (int, error) {
	index, err := strconv.Atoi(text)
	if err != nil || index < 0 {
		return 0, refuse(http.StatusBadRequest, "the %s is %.40q, want a number from 0", name, text)
	}
	return index, nil
}

func (x *exchange) stepQuery() (wire.StepQuery, error) {
	position, err := parseIndex("position", x.r.PathValue("position"))
	return wire.StepQuery{JID: x.r.PathValue("jid"), Position: position}, err
}

func (x *exchange) listItems() error {
	if x.r.URL.Query().Has("index") {
		return x.showItem()
	}
	step, badStep := x.stepQuery()
	skip, badSkip := x.number("skip", 0)
	if err := cmp.Or(badStep, badSkip); err != nil {
		return err
	}
	page, err := ask(x, wire.ListItems, wire.ItemsQuery{StepQuery: step, Status: x.r.URL.Query().Get("status"), Skip: skip})
	counts, items := value.NewDict(), value.NewList()
	for _, status := range slices.Sorted(maps.Keys(page.Counts)) {
		counts.Set(status, int64(page.Counts[status]))
	}
	for _, child := range page.Items {
		items.Items = append(items.Items, value.NewDict("index", child.Index, "item", child.Item, "status", child.Status))
	}
	return x.answer(value.NewDict("counts", counts, "items", items), withStatus(http.StatusNotFound, err))
}

func (x *exchange) showItem() error {
	step, badStep := x.stepQuery()
	index, badIndex := parseIndex("index", x.r.URL.Query().Get("index"))
	if err := cmp.Or(badStep, badIndex); err != nil {
		return err
	}
	child, err := ask(x, wire.ShowItem, wire.ItemQuery{StepQuery: step, Index: index})
	return x.answer(stepDocument(child), withStatus(http.StatusNotFound, err))
}

func stepDocument(step wire.StepDetail) *value.Dict {
	steps, _ := value.Items(wire.RunView{Steps: []wire.StepView{step.StepView}}.Document().Get("steps"))
	document := steps[0].(*value.Dict)
	document.Set("minion_job", step.MinionJob)
	return document
}
