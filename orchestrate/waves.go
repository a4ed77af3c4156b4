package orchestrate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/batch"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
)

// An attempt of a step with waves first has its target matched, and stores which minion is in which wave. Each wave is
// then a job for a list of minions. Once no further wave is to begin, the step names the jobs of all of them, and their
// verdicts are judged together like those of one job.

// NotReached stands for the verdict of a minion whose wave never began. It is not stored.
const NotReached wire.Verdict = "not-reached"

// waveSizes reads the sizes of waves: a list, or one size. It returns nil for None.
func waveSizes(written any) ([]string, error) {
	if written == nil {
		return nil, nil
	}
	items, isList := value.Items(written)
	if !isList {
		items = []any{written}
	}
	if len(items) == 0 {
		return nil, errors.New("waves is empty, want a list of sizes such as [1, 25%, 100%]")
	}
	sizes := make([]string, len(items))
	for i, item := range items {
		sizes[i] = strings.TrimSpace(value.Str(item))
		_, err := batch.Size(sizes[i], 1)
		if !strings.HasSuffix(sizes[i], "%") && err == nil {
			_, err = fn.Convert[int](item)
		}
		if err != nil || sizes[i] == "" {
			return nil, fmt.Errorf("waves has the size %s, want a whole number or a percentage above 0", value.Show(item))
		}
	}
	return sizes, nil
}

// checkWaves refuses the waves in a step's arguments if they are wrong, or cannot be had together with another argument.
// What is still a slot is passed over.
func checkWaves(function string, args *value.Dict) error {
	waves := args.Get("waves")
	switch {
	case waves == nil:
		return nil
	case function == "salt.wait_for_event" || function == "salt.parallel_runners":
		return errors.New("waves is for salt.state and salt.function")
	case function != "salt.state" && function != "salt.function":
		return nil // it is an argument of the function
	}
	given := func(name string) bool {
		return value.Truth(args.Get(name)) && slotsIn(args.Get(name), slotPrefix) == nil
	}
	switch {
	case slotsIn(waves, slotPrefix) != nil:
		return nil
	case given("batch") || given("batch_wait"):
		return errors.New("give either waves or batch and batch_wait, not both")
	case given("ssh"):
		return errors.New("Natron lacks waves together with ssh")
	}
	_, err := waveSizes(waves)
	return err
}

// splitIntoWaves returns each wave's minions. The last size is repeated, and a percentage is one of all the minions.
func splitIntoWaves(minions, sizes []string) (waves [][]string) {
	for rest := minions; len(rest) > 0; {
		size, _ := batch.Size(sizes[min(len(waves), len(sizes)-1)], len(minions)) // waveSizes has read it
		size = min(size, len(rest))
		waves = append(waves, rest[:size:size])
		rest = rest[size:]
	}
	return waves
}

// hasWaves reports whether an action runs in waves.
func (a action) hasWaves() bool { return a.fleet != nil && a.fleet.Waves != nil }

// inWaves reports whether a step has waves that are still under way.
func inWaves(step *record.Step) bool { return step.Waves != nil && !step.Waves.Over }

// selected returns what takes the place of a move that Selects, given the minions that its job's target matches.
func (m *Machine) selected(move Move, minions []string) Move {
	step := new(*move.Step)
	fleet := m.action(step).fleet
	sizes, _ := waveSizes(fleet.Waves) // the step's function has read them
	step.Phase, step.Waves = record.ForWave, &record.Waves{Minions: splitIntoWaves(minions, sizes)}
	unknown := map[string]bool{}
	for _, id := range fleet.listed() {
		unknown[id] = true
	}
	for _, id := range minions {
		delete(unknown, id)
	}
	for id := range unknown {
		if !fleet.excuses(id, false) {
			step.Waves.Failures++
		}
	}
	return Move{Step: step}
}

// beginWave starts the job of a step's next wave.
func (m *Machine) beginWave(step *record.Step) Move {
	step.Phase, step.Jobs, step.Waves = record.Working, nil, new(*step.Waves)
	step.Waves.Begun++
	act := m.action(step)
	if act.result != nil {
		return m.refuseWave(step, value.Str(value.Mask(act.result.Comment.V)), false)
	}
	spec := act.jobs[0]
	spec.Target.V, spec.TargetType, spec.Subset = value.Strings(step.Waves.Minions[step.Waves.Begun-1]), "list", 0
	return Move{Step: step, Jobs: []wire.Spec{spec}}
}

