package record

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// FuzzDecodeEvents checks that passing over records gives what decoding all of them and then choosing does.
func FuzzDecodeEvents(f *testing.F) {
	data := value.NewDict("list", value.NewList(int64(-1<<40), 2.5, nil, true), "text", value.Marked(strings.Repeat("long", 100), value.Event))
	bodies := []Body{&Event{Name: "a/b", Fields: data}, &Event{Name: strings.Repeat("web1/", 60), Fields: data}, &JobEnd{JID: "1", Where: wire.Local}}
	for _, verdict := range []wire.Verdict{wire.Returned, wire.Expired} {
		for _, where := range []wire.Kind{wire.Local, wire.Runner} {
			bodies = append(bodies, &Return{Where: where, Return: wire.Return{JID: "1", Minion: "web1", Verdict: verdict, Value: value.Box{V: data}}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		bodies = append(bodies, kinds[name]())
	}
	frame := Frame{First: 7, Time: 2}
	for _, body := range bodies {
		if err := frame.Add(&Record{Sender: "a", Cause: Cause{Seq: 1, Trail: []uint64{3}}, Body: body}); err != nil {
			f.Fatal(err)
		}
	}
	for _, word := range []string{"", "web1", "salt/run/1/ret", "a/b", "none"} {
		f.Add(frame.Bytes(), word)
		f.Add(frame.Bytes()[:100], word)
	}
	f.Fuzz(func(t *testing.T, encoded []byte, word string) {
		wanted := func(tag string) bool { return tag != "" && strings.Contains(tag, word) }
		got, next, err := DecodeEvents(encoded, wanted)
		whole, wholeErr := Decode(encoded)
		if wholeErr != nil {
			return
		}
		if err != nil || next != whole.Next() {
			t.Fatalf("got the seq %d and %v, want %d", next, err, whole.Next())
		}
		want := slices.DeleteFunc(whole.Records, func(r *Record) bool { return !wanted(r.Tag()) })
		if !slices.EqualFunc(got.Records, want, func(a, b *Record) bool { return a.Seq == b.Seq && reflect.TypeOf(a.Body) == reflect.TypeOf(b.Body) }) {
			t.Errorf("got %d records, want %d", len(got.Records), len(want))
		}
	})
}

func TestEventsThatAreNotWantedAreNotDecoded(t *testing.T) {
	data := value.NewDict("words", value.Strings(strings.Fields(strings.Repeat("word ", 500))))
	var frame Frame
	for _, body := range []Body{&Event{Name: "a", Fields: data}, &Return{Where: wire.Local, Return: wire.Return{Value: value.Box{V: data}}}, &Grains{Grains: data}} {
		if err := frame.Add(&Record{Body: body}); err != nil {
			t.Fatal(err)
		}
	}
	allocations := testing.AllocsPerRun(1, func() {
		if _, next, err := DecodeEvents(frame.Bytes(), func(string) bool { return false }); next != 3 || err != nil {
			t.Error(next, err)
		}
	})
	if allocations > 50 {
		t.Errorf("it took %v allocations", allocations)
	}
}

func TestAnEncodedRecordTellsItsKindAndCause(t *testing.T) {
	frame := Frame{First: 7}
	for _, cause := range []Cause{{}, {Seq: 5}, {Root: 3}, {Seq: 1 << 40, Root: 5, Trail: []uint64{5, 1}}} {
		for _, r := range []Record{{Body: &Steer{}}, {Body: &Event{Name: "a"}, Sender: "\x05", User: "ann", Number: wire.Number{Epoch: 5, Counter: 5}}} {
			r.Cause = cause
			if err := frame.Add(&r); err != nil {
				t.Fatal(err)
			}
		}
	}
	got, next, err := Skim(frame.Bytes(), func(e Encoded) bool {
		want := frame.Records[e.Seq-frame.First]
		if e.Cause() != want.Cause.Seq || !e.Is(want.Body) || e.Is((*Rerun)(nil)) {
			t.Errorf("the record %+v has the cause %d, or another kind", want, e.Cause())
		}
		return e.Cause() == 5
	})
	if err != nil || next != frame.Next() || len(got.Records) != 2 || got.Records[0].Seq != 9 {
		t.Errorf("got %+v up to %d, or %v", got, next, err)
	}
}
