//go:build linux && integration

package main

import (
	"strings"
	"testing"
)

func TestConnectionsMoveEveryEvent(t *testing.T) {
	var out strings.Builder
	if err := compareConnections(t.Context(), &out, ownBinary(t), connections, 500); err != nil {
		t.Fatal(err)
	}
	if rows := strings.Count(out.String(), "%\n"); rows != len(connections)+1 {
		t.Errorf("%d rows have figures:\n%s", rows, &out)
	}
}
