package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/wire"
)

// waveDetails says which wave a step is at, if it has waves and has not ended.
func waveDetails(step wire.StepView) []string {
	at := slices.IndexFunc(step.Waves, func(wave wire.WaveView) bool {
		return wave.Status == record.Running || wave.Status == record.NotStarted
	})
	if at < 0 {
		return nil
	}
	return []string{fmt.Sprintf("wave %d of %d", at+1, len(step.Waves))}
}

// waveLines returns a line for each wave of some steps, with its minions.
func waveLines(steps []wire.StepView) (lines []string) {
	for _, step := range withItems(steps) {
		if len(step.Waves) > 0 {
			lines = append(lines, "", "The waves of "+runCell(step.Address)+":")
		}
		for i, wave := range step.Waves {
			lines = append(lines, fmt.Sprintf("  %-3d %-11s  %s", i+1, wave.Status, runCell(strings.Join(wave.Minions, ", "))))
		}
	}
	return lines
}
