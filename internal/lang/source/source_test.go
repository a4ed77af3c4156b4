package source

import "testing"

func TestDecode(t *testing.T) {
	for _, saved := range []string{"é\n", "é\r\n", "\ufeffé\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if got := Decode([]byte(saved)); got != "é\n" {
			t.Errorf("%q is read as %q", saved, got)
		}
	}
}

func TestPlaceIsTheInnermost(t *testing.T) {
	if file, line := Place(Errorf("outer", 1, "in an import: %w", Errorf("inner", 2, "bad"))); file != "inner" || line != 2 {
		t.Errorf("got %s:%d", file, line)
	}
}
