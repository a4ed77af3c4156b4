//go:build linux

package main

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestARowSaysHowManyTimesBetterNatronIs(t *testing.T) {
	natron, peers := figures{"w": 200}, []figures{{}, {"w": 100}}
	for isRate, ratio := range map[bool]string{true: "2.00x", false: "0.500x"} {
		want := []string{"Work", "200", "-", "-", "100", ratio}
		if got := (workload{name: "w", title: "Work", isRate: isRate}).row(natron, peers); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRepeatGivesTheMedianAndTheRangeAndKeepsAFailure(t *testing.T) {
	var out strings.Builder
	cells, missed := []string{"10.0", "9.00", "100"}, errors.New("a target is missed")
	err := repeat(t.Context(), &out, 3, func(out io.Writer) error {
		cell := cells[0]
		cells = cells[1:]
		return errors.Join(table{{"Workload", "Natron", "Ratio", "Target"}, {"Work", cell, cell + "x", "5"}}.print(out), missed)
	})
	want := "Work 10.0 (9.00 to 100) 10.0x (9.00x to 100x) 5"
	if !errors.Is(err, missed) || !strings.HasSuffix(strings.Join(strings.Fields(out.String()), " "), want) {
		t.Errorf("%v; want %q at the end of:\n%s", err, want, &out)
	}
}

func TestRestateIsRefusedAWayOut(t *testing.T) {
	isolated := []net.Interface{{Name: "lo", Flags: net.FlagLoopback | net.FlagUp}, {Name: "tunl0"}}
	if err := checkIsolated(isolated); err != nil {
		t.Error(err)
	}
	if err := checkIsolated(append(isolated, net.Interface{Name: "eth0", Flags: net.FlagUp})); err == nil || !strings.Contains(err.Error(), "eth0") {
		t.Error(err)
	}
}

func TestRestatesLoadCountsOnlyWholeRuns(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "3") }))
	defer server.Close()
	load := &restateLoad{ctx: t.Context(), address: server.URL}
	if rate, err := load.rate(4, 0); err != nil || rate == 0 {
		t.Error(rate, err)
	}
	if _, err := load.steps(); err == nil {
		t.Error("3 steps have counted as 50")
	}
}