// refuseWave ends a wave whose job cannot be started. One that has only lost all of its minions' keys is left to the tolerances.
func (m *Machine) refuseWave(step *record.Step, why string, noMatch bool) Move {
	if noMatch {
		return m.endWave(step, m.action(step), nil)
	}
	return afterWave(step, record.WaveEnd{Status: string(requisite.Failed), Refusal: why}, true)
}

// endWave judges a wave, given the verdicts of its jobs. A dry run goes on after a failed one, to show all that it can.
func (m *Machine) endWave(step *record.Step, act action, returns [][]*wire.Return) Move {
	wave := record.WaveEnd{Status: string(requisite.Succeeded), Jobs: step.Jobs}
	step.Waves = new(*step.Waves)
	failures := 0
	for _, ret := range waveVerdicts(step.Waves.Minions[step.Waves.Begun-1], wave, returns) {
		answered := ret.Verdict == wire.Returned
		if (!answered || act.failure(ret, returns) != "") && !act.fleet.excuses(ret.Minion, answered) {
			failures++
		}
	}
	step.Waves.Failures += failures
	failed := step.Waves.Failures > act.fleet.AllowFail && (failures > 0 || step.Waves.Begun == 1)
	if failed {
		wave.Status = string(requisite.Failed)
	}
	return afterWave(step, wave, failed && !m.dry(step.Index))
}

// afterWave notes the end of a wave, and has the step wait for its next one if it is to have one.
func afterWave(step *record.Step, wave record.WaveEnd, last bool) Move {
	step.Waves = new(*step.Waves)
	step.Waves.Ended = append(step.Waves.Ended, wave)
	if last || step.Waves.Begun == len(step.Waves.Minions) {
		return closeWaves(step)
	}
	step.Phase, step.Jobs = record.ForWave, nil
	return Move{Step: step}
}

// cancelWaves lets no further wave of a step begin. The jobs of the present one, if there is one, have ended.
func cancelWaves(step *record.Step) Move {
	if step.Phase == record.ForWave {
		return closeWaves(step)
	}
	return afterWave(step, record.WaveEnd{Status: record.Cancelled, Jobs: step.Jobs}, true)
}

// closeWaves has a step name the jobs of all its waves. They have ended, so JobsEnded follows at once.
func closeWaves(step *record.Step) Move {
	step.Phase, step.Jobs, step.Waves = record.Judging, nil, new(*step.Waves)
	step.Waves.Over = true
	for _, wave := range step.Waves.Ended {
		step.Jobs = append(step.Jobs, wave.Jobs...)
	}
	return Move{Step: step}
}

// pastRetention reports whether the verdicts of a wave's job are no longer kept.
func pastRetention(returns [][]*wire.Return) bool {
	return len(returns) > 0 && returns[0][0].Minion == ""
}

// waveVerdicts returns a verdict for each minion of a wave, also for one that its job was not for.
func waveVerdicts(minions []string, wave record.WaveEnd, returns [][]*wire.Return) []*wire.Return {
	byMinion := make(map[string]*wire.Return, len(minions))
	if len(returns) > 0 {
		for _, ret := range returns[0] {
			byMinion[ret.Minion] = ret
		}
	}
	verdicts := make([]*wire.Return, len(minions))
	for i, id := range minions {
		why := cmp.Or(wave.Refusal, "it is no longer an accepted minion")
		verdicts[i] = cmp.Or(byMinion[id], &wire.Return{Minion: id, Verdict: wire.Expired, Value: value.Box{V: why}})
	}
	return verdicts
}

// withoutVerdicts returns, for some minions, verdicts that count neither for nor against a step.
func withoutVerdicts(minions []string) (verdicts []*wire.Return) {
	for _, id := range minions {
		verdicts = append(verdicts, &wire.Return{Minion: id, Verdict: NotReached})
	}
	return verdicts
}

