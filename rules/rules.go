// Package rules decides which rules react to which events, and when. It does no I/O and reads no clock: the daemon
// and the offline tester run the same Engine, each over a State of its own.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/condition"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// Limits on what rules remember.
const (
	// MaxKeys is the number of keys for which one rule may hold a window.
	MaxKeys = 100_000
	// MaxCount is the highest count of a threshold.
	MaxCount = 10_000
)

// Rule says which files react to which events. It is never changed.
type Rule struct {
	Name string
	// Written is the rule as its author wrote it, at File and Line.
	Written *value.Dict
	File    string
	Line    int
	// Short is set for Salt's form, whose name is its tag.
	Short bool
	// Tags are globs, in which * also matches a slash.
	Tags []string
	// Files are salt:// URLs or absolute paths, or globs of either, with one spelling for each.
	Files       []string
	Concurrency int
	WhenBusy    WhenBusy
	TTL         time.Duration
	// Shadow is set if the rule only records what it would dispatch.
	Shadow  bool
	Breaker Breaker

	when, key          *condition.Expr
	throttle, debounce time.Duration
	threshold          threshold
	// allWithin is not 0 if every one of the tags has to be seen.
	allWithin time.Duration
	absence   absence
	forEach   *condition.Expr
	hours     hours
	cancel    cancellation
}

type longForm struct {
	Name        string        `arg:"name" doc:"Name under which its state, counts and failures are kept; by default its tag."`
	Tag         []string      `arg:"tag" doc:"Glob of the events' tag, or a list of them."`
	React       []string      `arg:"react,required" doc:"Reaction files."`
	ForEach     any           `arg:"for_each" doc:"Expression that gives a list, each item of which is a reaction of its own."`
	During      any           `arg:"during" doc:"Period, or list of them, outside which the rule does not react."`
	NotDuring   any           `arg:"not_during" doc:"Period, or list of them, in which the rule does not react."`
	Shadow      bool          `arg:"shadow" doc:"Record what the rule would dispatch, and dispatch nothing."`
	When        any           `arg:"when" doc:"Expression that an event has to satisfy."`
	Key         any           `arg:"key" doc:"Expression whose values each have a window and a concurrency of their own."`
	Throttle    time.Duration `arg:"throttle" doc:"Time after a reaction in which there is no other."`
	Debounce    time.Duration `arg:"debounce" doc:"Time without events after which the last one is reacted to."`
	Threshold   *value.Dict   `arg:"threshold" doc:"React once there are count events within a time."`
	AllOf       *value.Dict   `arg:"all_of" doc:"React once each of some tags was seen within a time."`
	Unless      *value.Dict   `arg:"unless_followed_by" doc:"React if a tag does not follow within a time."`
	Concurrency *int          `arg:"concurrency" doc:"Number of reactions whose jobs may run at once."`
	WhenBusy    string        `arg:"when_busy" doc:"What happens at that number: wait, latest, replace or drop."`
	CancelOn    *value.Dict   `arg:"cancel_on" doc:"Tag and condition of the events that cancel the work of their key."`
	TTL         time.Duration `arg:"ttl" doc:"Time within which a minion must start a job."`
	Breaker     *value.Dict   `arg:"breaker" doc:"Pause the rule after so many failures within a time."`
}

type threshold struct {
	Count  int           `arg:"count,required"`
	Within time.Duration `arg:"within,required"`
}

type allOf struct {
	Tags   []string      `arg:"tags,required"`
	Within time.Duration `arg:"within,required"`
}

type absence struct {
	Tag    string        `arg:"tag,required"`
	Within time.Duration `arg:"within,required"`
}

// Parse reads the entries of a "reactor" list. FileOf names the file that an entry came from. The error joins one for
// each entry that is wrong, and the others are returned with it.
func Parse(entries []any, fileOf func(entry any) string) ([]*Rule, error) {
	var rules []*Rule
	var faults []error
	named := map[string]*Rule{}
	for _, entry := range entries {
		rule := &Rule{File: fileOf(entry)}
		err := rule.parse(entry)
		if first := named[rule.Name]; err == nil && first != nil && !(first.Short && rule.Short) {
			err = fmt.Errorf("the name is taken by the rule at %s:%d", first.File, first.Line)
		}
		if err != nil {
			faults = append(faults, rule.fault(err))
			continue
		}
		named[rule.Name], rules = rule, append(rules, rule)
	}
	return rules, errors.Join(faults...)
}

// NewShort returns a rule in Salt's form that no file holds.
func NewShort(tag string, files []string) *Rule {
	return &Rule{Name: tag, Written: value.NewDict(tag, files), Short: true, Tags: []string{tag}, Files: canonical(files)}
}

// CheckName refuses a name under which a rule's state cannot be kept.
func CheckName(name string) error {
	if name == "" || len(name) > wire.MaxTag || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a rule needs a name or a tag of 1 to %d bytes, with no control character", wire.MaxTag)
	}
	return nil
}

