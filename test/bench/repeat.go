//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// recorder is an output that also keeps the tables that are printed to it.
type recorder struct {
	io.Writer
	tables []table
}

// repeat runs a benchmark several times, and then prints its tables with the median and the range of each figure.
// It goes on after a run that fails, since that may only have missed a target.
func repeat(ctx context.Context, out io.Writer, runs int, benchmark func(io.Writer) error) (err error) {
	if runs == 1 {
		return benchmark(out)
	}
	all := &recorder{Writer: out}
	for run := 1; run <= runs && ctx.Err() == nil; run++ {
		fmt.Fprintf(out, "\nRun %d of %d\n", run, runs)
		if failure := benchmark(all); failure != nil {
			err = errors.Join(err, fmt.Errorf("run %d: %w", run, failure))
		}
	}
	for len(all.tables) > 0 {
		first := all.tables[0]
		isAlike := func(t table) bool { return len(t) == len(first) && slices.Equal(t[0], first[0]) }
		alike := slices.DeleteFunc(slices.Clone(all.tables), func(t table) bool { return !isAlike(t) })
		all.tables = slices.DeleteFunc(all.tables, isAlike)
		fmt.Fprintf(out, "\nThe median and the range of %d runs\n", len(alike))
		err = errors.Join(err, summarize(alike).print(out))
	}
	return err
}

// summarize makes one table of several that have the same rows and columns.
func summarize(tables []table) (summary table) {
	for r, row := range tables[0] {
		summary = append(summary, slices.Clone(row))
		for c := range row {
			var cells []string
			for _, t := range tables {
				cells = append(cells, t[r][c])
			}
			summary[r][c] = summarizeCells(cells)
		}
	}
	return summary
}

// summarizeCells returns the median and the range of figures, which may end in a unit, or else the first cell.
func summarizeCells(cells []string) string {
	numbers := map[string]float64{}
	for _, cell := range cells {
		number, err := strconv.ParseFloat(strings.TrimRight(cell, "x%"), 64)
		if err != nil {
			return cells[0]
		}
		numbers[cell] = number
	}
	if len(numbers) == 1 {
		return cells[0]
	}
	slices.SortFunc(cells, func(a, b string) int { return cmp.Compare(numbers[a], numbers[b]) })
	return fmt.Sprintf("%s (%s to %s)", cells[len(cells)/2], cells[0], cells[len(cells)-1])
}
