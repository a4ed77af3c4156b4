package record

import (
	"maps"
	"slices"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// FuzzDecode checks that any bytes give an error or records, and that those can be stored and read again.
func FuzzDecode(f *testing.F) {
	data := value.NewDict("list", value.NewList(int64(1), 2.5, nil, true), "text", value.Marked("marked", value.Event))
	bodies := []Body{
		&Event{Name: "a/b", Fields: data},
		&Job{JID: "1", Minions: []string{"a"}, Spec: wire.Spec{Call: wire.Call{Fun: "test.arg", Kwargs: data}}},
		&Return{Return: wire.Return{JID: "1", Value: value.Box{V: data}}},
	}
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		bodies = append(bodies, kinds[name]())
	}
	for _, body := range bodies {
		frame := Frame{First: 1, Time: 2}
		if err := frame.Add(&Record{Sender: "a", Cause: Cause{Seq: 1, Trail: []uint64{3}}, Body: body}); err != nil {
			f.Fatal(err)
		}
		f.Add(frame.Bytes())
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		frame, err := Decode(encoded)
		if err != nil || len(frame.Records) == 0 {
			return
		}
		again := Frame{First: frame.First, Time: frame.Time}
		for _, r := range frame.Records {
			if r.Tag() != "" {
				r.Event()
			}
			if err := again.Add(r); err != nil {
				t.Fatalf("a record that was read cannot be stored: %v", err)
			}
		}
		if read, err := Decode(again.Bytes()); err != nil || len(read.Records) != len(frame.Records) {
			t.Fatalf("a frame that was stored cannot be read: %v", err)
		}
	})
}
