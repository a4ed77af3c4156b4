package textdiff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
)

func TestUnified(t *testing.T) {
	secret := func(s string) any { return value.Marked(s, value.Secret) }
	for _, c := range []struct {
		old     string
		updated any
		want    string
	}{
		{"", "a\n", "@@ -0,0 +1 @@\n+a\n"},
		{"a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"},
		{"a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\nc\n", "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n+c\n"},
		{"k=old\nx\n", value.Concat("k=", secret("new\nx"), "\n"), "@@ -1,2 +1,2 @@\n-***\n+k=***\n ***\n"},
	} {
		got := value.Str(value.Mask(Unified(c.old, c.updated)))
		if want := "--- \n+++ \n" + strings.ReplaceAll(c.want, "***", value.Masked); got != want {
			t.Errorf("the diff from %q is\n%s\nwant\n%s", c.old, got, want)
		}
	}
}

func TestUnifiedIsBounded(t *testing.T) {
	var old, updated strings.Builder
	for i := range 200_000 {
		fmt.Fprintln(&old, i)
		fmt.Fprintln(&updated, i*7%200_000)
	}
	if got := value.Str(Unified(old.String(), updated.String())); len(got) > maxOutput+200 || !strings.HasSuffix(got, "left out\n") {
		t.Errorf("the diff has %d bytes", len(got))
	}
	if got := Unified("", strings.Repeat("x", MaxInput+1)); got != Large {
		t.Error("a large file was compared")
	}
}
