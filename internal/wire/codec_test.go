package wire

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

// FuzzBatch does to any bytes what a master does to a minion's batch. What passes the checks must be storable.
func FuzzBatch(f *testing.F) {
	data := value.NewDict("list", value.NewList(int64(1), 2.5, nil, true), int64(3), value.Marked("text", value.Event|value.Quoted))
	for _, item := range []Item{
		{Event: &Event{Tag: "a/b", Data: value.Box{V: data}}},
		{Return: &Return{JID: "1", Verdict: Returned, Value: value.Box{V: data}}, Report: &Report{Call: Call{Fun: "a.b", Kwargs: data}}},
		{Grains: data},
	} {
		encoded, err := Encoding.Marshal(Batch{First: Number{Epoch: 1, Counter: 1}, Items: []Item{item}})
		if err != nil {
			f.Fatal(err)
		}
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var batch Batch
		if Decoding.Unmarshal(encoded, &batch) != nil {
			return
		}
		for _, item := range batch.Items {
			item.Distrust()
			if item.Event != nil && MinionCaller("web1", "").CheckEvent(item.Event.Tag, item.Event.Data.V) == nil {
				value.JSON{}.Format(value.Mask(item.Event.Data.V))
			}
			if item.Report != nil {
				value.Str(item.Report.Values())
			}
		}
		again, err := Encoding.Marshal(batch)
		if err == nil {
			err = Decoding.Unmarshal(again, new(Batch))
		}
		if err != nil {
			t.Fatalf("a batch that was read cannot be stored and read again: %v", err)
		}
	})
}

func TestEveryValueOfAJobIsChecked(t *testing.T) {
	huge := value.NewList(strings.Repeat("x", 1000))
	for range 60 {
		huge = value.NewList(huge, huge)
	}
	for want, spec := range map[string]Spec{
		"the job's arguments: it is larger than the limit of 48 MiB": {Call: Call{Args: huge}},
		"the job's target: a func() cannot be stored or sent":        {Target: value.Box{V: func() {}}},
		"the job's metadata: it is larger than the limit of 1 MiB":   {Options: value.NewDict("metadata", huge)},
	} {
		if err := spec.Check(); err == nil || err.Error() != want {
			t.Errorf("the error is %v, want %s", err, want)
		}
	}
}
