package record

import (
	"os"
	"reflect"
	"testing"
)

// Never write testdata/format2-salt.frame again: add a file for a new format.
func TestStoredRecordsOfSaltMinionsOpenWhole(t *testing.T) {
	want := []Body{
		&SaltIdentity{PrivateKey: "private", PublicKey: "public", Secret: []byte{1, 2, 3}, Generated: true},
		&Key{ID: "web1", Public: "old", State: Accepted, Imported: true},
		&JobSent{JID: "20270102104500000001", Minions: []string{"db1", "web1"}},
		&NextKey{ID: "web1", Public: "new", Until: 1_800_000_000},
		&Key{ID: "web1", Public: "new", State: Accepted, Replacing: true},
	}
	stored, err := os.ReadFile("testdata/format2-salt.frame")
	if err != nil {
		t.Fatal(err)
	}
	frame, err := Decode(stored)
	if err != nil || len(frame.Records) != len(want) {
		t.Fatalf("got %v, %v", frame, err)
	}
	for i, r := range frame.Records {
		if !reflect.DeepEqual(r.Body, want[i]) {
			t.Errorf("got %+v, want %+v", r.Body, want[i])
		}
	}
}
