//go:build linux

// Bench measures Natron's processes on loopback. docs/performance.md gives the method.
//
//	bench speed [-salt DIR [-python PROGRAM]] [-restate SERVER] [-only WORKLOAD,...] NATRON
//	bench fleet [-sizes 2000,20000] NATRON
//	bench salt-minions [-salt DIR] [-sizes 1000,5000] NATRON
//
// Each takes -repeat N, for the median and the range of N runs.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	if len(args) > 0 && args[0] == restateCommand {
		return runRestate(ctx, args[1:], out)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	salt := flags.String("salt", "", "folder of Salt's commands, to measure beside Natron")
	python := flags.String("python", "python3", "a Python that can import that Salt")
	restateServer := flags.String("restate", "", "Restate's server, to measure beside Natron")
	restateWorker := flags.String("restate-worker", "bin/restate-worker", "the program that is built from test/bench/restate")
	runs := flags.Int("repeat", 1, "runs to give the median and the range of")
	only := flags.String("only", strings.Join(workloadNames(), ","), "what speed measures")
	sizes := flags.String("sizes", "", "minions in each fleet (2000,20000 for fleet, and 1000,5000 for salt-minions)")
	if err := flags.Parse(args[min(1, len(args)):]); err != nil {
		return err
	}
	if flags.NArg() != 1 || !slices.Contains([]string{"speed", "fleet", "salt-minions"}, args[0]) {
		return errors.New("usage: bench speed|fleet|salt-minions [FLAG...] NATRON")
	}
	if *runs < 1 {
		return fmt.Errorf("-repeat is %d, want at least 1", *runs)
	}
	binary, err := filepath.Abs(flags.Arg(0))
	if err != nil {
		return err
	}
	peer, err := findRestate(*restateServer, *restateWorker)
	if err != nil {
		return err
	}
	load, _ := os.ReadFile("/proc/loadavg")
	fmt.Fprintf(out, "%d cores, load %.4s, files in %s\n", runtime.NumCPU(), load, os.TempDir())
	products := []product{{name: "Natron", binary: binary}}
	if *salt != "" {
		folder, err := filepath.Abs(*salt)
		if err != nil {
			return err
		}
		products = append(products, product{name: "Salt", folder: folder, python: *python})
	}
	switch args[0] {
	case "fleet":
		counts, err := parseSizes(cmp.Or(*sizes, "2000,20000"))
		if err != nil {
			return err
		}
		return repeat(ctx, out, *runs, func(out io.Writer) error { return compareFleets(ctx, out, products[0], counts) })
	case "salt-minions":
		counts, err := parseSizes(cmp.Or(*sizes, "1000,5000"))
		if err != nil {
			return err
		}
		if len(counts) != 2 {
			return errors.New("salt-minions takes two sizes: one for speed, and one for memory")
		}
		return repeat(ctx, out, *runs, func(out io.Writer) error { return compareSaltFleets(ctx, out, products, counts[0], counts[1]) })
	}
	names := strings.Split(*only, ",")
	for _, name := range names {
		if !slices.Contains(workloadNames(), name) {
			return fmt.Errorf("there is no workload %q, want one of %v", name, workloadNames())
		}
	}
	return repeat(ctx, out, *runs, func(out io.Writer) error { return speed(ctx, out, products, peer, names) })
}

func parseSizes(text string) (counts []int, err error) {
	for word := range strings.SplitSeq(text, ",") {
		count, err := strconv.Atoi(word)
		if counts = append(counts, count); err != nil || count < 1 {
			return nil, fmt.Errorf("the size %q is not a number of minions", word)
		}
	}
	return counts, nil
}

func workloadNames() (names []string) {
	for _, w := range workloads {
		names = append(names, w.name)
	}
	names = append(names, "intake", "stored", "search", "backlog", "waiting", "large-runs", "failover")
	for _, c := range connections {
		names = append(names, c.name)
	}
	return names
}

func speed(ctx context.Context, out io.Writer, products []product, peer restate, names []string) (err error) {
	if chosen := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !slices.Contains(names, w.name) }); len(chosen) > 0 {
		err = compareProducts(ctx, out, products, peer, chosen)
	}
	if err == nil && slices.Contains(names, "intake") {
		err = compareIntake(ctx, out, products[0], time.Second)
	}
	if err == nil && slices.Contains(names, "stored") {
		err = compareStores(ctx, out, products[0], 100_000, 1_000_000)
	}
	if err == nil && slices.Contains(names, "search") {
		err = compareSearches(ctx, out, products[0], 1_000_000, 100)
	}
	if err == nil && slices.Contains(names, "backlog") {
		err = compareBacklogs(ctx, out, products[0], 8000, 80_000)
	}
	if err == nil && slices.Contains(names, "waiting") {
		err = compareWaits(ctx, out, products[0], 4*time.Second, 1, 10_000, 100_000)
	}
	if err == nil && slices.Contains(names, "large-runs") {
		err = compareRunSizes(ctx, out, products[0], slices.Concat(largeRuns(3, 1000), largeRuns(30, 10_000)))
	}
	if err == nil && slices.Contains(names, "failover") {
		err = compareFailovers(ctx, out, products[0], 5)
	}
	if chosen := slices.DeleteFunc(slices.Clone(connections), func(c connection) bool { return !slices.Contains(names, c.name) }); err == nil && len(chosen) > 0 {
		err = compareConnections(ctx, out, products[0], chosen, 300_000)
	}
	return err
}

// table prints rows of cells in columns.
type table [][]string

func (t table) print(out io.Writer) error {
	if r, ok := out.(*recorder); ok {
		r.tables = append(r.tables, t)
	}
	columns := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range t {
		fmt.Fprint(columns, "\n", strings.Join(row, "\t"))
	}
	fmt.Fprintln(columns)
	return columns.Flush()
}

// figure writes a number with at least three digits.
func figure(n float64) string {
	decimals := 0
	for limit := 100.0; n < limit && decimals < 3; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(n, 'f', decimals, 64)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// timed returns how long f takes.
func timed(f func() error) (time.Duration, error) {
	began := time.Now()
	err := f()
	return time.Since(began), err
}

// median returns the milliseconds of the middle one of some runs.
func median(runs int, f func() error) (_ float64, err error) {
	times := make([]time.Duration, runs)
	for i := 0; i < runs && err == nil; i++ {
		times[i], err = timed(f)
	}
	slices.Sort(times)
	return milliseconds(times[runs/2]), err
}

// maxWait is how long anything may take.
const maxWait = 5 * time.Minute

// retry calls f until it succeeds.
func retry(ctx context.Context, pause time.Duration, f func() error) error {
	for began := time.Now(); ; time.Sleep(pause) {
		if err := f(); err == nil || time.Since(began) > maxWait {
			return err
		} else if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}
