package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
)

var (
	stepKeys     = []string{"status", "minions", "jobs", "attempts", "duration", "comment", "changes", "steps"}
	jobKeys      = []string{"type", "fun", "tgt", "tgt_type", "arg", "kwarg", "minions"}
	stepStatuses = []string{"succeeded", "would-change", "failed", "skipped", "blocked", "cancelled", "pending", "running", "waiting"}
)

// expectation checks what is expected of a run, and writes its short forms out.
func (r *reader) expectation(e *expectation) (err error) {
	if err := oneOf("status", e.Status, runStatuses); err != nil || e.Expect == nil {
		return err
	}
	e.Expect, err = r.expectedSteps(e.Expect)
	return err
}

func (r *reader) expectedSteps(written any) (*value.Dict, error) {
	byStep, isMap := written.(*value.Dict)
	if !isMap {
		return nil, fmt.Errorf("steps is %s, want a map by step", value.Show(written))
	}
	steps := value.NewDict()
	for _, e := range byStep.Entries() {
		r.line = e.Line
		step, err := r.expectedStep(e.Value)
		if err != nil {
			return nil, fmt.Errorf("the step %s: %w", value.Show(e.Key), err)
		}
		steps.Set(value.Str(e.Key), step)
	}
	return steps, nil
}

// longForm returns a map as a copy, and anything else under a key.
func longForm(written any, key string) *value.Dict {
	if long, isMap := written.(*value.Dict); isMap {
		return long.Clone()
	}
	return value.NewDict(key, value.Str(written))
}

func (r *reader) expectedStep(written any) (*value.Dict, error) {
	step := longForm(written, "status")
	if err := cmp.Or(r.checkKeys("it", step, stepKeys), oneOf("status", step.Str("status"), stepStatuses)); err != nil {
		return nil, err
	}
	for key, read := range map[string]func(any) (any, error){
		"steps": func(v any) (any, error) { return r.expectedSteps(v) }, "jobs": r.expectedJobs, "duration": seconds, "minions": sortedIDs,
	} {
		if step.Has(key) {
			v, err := read(step.Get(key))
			if err != nil {
				return nil, err
			}
			step.Set(key, v)
		}
	}
	return step, nil
}

func (r *reader) expectedJobs(written any) (any, error) {
	items, isList := value.Items(written)
	if !isList {
		return nil, fmt.Errorf("jobs is %s, want a list", value.Show(written))
	}
	jobs := value.NewList()
	for _, item := range items {
		job := longForm(item, "fun")
		if err := r.checkKeys("a job", job, jobKeys); err != nil {
			return nil, err
		}
		if job.Has("minions") {
			ids, err := sortedIDs(job.Get("minions"))
			if err != nil {
				return nil, err
			}
			job.Set("minions", ids)
		}
		jobs.Items = append(jobs.Items, job)
	}
	return jobs, nil
}

func seconds(written any) (any, error) {
	length, err := fn.Convert[time.Duration](written)
	if err != nil {
		return nil, fmt.Errorf("duration is %s, %w", value.Show(written), err)
	}
	return length.Seconds(), nil
}

func sortedIDs(written any) (any, error) {
	ids, err := fn.Convert[fn.Names](written)
	if err != nil {
		return nil, fmt.Errorf("minions is %s, want a list of ids", value.Show(written))
	}
	return value.Strings(slices.Sorted(slices.Values(ids))), nil
}

// compare notes where a run is not as expected.
func (p *player) compare(line int, run *value.Dict, want expectation) {
	if status := run.Str("status"); want.Status != "" && status != want.Status {
		p.faultf(line, "the run is %s, want %s", status, want.Status)
	}
	for _, difference := range stepDifferences("", run.Dict("steps"), want.Expect) {
		p.faultf(line, "%s", difference)
	}
}

func stepDifferences(prefix string, got, want *value.Dict) (found []string) {
	for key, wanted := range want.All() {
		name, step, wanted := value.Str(key), got.Dict(key), wanted.(*value.Dict).Clone()
		if step == nil {
			known, _ := fn.Convert[[]string](value.NewList(got.Keys()...)) // they are text
			found = append(found, fmt.Sprintf("there is no step %q%s", prefix+name, source.Suggest(name, known)))
			continue
		}
		if part, has := wanted.Delete("comment"); has && !strings.Contains(step.Str("comment"), value.Str(part)) {
			found = append(found, fmt.Sprintf("%s%s.comment is %q, want %s in it", prefix, name, step.Str("comment"), value.Repr(part)))
		}
		nested := wanted.Dict("steps")
		wanted.Delete("steps")
		for key, v := range wanted.All() {
			found = append(found, differences(prefix+name+"."+value.Str(key), step.Get(key), v)...)
		}
		found = append(found, stepDifferences(prefix+name+".", step.Dict("steps"), nested)...)
	}
	return found
}

// differences says where a value is not the wanted one. At any depth, a map may have keys beyond the wanted ones.
func differences(path string, got, want any) (found []string) {
	gotMap, _ := got.(*value.Dict)
	gotItems, gotList := value.Items(got)
	wantItems, wantList := value.Items(want)
	switch wantMap, isMap := want.(*value.Dict); {
	case isMap && gotMap != nil && wantMap.Len() > 0:
		for key, wanted := range wantMap.All() {
			found = append(found, differences(path+"."+value.Str(key), gotMap.Get(key), wanted)...)
		}
	case gotList && wantList && len(gotItems) == len(wantItems) && slices.ContainsFunc(wantItems, isDict):
		for i := range wantItems {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), gotItems[i], wantItems[i])...)
		}
	case !value.Equal(got, want):
		found = []string{fmt.Sprintf("%s is %s, want %s", path, value.JSON{}.Format(value.Mask(got)), value.JSON{}.Format(want))}
	}
	return found
}

func isDict(v any) bool {
	_, is := v.(*value.Dict)
	return is
}

// report compares the run's end with the test, and returns the test's row.
func (p *player) report() (*value.Dict, error) {
	run, err := p.describe()
	if err != nil {
		return nil, err
	}
	want, refusal := p.expectation, run.Str("error")
	want.Status = cmp.Or(want.Status, map[bool]string{true: record.RunSucceeded, false: record.RunFailed}[want.Error == ""])
	switch status := run.Str("status"); {
	case refusal != "" && (want.Error == "" || !strings.Contains(refusal, want.Error)):
		p.faultf(p.line, "the run is refused: %s", refusal)
		want = expectation{}
	case refusal == "" && want.Error != "":
		p.faultf(p.line, "the run is not refused, want the error %q", want.Error)
	case status != want.Status && !p.endless && (status == record.Waiting || status == record.Paused):
		p.faultf(p.line, "the run would wait for ever: %s", cmp.Or(strings.Join(waits("", run), ", "), "it is paused"))
		want.Status = ""
	}
	p.compare(p.line, run, want)
	for _, stated := range p.returns {
		if stated.uses == 0 && refusal == "" {
			p.faultf(stated.line, "this return answered no call")
		}
	}
	row := value.NewDict("line", p.line, "name", p.Name, "passed", p.faults == nil, "faults", value.Strings(p.faults))
	row.Update(run)
	return row, nil
}

// waits says what the waiting steps of a run, and of those nested in it, wait for.
func waits(prefix string, run *value.Dict) (found []string) {
	for name, step := range run.Dict("steps").All() {
		step, name := step.(*value.Dict), prefix+value.Str(name)
		if step.Has("waits_for") {
			found = append(found, name+" waits for its "+step.Str("waits_for"))
		}
		found = append(found, waits(name+".", step)...)
	}
	return found
}
