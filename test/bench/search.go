//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"syscall"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/master/api"
)

// rareTag is that of the oldest event.
const rareTag = "alert/disk/full"

// compareSearches stores events, restarts the master, and times searches as the console makes them.
func compareSearches(ctx context.Context, out io.Writer, natron product, stored, perCommit int) error {
	rows := table{{fmt.Sprintf("Search of %d events", stored), "Requests", "First rows, ms", "The master's processor time, ms"}}
	err := withSite(ctx, natron, nil, func(s *site) error {
		address, err := s.configureAPI()
		if err != nil {
			return err
		}
		token, early, err := fillForSearch(s, stored, perCommit)
		if err != nil {
			return err
		}
		master, _, err := s.startMaster()
		if err != nil {
			return err
		}
		console := searcher{ctx: s.ctx, address: address + "/console/api/events/search?", token: token}
		if err := retry(s.ctx, 10*time.Millisecond, func() error { _, err := console.ask(url.Values{"limit": {"1"}}); return err }); err != nil {
			return err
		}
		for _, c := range []struct {
			name  string
			query url.Values
		}{
			{"A rare tag, whose only match is the oldest event", url.Values{"tag": {"*disk/full*"}}},
			{"A common tag", url.Values{"tag": {"*load*"}}},
			{"A time range that ends with the first hundredth", url.Values{"until": {early.Format(time.RFC3339Nano)}}},
			{"A condition that only the oldest event meets", url.Values{"where": {"data.status == 507"}}},
		} {
			began, used := time.Now(), master.processorTime()
			requests, err := console.firstRows(c.query)
			if err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			rows = append(rows, []string{c.name, fmt.Sprint(requests), figure(milliseconds(time.Since(began))), figure(milliseconds(master.processorTime() - used))})
		}
		more, err := readForwards(s, master)
		rows = append(rows, more...)
		return err
	})
	if err != nil {
		return err
	}
	return rows.print(out)
}

// readForwards times the commands that read the log from the oldest event to its end.
func readForwards(s *site, master *daemon) (rows table, err error) {
	var oldest struct{ Seq uint64 }
	found, err := s.command(s.ctx, "master", s.binary, "event", "tail", rareTag, "--after=0", "--count=1", "--out=json").Output()
	if err == nil {
		err = json.Unmarshal(found, &oldest)
	}
	if err != nil {
		return nil, err
	}
	for _, args := range [][]string{{"event", "why", fmt.Sprint(oldest.Seq)}, {"event", "tail", rareTag, "--after=0", "--no-wait"}} {
		used := master.processorTime()
		took, err := timed(func() error { return s.expect(rareTag, 1, s.binary, args...) })
		if err != nil {
			return nil, err
		}
		rows = append(rows, []string{"natron event " + args[1] + " for the oldest event", "-", figure(milliseconds(took)), figure(milliseconds(master.processorTime() - used))})
	}
	return rows, nil
}

// fillForSearch fills a log, and stops its master. It returns a token, and when a hundredth was stored.
func fillForSearch(s *site, stored, perCommit int) (token string, early time.Time, err error) {
	master, c, err := s.startMaster()
	if err != nil {
		return "", early, err
	}
	sender, events := c.Sender(), slices.Repeat([]wire.Event{sample()}, perCommit)
	err = sender.Send(s.ctx, wire.Event{Tag: rareTag, Data: value.Box{V: value.NewDict("status", 507)}})
	for sent := 0; err == nil && sent < stored; sent += perCommit {
		err = sender.Send(s.ctx, events...)
		if sent <= stored/100 {
			early = time.Now()
		}
	}
	if err == nil {
		token, err = api.AddToken(s.ctx, c, "bench", value.NewList("@events"), 0)
	}
	c.Close()
	master.stop(syscall.SIGTERM)
	return token, early, err
}

type searcher struct {
	ctx            context.Context
	address, token string
}

type searchAnswer struct {
	Events      []json.RawMessage
	First, Next uint64
}

// firstRows asks until an answer has events, and returns how often that was.
func (s searcher) firstRows(query url.Values) (requests int, err error) {
	query.Set("limit", "200")
	for requests = 1; ; requests++ {
		found, err := s.ask(query)
		if err != nil || len(found.Events) > 0 {
			return requests, err
		} else if found.Next <= found.First {
			return requests, fmt.Errorf("%d requests found nothing", requests)
		}
		query.Set("before", fmt.Sprint(found.Next))
	}
}

func (s searcher) ask(query url.Values) (searchAnswer, error) {
	var answer struct{ Return searchAnswer }
	request, err := http.NewRequestWithContext(s.ctx, http.MethodGet, s.address+query.Encode(), nil)
	if err != nil {
		return answer.Return, err
	}
	request.Header.Set("X-Auth-Token", s.token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer.Return, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return answer.Return, fmt.Errorf("the search was answered with %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Return, err
}
