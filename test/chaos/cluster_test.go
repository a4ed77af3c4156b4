//go:build integration && linux

package chaos

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

var invitation = filepath.Join(workDir, "invitation")

// found makes a cluster of the masters, if there are several.
func (s *site) found() error {
	if len(s.masters) == 1 {
		return nil
	}
	args := []string{"cluster", "init", "--invitation", invitation}
	for _, h := range s.masters {
		args = append(args, h.name+"="+h.address+":4507")
	}
	err := s.masters[0].natron(args...)
	for i := 1; i < len(s.masters) && err == nil; i++ {
		err = join(s.masters[i])
	}
	return err
}

func join(h *host) error { return h.natron("cluster", "join", invitation, h.name) }

// agreed returns an error unless every master hears all others, has one leader, and is at most so many records behind.
func (s *site) agreed(lag uint64) error {
	leaders := map[string]bool{}
	for _, h := range s.masters {
		status, err := ask(s, h, wire.Status, wire.Nothing{})
		if err != nil {
			return err
		}
		leaders[status.Leader] = true
		astray := func(m wire.MemberStatus) bool { return !m.Reachable || m.Role == "behind" || m.Lag > lag }
		if status.Problem != "" || len(leaders) > 1 || slices.ContainsFunc(status.Members, astray) {
			return fmt.Errorf("the status of %s is %+v", h.name, status)
		}
	}
	return nil
}

// well returns an error unless the masters agree, and each has an event committed.
func (s *site) well() error {
	const lag = 200 // a few seconds of the load
	err := s.agreed(lag)
	for i := 0; i < len(s.masters) && err == nil; i++ {
		probe := wire.Item{Event: &wire.Event{Tag: "probe", Data: value.Box{V: value.NewDict()}}}
		_, err = ask(s, s.masters[i], wire.Send, batchOf(probe))
	}
	return err
}
