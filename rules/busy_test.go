package rules_test

import (
	"strings"
	"testing"
)

func TestBadWhenBusyAndCancelOn(t *testing.T) {
	for keys, want := range map[string]string{
		"when_busy: newest":                   "want wait, latest, replace or drop",
		"when_busy: null":                     "want wait, latest, replace or drop",
		"when_busy: drop, concurrency: 0":     "concurrency is 0",
		"cancel_on: {}":                       "every event of the rule would cancel",
		"cancel_on: null":                     "every event of the rule would cancel",
		"cancel_on: {tag: '*'}":               "every event of the rule would cancel",
		"cancel_on: {tag: []}":                "the tag is empty",
		"cancel_on: {tags: b}":                "tags",
		"cancel_on: {when: 'data.x =='}":      "cancel_on: when",
		"cancel_on: {tag: b, when: 'nobody'}": "nobody",
		"cancel_on: b":                        "cancel_on",
	} {
		if _, err := parse(t, "- {tag: a, react: /f, "+keys+"}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestCancelOnForgetsWhatAllOfHasSeen(t *testing.T) {
	s := simulate(t, "- {name: r, all_of: {tags: [a, b], within: 1h}, key: data.host, cancel_on: {tag: [c, d]}, react: /f}")
	s.Send(event(1, "a", "x"), nil)
	s.Send(event(1, "a", "y"), nil)
	if o := s.Send(event(2, "d", "x"), nil)[0]; !o.Cancels || o.Key != "x" {
		t.Errorf("got %+v, want x cancelled", o.Decision)
	}
	for host, want := range map[string]bool{"x": false, "y": true} {
		if o := s.Send(event(3, "b", host), nil)[0]; (o.Match != nil) != want {
			t.Errorf("%s: got %+v, want a reaction: %v", host, o.Decision, want)
		}
	}
}
