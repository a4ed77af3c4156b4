package target

import (
	"errors"
	"slices"
	"time"

	"github.com/natronhq/natron/internal/lang/pyre"
)

// regexps runs the regular expressions of one target. They share one time limit, however many minions are tried, and
// their answers are kept.
type regexps struct {
	answers map[question]bool
	spent   time.Duration
	// recalling is set while only kept answers may be used.
	recalling bool
	// err is the failure of the match in progress.
	err error
}

type question struct {
	re   *pyre.Regexp
	text string
}

var errNotTried = errors.New("the regular expression has not been tried on this text")

// fromStart returns a test of whether text begins with a match. If it fails, its answer means nothing.
func (p *parser) fromStart(pattern string, flags pyre.Flags) (func(string) bool, error) {
	re, err := pyre.Compile(pattern, flags)
	if err != nil {
		return func(string) bool { return false }, err
	}
	if p.regexps == nil {
		p.regexps = &regexps{answers: map[question]bool{}}
	}
	r := p.regexps
	return func(text string) bool { return r.answer(question{re, text}) }, nil
}

func (r *regexps) answer(q question) bool {
	matched, known := r.answers[q]
	switch {
	case known || r.err != nil:
	case r.recalling:
		r.err = errNotTried
	case r.spent > pyre.TimeLimit:
		r.err = pyre.ErrTimeout
	default:
		began := time.Now()
		matched, r.err = q.re.Matches(q.text)
		r.spent += time.Since(began)
		if r.err == nil {
			r.answers[q] = matched
		}
	}
	return matched
}

// Resolution is a target with a regular expression that has been matched against a fleet. It tells, without running
// that expression again, whether its answer for a minion still holds.
type Resolution struct {
	Target Target
	// Err is why the target cannot be matched, and Rounds how many times it has been.
	Err    error
	Rounds int
	chosen []string
}

// Match matches the target against minions that are in the order of their ids. A later round runs the regular
// expressions only on what has changed.
func (r *Resolution) Match(minions []Minion) {
	r.Rounds++
	r.chosen = nil
	for _, m := range minions {
		matched, err := r.Target.Match(m)
		if err != nil {
			r.Err = err
			return
		}
		if matched {
			r.chosen = append(r.chosen, m.ID)
		}
	}
}

// Recall reports whether a minion matches. If it is new, or has changed in what a regular expression reads, current is
// false and the answer is that of the last round.
func (r *Resolution) Recall(m Minion) (matched, current bool) {
	kept := r.Target.regexps
	kept.recalling, kept.err = true, nil
	matched = r.Target.match(m)
	kept.recalling = false
	if kept.err == nil {
		return matched, true
	}
	_, matched = slices.BinarySearch(r.chosen, m.ID)
	return matched, false
}
