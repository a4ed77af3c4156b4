package panics

import (
	"errors"
	"io"
	"strings"
	"testing"
)

func TestCatchReturnsTheErrorOfTheWork(t *testing.T) {
	for _, want := range []error{nil, io.EOF} {
		if got := Catch(func() error { return want }); !errors.Is(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestCatchReturnsAPanicWithItsStack(t *testing.T) {
	err := Catch(func() error { panic("boom") })
	var caught *Error
	if !errors.As(err, &caught) {
		t.Fatalf("got %v, want an *Error", err)
	}
	if caught.Value != "boom" || !strings.Contains(err.Error(), "boom") {
		t.Errorf("got value %v and message %q", caught.Value, err)
	}
	if !strings.Contains(string(caught.Stack), t.Name()) {
		t.Errorf("the stack does not name the function that panicked:\n%s", caught.Stack)
	}
}
