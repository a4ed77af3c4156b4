package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
)

// syncKinds are what sync_after_install may name.
const syncKinds = "all beacons clouds engines executors grains log_handlers matchers modules output pillar proxymodules " +
	"renderers returners sdb serializers states thorium utils"

// FirstJobs holds the options for what a new minion is given to do once it has answered.
type FirstJobs struct {
	Sync        any `arg:"sync_after_install" doc:"The custom modules that the new minion syncs: all, or a kind such as grains."`
	StartAction any `arg:"start_action" doc:"A function with its arguments, as after salt-call, to run once on the new minion."`
}

// readFirstJobs sets the calls that FirstJobs ask for.
func (s *Spec) readFirstJobs() (err error) {
	switch wanted := value.Truth(s.Sync) || value.Truth(s.StartAction); {
	case !wanted:
		return nil
	case s.ownMaster:
		return errors.New("start_action and sync_after_install need a minion of this master; set them to False for this machine")
	case s.minion == nil:
		s.notes = append(s.notes, "start_action and sync_after_install have no effect without a minion.")
		return nil
	}
	if value.Truth(s.Sync) {
		kind := value.Str(s.Sync)
		switch {
		case s.Sync == true:
			kind = "all"
		case kind == "log":
			kind = "log_handlers"
		case !slices.Contains(strings.Fields(syncKinds), kind):
			s.notes = append(s.notes, fmt.Sprintf("sync_after_install is %s, which is no kind of module, so all kinds are synced.", value.Show(s.Sync)))
			kind = "all"
		}
		s.sync = wire.Call{Fun: "saltutil.sync_" + kind}
	}
	if value.Truth(s.StartAction) {
		if s.startAction, err = readCall(s.StartAction); err != nil {
			return fmt.Errorf("start_action: %w", err)
		}
	}
	return nil
}

// readCall reads a function and its arguments as salt-call would get them from a shell.
func readCall(written any) (call wire.Call, err error) {
	text, isText := value.String(written)
	marks := value.Marks(written)
	if marks&value.Event != 0 {
		return call, errors.New("it holds text of an event, which must not choose a function or its arguments")
	}
	words, err := shellquote.Split(text)
	if err != nil {
		return call, err
	} else if !isText || len(words) == 0 || !strings.Contains(words[0], ".") {
		return call, errors.New("want a function with its arguments, such as state.apply web")
	}
	for _, word := range words {
		if strings.HasPrefix(word, "-") && !strings.Contains(word, " ") && strings.Trim(word, "-.0123456789") != "" {
			return call, errors.New("it takes no flags of salt-call")
		}
	}
	positional, keywords := yaml.Words(words[1:])
	for i, arg := range positional {
		positional[i] = value.MarkAll(arg, marks&value.Secret)
	}
	for _, key := range keywords.Keys() {
		keywords.Set(key, value.MarkAll(keywords.Get(key), marks&value.Secret))
	}
	return wire.CallOf(words[0], fn.Args{Positional: positional, Keywords: keywords}), nil
}

// runFirstJobs has the new minion sync, which may be repeated, and run the start action, which is not.
func (w *worker) runFirstJobs() error {
	if w.spec.sync.Fun != "" && !startedHere(&w.Machine) {
		if err := w.syncModules(); err != nil {
			return fmt.Errorf("sync_after_install: %w", err)
		}
	}
	if w.spec.startAction.Fun != "" && w.StartJob == "" {
		err := w.commit(func(tx *store.Tx) (err error) {
			if w.StartJob, err = w.startJob(tx, w.spec.startAction); err == nil {
				w.record(tx)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("start_action: %w", err)
		}
	}
	if !startedHere(&w.Machine) {
		return nil
	}
	ret, err := w.verdict(w.StartJob)
	if err == nil && ret.Verdict == wire.Expired {
		w.StartJob = "" // it never began, so a rerun may start it
		return fmt.Errorf("start_action: %s", value.Str(ret.Value.V))
	}
	return err
}

// startedHere reports whether the machine's last work, and no earlier one, began its start action. Job ids only grow.
func startedHere(m *record.Machine) bool { return m.StartJob != "" && m.StartJob > m.JID }

func (w *worker) syncModules() error {
	var jid string
	err := w.commit(func(tx *store.Tx) (err error) {
		jid, err = w.startJob(tx, w.spec.sync)
		return err
	})
	if err != nil {
		return err
	}
	ret, err := w.verdict(jid)
	if err == nil && ret.Code != 0 {
		return errors.New(value.Str(value.Mask(ret.Value.V)))
	}
	return err
}

// startJob starts a call on the machine's minion, for the user who asked for the machine.
func (w *worker) startJob(tx *store.Tx, call wire.Call) (jid string, err error) {
	job, err := w.Jobs.Start(tx, wire.Spec{
		Kind: wire.Local, Call: call, User: cmp.Or(tx.UserOfJob(w.JID), "cloud"),
		Target: value.Box{V: value.NewList(w.Minion)}, TargetType: "list", TTL: w.spec.AnswerTimeout,
	}, w.Cause, record.Owner{})
	if err != nil {
		return "", err
	}
	return job.JID, nil
}

// verdict waits for the end of a job on the machine's minion.
func (w *worker) verdict(jid string) (*wire.Return, error) {
	for {
		verdicts, _, err := w.Jobs.Await(w.ctx, wire.Progress{JID: jid}, time.Hour)
		if err != nil {
			return nil, err
		} else if len(verdicts.Returns) > 0 {
			return &verdicts.Returns[0], nil
		} else if verdicts.Ended {
			return nil, fmt.Errorf("the minion %s has no accepted key", w.Minion)
		}
	}
}

// earlierStartJob returns the start action that a machine has had, or "" if none can have run.
func earlierStartJob(state *store.State, m *record.Machine) string {
	if ret := state.Return(m.StartJob, m.Minion); ret != nil && ret.Verdict == wire.Expired {
		return ""
	}
	return m.StartJob
}

// startActionResult returns what a machine's result says of its start action, and an error if that failed.
func (s *Service) startActionResult(m *record.Machine) (*value.Dict, error) {
	if m.StartJob == "" {
		return nil, nil
	}
	var ret *wire.Return
	if err := s.Store.View(func(state *store.State) { ret = state.Return(m.StartJob, m.Minion) }); err != nil {
		return nil, err
	}
	if ret == nil || !startedHere(m) {
		return value.NewDict("Message", "The start_action was begun earlier, as the job "+m.StartJob+", and was not run again"), nil
	}
	result := value.NewDict("ret", value.NewDict(m.Minion, value.Copy(ret.Value.V)))
	if ret.Code != 0 {
		return result, fmt.Errorf("the machine is up, and its start_action failed (job %s); a rerun does not repeat it", m.StartJob)
	}
	return result, nil
}
