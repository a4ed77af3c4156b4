package batch

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// Size returns how many of total targets have their turn at a time. A percentage is rounded down, but not to 0.
func Size(batch string, total int) (int, error) {
	if batch == "" {
		return total, nil
	}
	number, percent := strings.CutSuffix(strings.TrimSpace(batch), "%")
	size, err := strconv.ParseFloat(number, 64)
	if err != nil || !(size > 0) {
		return 0, fmt.Errorf("the batch size is %q, want a number or a percentage above 0", batch)
	}
	if percent {
		size *= float64(total) / 100
	}
	return int(max(1, math.Min(size, float64(total)))), nil
}

// Subset picks count targets at random, the preferred ones first, and reorders the slice in doing so. Preferred may be
// nil. A count below 1 means all.
func Subset[T any](targets []T, count int, preferred func(T) bool) []T {
	if count < 1 || count >= len(targets) {
		return targets
	}
	rand.Shuffle(len(targets), func(i, j int) { targets[i], targets[j] = targets[j], targets[i] })
	var first, rest []T
	for _, target := range targets {
		if preferred == nil || preferred(target) {
			first = append(first, target)
		} else {
			rest = append(rest, target)
		}
	}
	return slices.Clone(append(first, rest...)[:count])
}