// judgeWaves returns the result of a step whose waves are over, given the verdicts of all their jobs.
func judgeWaves(step *record.Step, act action, returns [][]*wire.Return) *requisite.Result {
	waves := step.Waves
	var verdicts []*wire.Return
	var warnings []string
	reasons, lastJob := value.NewDict(), ""
	for i, wave := range waves.Ended {
		own := returns[:len(wave.Jobs)]
		returns = returns[len(wave.Jobs):]
		if pastRetention(own) {
			warnings = append(warnings, fmt.Sprintf("The returns of wave %d are past retention, and are left out.", i+1))
			verdicts = append(verdicts, withoutVerdicts(waves.Minions[i])...)
			continue
		}
		verdicts = append(verdicts, waveVerdicts(waves.Minions[i], wave, own)...)
		if len(own) > 0 {
			lastJob = wave.Jobs[0]
		}
		for j := 0; len(own) > 1 && j < len(waves.Minions[i]); j++ {
			reasons.Set(waves.Minions[i][j], failReason(own[1][0], waves.Minions[i][j]))
		}
	}
	rest := slices.Concat(waves.Minions[len(waves.Ended):]...)
	review := &wire.Return{Value: value.Box{V: reasons}}
	result := act.judge([][]*wire.Return{append(verdicts, withoutVerdicts(rest)...), {review}})
	result.Extra = value.NewDict("__jid__", lastJob)
	explainWaves(result, waves, slices.DeleteFunc(rest, among(step.Reached)))
	for _, warning := range warnings {
		result.Warn(warning)
	}
	return result
}

// reachedBy returns the minions of every wave that a step has begun, in any of its attempts.
func reachedBy(step *record.Step) []string {
	if step.Waves == nil {
		return step.Reached
	}
	reached := append(slices.Concat(step.Waves.Minions[:step.Waves.Begun]...), step.Reached...)
	slices.Sort(reached)
	return slices.Compact(reached)
}

// among returns a test of whether a sorted list has a minion.
func among(sorted []string) func(id string) bool {
	return func(id string) bool {
		_, found := slices.BinarySearch(sorted, id)
		return found
	}
}

// noteReached lists, in the result of a step that has had waves, the minions that a rollback must cover, and the others.
func noteReached(step *record.Step, result *requisite.Result) {
	if step.Waves == nil && step.Reached == nil {
		return
	}
	reached, rest := reachedBy(step), []string(nil)
	if step.Waves != nil {
		rest = slices.DeleteFunc(slices.Concat(step.Waves.Minions[step.Waves.Begun:]...), among(reached))
	}
	result.Extra = result.Extra.Clone()
	result.Extra.Update(value.NewDict("reached", value.Strings(reached), "not_reached", value.Strings(rest)))
}

// explainWaves adds to a step's result which wave failed, and which minions were not reached.
func explainWaves(result *requisite.Result, waves *record.Waves, notReached []string) {
	const mostNames = 10
	if len(waves.Ended) == 0 {
		result.Comment.V = "No wave began."
	}
	if i := slices.IndexFunc(waves.Ended, func(wave record.WaveEnd) bool { return wave.Status == string(requisite.Failed) }); i >= 0 {
		result.Status = requisite.Failed
		result.Comment.V = value.Concat(fmt.Sprintf("Wave %d of %d failed. ", i+1, len(waves.Minions)), result.Comment.V)
	}
	if len(notReached) == 0 {
		return
	}
	names := strings.Join(notReached[:min(len(notReached), mostNames)], ", ")
	if len(notReached) > mostNames {
		names += fmt.Sprintf(" and %d more", len(notReached)-mostNames)
	}
	result.Comment.V = value.Concat(result.Comment.V, " Not reached: ", names, ".")
}

// waveViews returns how each wave of a step stands. Brief views name no minions.
func waveViews(step *record.Step, brief bool) (views []wire.WaveView) {
	if step.Waves == nil {
		return nil
	}
	for i, minions := range step.Waves.Minions {
		view, jobs := wire.WaveView{Status: record.NotStarted}, []string(nil)
		switch {
		case i < len(step.Waves.Ended):
			view.Status, jobs = step.Waves.Ended[i].Status, step.Waves.Ended[i].Jobs
		case i < step.Waves.Begun:
			view.Status, jobs = step.Status(), step.Jobs
		case step.Waves.Over || step.Result != nil:
			view.Status = string(NotReached)
		}
		if len(jobs) > 0 {
			view.Job = jobs[0]
		}
		if !brief {
			view.Minions = minions
		}
		views = append(views, view)
	}
	return views
}
