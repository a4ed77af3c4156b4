package states

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

// Neither is repeatable, since a request may have effects.
func httpStates() []*Func {
	return []*Func{
		New("http.query", "Send an HTTP request, and check the answer.", func(_ context.Context, _ *Env, a struct {
			httpCheckArgs
			WaitFor time.Duration `arg:"wait_for" doc:"How long to try again."`
		}) (Plan, error) {
			return a.plan(a.WaitFor)
		}),
		New("http.wait_for_successful_query", "Repeat an HTTP request until the answer is right.", func(_ context.Context, _ *Env, a struct {
			httpCheckArgs
			WaitFor time.Duration `arg:"wait_for" default:"300" doc:"How long to try again."`
		}) (Plan, error) {
			return a.plan(a.WaitFor)
		}),
	}
}

type httpCheckArgs struct {
	URL        fn.Text       `arg:"name,required" doc:"An http or https URL."`
	Match      fn.Text       `arg:"match" doc:"What the body must have."`
	MatchType  string        `arg:"match_type" default:"string" doc:"string, or pcre for a regular expression."`
	Status     []string      `arg:"status" doc:"The status, or a list of those that will do."`
	StatusType string        `arg:"status_type" default:"string" doc:"string, list, or pcre for a regular expression."`
	Interval   time.Duration `arg:"request_interval" default:"500ms" doc:"Pause between tries."`
	modules.HTTPRequest
	_ fn.Ignores `arg:"decode,decode_type,text,headers,raise_error"`
}

func (a httpCheckArgs) plan(waitFor time.Duration) (Plan, error) {
	if a.Match.V == nil && len(a.Status) == 0 {
		return Plan{}, errors.New("give match or status")
	}
	if a.MatchType != "string" && a.MatchType != "pcre" || !slices.Contains([]string{"string", "list", "pcre"}, a.StatusType) {
		return Plan{}, errors.New("match_type is string or pcre, and status_type is string, list or pcre")
	}
	pattern := a.Match.String()
	if a.MatchType == "string" {
		pattern = pyre.Escape(pattern)
	}
	body, err := pyre.Compile(pattern, 0)
	if err != nil {
		return Plan{}, fmt.Errorf("match: %w", err)
	}
	shown := modules.ShowURL(a.URL.V)
	return Plan{Report: Report{Comment: shown + " is to be queried."}, Apply: func(ctx context.Context) (Report, error) {
		err := a.Repeat(ctx, waitFor, a.Interval, func() error { return a.try(ctx, body) })
		return Report{Comment: shown + " answered as expected."}, err
	}}, nil
}

func (a httpCheckArgs) try(ctx context.Context, body *pyre.Regexp) error {
	answer, err := a.Send(ctx, a.URL.V)
	if err != nil {
		return err
	}
	status := strconv.Itoa(answer.Status)
	right := len(a.Status) == 0 || slices.Contains(a.Status, status)
	if a.StatusType == "pcre" && !right {
		re, err := pyre.Compile(a.Status[0], 0)
		if err != nil {
			return fmt.Errorf("status: %w", err)
		}
		m, err := re.Search(status)
		if err != nil {
			return fmt.Errorf("status: %w", err)
		}
		right = m != nil
	}
	if !right {
		return fmt.Errorf("the status of %s is %s, want %v", modules.ShowURL(a.URL.V), status, a.Status)
	}
	if len(a.Status) == 0 && answer.Status >= 400 {
		return fmt.Errorf("the status of %s is %s", modules.ShowURL(a.URL.V), status)
	}
	m, err := body.Search(answer.Body)
	if m == nil && err == nil {
		err = fmt.Errorf("the answer of %s does not have %s", modules.ShowURL(a.URL.V), value.Show(a.Match.V))
	}
	return err
}