func (r *Rule) fault(err error) error {
	if r.Name != "" {
		err = fmt.Errorf("the rule %q: %w", r.Name, err)
	}
	return &source.Error{File: r.File, Line: r.Line, Err: err}
}

func (r *Rule) parse(entry any) error {
	if r.Written, _ = entry.(*value.Dict); r.Written.Len() == 0 {
		return fmt.Errorf("%s is not a rule; want \"- TAG: [FILE, ...]\", or a map with name, tag and react", value.Show(entry))
	}
	first := r.Written.Entries()[0]
	r.Line = first.Line
	if r.Written.Len() > 1 {
		r.Name = r.Written.Str("name")
		return r.parseLong()
	}
	r.Name, r.Short = value.Str(first.Key), true
	files, err := fn.Convert[[]string](first.Value)
	if err != nil {
		return fmt.Errorf("its files: %w", err)
	}
	r.Tags, r.Files = []string{r.Name}, canonical(files)
	return CheckName(r.Name)
}

func (r *Rule) parseLong() error {
	form, err := fn.Bind[longForm](fn.Args{Keywords: r.Written})
	if err != nil {
		return err
	}
	if r.Name == "" {
		r.Name = strings.Join(form.Tag, ",")
	}
	r.Tags, r.Files, r.TTL, r.throttle, r.debounce = form.Tag, canonical(form.React), form.TTL, form.Throttle, form.Debounce
	r.Shadow = form.Shadow
	var all allOf
	for _, err := range []error{
		r.readForEach(form.ForEach),
		r.compile("when", form.When, &r.when), r.compile("key", form.Key, &r.key),
		parsePeriods(r.Written, "during", &r.hours.during), parsePeriods(r.Written, "not_during", &r.hours.notDuring),
		bindWindow("threshold", form.Threshold, &r.threshold, &r.threshold.Within),
		bindWindow("all_of", form.AllOf, &all, &all.Within),
		bindWindow("unless_followed_by", form.Unless, &r.absence, &r.absence.Within),
		r.Breaker.bind(form.Breaker),
	} {
		if err != nil {
			return err
		}
	}
	if form.AllOf != nil {
		r.Tags, r.allWithin = all.Tags, all.Within
	}
	if form.Concurrency != nil {
		r.Concurrency = *form.Concurrency
	}
	switch {
	case form.AllOf != nil && form.Tag != nil:
		return errors.New("it has both tag and all_of, which lists its own tags")
	case len(r.Tags) == 0 || slices.Contains(r.Tags, ""):
		return errors.New("it needs a tag, or all_of with tags")
	case len(r.Files) == 0:
		return errors.New("react lists no file")
	case form.Threshold != nil && (r.threshold.Count < 1 || r.threshold.Count > MaxCount):
		return fmt.Errorf("threshold: the count is %d, want 1 to %d", r.threshold.Count, MaxCount)
	case form.Unless != nil && r.debounce > 0:
		return errors.New("it has both debounce and unless_followed_by, and can wait for only one thing")
	case form.Concurrency != nil && r.Concurrency < 1:
		return fmt.Errorf("concurrency is %d, want 1 or more", r.Concurrency)
	}
	return cmp.Or(CheckName(r.Name), r.readWhenBusy(form.WhenBusy), r.readCancelOn(form.CancelOn))
}

func (r *Rule) compile(option string, written any, into **condition.Expr) (err error) {
	if written == nil {
		return nil
	}
	names := eventNames
	if r.forEach != nil {
		names = append(slices.Clip(names), "item")
	}
	if *into, err = condition.Compile(expression(written), names...); err != nil {
		return fmt.Errorf("%s: %w", option, err)
	}
	return nil
}

// expression returns the text of an expression, which YAML may have read as true, 1 or [a, b].
func expression(written any) string {
	if items, ok := value.Items(written); ok {
		parts := make([]string, len(items))
		for i, item := range items {
			parts[i] = expression(item)
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	if text, ok := value.String(written); ok {
		return text
	}
	return value.JSON{}.Format(written)
}

func bindWindow[T any](option string, written *value.Dict, into *T, within *time.Duration) (err error) {
	if written == nil {
		return nil
	}
	if *into, err = fn.Bind[T](fn.Args{Keywords: written}); err != nil {
		return fmt.Errorf("%s: %w", option, err)
	}
	if *within < time.Microsecond {
		return fmt.Errorf("%s: within is 0, want a time such as 90s or 5m", option)
	}
	return nil
}

// canonical spells each file in one way, and lists it once.
func canonical(files []string) []string {
	var spelt []string
	for _, file := range files {
		if rest, ok := strings.CutPrefix(file, "salt://"); ok {
			file = "salt://" + path.Clean(strings.TrimLeft(strings.TrimSuffix(rest, "?saltenv=base"), "/"))
		} else if path.IsAbs(file) {
			file = path.Clean(file)
		}
		if !slices.Contains(spelt, file) {
			spelt = append(spelt, file)
		}
	}
	return spelt
}
