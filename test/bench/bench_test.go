//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/natronhq/natron/cmd/cmdtest"
)

// TestMain makes the test's binary Natron too, for the processes of a site.
func TestMain(m *testing.M) {
	if os.Getenv("BENCH_CHILD") != "" {
		ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
		os.Exit(cmdtest.Main(ctx, os.Args, os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

func ownBinary(t *testing.T) product {
	t.Setenv("BENCH_CHILD", "1")
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return product{name: "Natron", binary: binary}
}

// The tests show that each measurement finds its work done. They judge no time.

func TestSpeedFindsItsAnswers(t *testing.T) {
	var out strings.Builder
	natron := ownBinary(t)
	brief := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return w.isRate })
	for _, kind := range []string{"job", "lookup", "run"} {
		brief = append(brief, workload{name: kind, title: kind, measure: func(p *pair) (float64, error) { return 1, p.react(kind, 4) }})
	}
	for _, err := range []error{
		compareProducts(t.Context(), &out, []product{natron}, restate{}, brief),
		compareIntake(t.Context(), &out, natron, 10*time.Millisecond),
		compareStores(t.Context(), &out, natron, 1000),
		compareSearches(t.Context(), &out, natron, 1000, 100),
	} {
		if err != nil {
			t.Error(err)
		}
	}
	if rows := regexp.MustCompile(`(?m) [\d.]+%?$`).FindAllString(out.String(), -1); len(rows) != len(brief)+10 {
		t.Errorf("%d rows have figures:\n%s", len(rows), &out)
	}
}

func TestFailoverFindsItsAnswers(t *testing.T) {
	var out strings.Builder
	if err := compareFailovers(t.Context(), &out, ownBinary(t), 1); err != nil || !strings.Contains(out.String(), "has answered a job") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestRunsWaitAndGrow(t *testing.T) {
	var out strings.Builder
	natron := ownBinary(t)
	err := errors.Join(compareWaits(t.Context(), &out, natron, 10*time.Millisecond, 8), compareRunSizes(t.Context(), &out, natron, largeRuns(1, 2)))
	if err != nil || !strings.Contains(out.String(), "\n8 ") || !strings.Contains(out.String(), "\n2 nested runs ") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestAMinionAnswersItsBacklog(t *testing.T) {
	var out strings.Builder
	if err := compareBacklogs(t.Context(), &out, ownBinary(t), 1100); err != nil || !strings.Contains(out.String(), "\n1100 ") {
		t.Errorf("%v\n%s", err, &out)
	}
}

func TestAFleetMustFitTheLimitOfOpenFiles(t *testing.T) {
	if err := checkOpenFiles(20_000-spareFiles, 20_000); err != nil {
		t.Error(err)
	}
	if err := checkOpenFiles(20_000, 20_000); err == nil || !strings.Contains(err.Error(), "-sizes 1950,19500") {
		t.Errorf("got %v", err)
	}
}

func TestSimulatedMinionsAnswerAndComeBack(t *testing.T) {
	var figures [figureCount]float64
	err := withSite(t.Context(), ownBinary(t), fleetFiles, func(s *site) error { return measureFleet(s, 10, &figures) })
	if err != nil || figures[backTime] == 0 || figures[peakMemory] == 0 {
		t.Fatal(figures, err)
	}
}

func TestSimulatedSaltMinionsAnswerAndComeBack(t *testing.T) {
	natron := ownBinary(t)
	speed, err := measureSaltSpeed(t.Context(), natron, 6, time.Nanosecond)
	if err != nil || speed.returns == 0 || speed.answered <= speed.signedIn {
		t.Error(speed, err)
	}
	if memory, err := measureSaltMemory(t.Context(), natron, 6); err != nil || memory == 0 {
		t.Error(memory, err)
	}
}
