package runtime

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/glob"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/pillar"
	"github.com/natronhq/natron/internal/wire"
)

// restrictionKeys are the keys of pillar that stay in force while there is no pillar, or none without errors.
var restrictionKeys = value.Tuple{"minion_blackout", "minion_blackout_whitelist", "cmd_whitelist_glob", "cmd_blacklist_glob"}

// CheckBlackout refuses a function that the grains or the pillar hold back with minion_blackout. An urgent function
// does not wait for the pillar to be compiled.
func (e *Env) CheckBlackout(ctx context.Context, function string, urgent bool) error {
	if function == "saltutil.refresh_pillar" {
		return nil
	}
	if !urgent {
		e.awaitPillar(ctx)
	}
	if blacksOut(e.Grains.Get(), function) {
		return blackoutError(function, "the grains")
	}
	if blacksOut(e.heldOrKeptPillar(), function) {
		return blackoutError(function, "the pillar, and run saltutil.refresh_pillar")
	}
	return nil
}

func blacksOut(place *value.Dict, function string) bool {
	if !value.Truth(place.Get("minion_blackout")) {
		return false
	}
	allowed, err := fn.Convert[fn.Names](place.Get("minion_blackout_whitelist"))
	return err != nil || !slices.Contains(allowed, function)
}

func blackoutError(function, place string) error {
	return fmt.Errorf("Minion in blackout mode. %s is not in minion_blackout_whitelist; to end the blackout, set minion_blackout to False in %s",
		function, place)
}

// CheckPermitted applies the lists of command lines. As in Salt, they apply only to a job that is itself a cmd function.
func (e *Env) CheckPermitted(ctx context.Context, line any) error {
	if !e.IsCommandJob() {
		return nil
	}
	lists, err := Settings[CommandSettings](ctx, e)
	matches := func(pattern string) bool { return glob.Match(pattern, value.Str(line)) }
	var why string
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(lists.Blacklist, matches):
		why = "it matches cmd_blacklist_glob"
	case len(lists.Whitelist) > 0 && !slices.ContainsFunc(lists.Whitelist, matches):
		why = "it matches nothing in cmd_whitelist_glob"
	default:
		return nil
	}
	return fmt.Errorf(`The shell command "%s" is not permitted: %s`, value.Str(value.Mask(line)), why)
}

// restrictingPillar returns the pillar in which settings are looked up.
func (e *Env) restrictingPillar(ctx context.Context) *value.Dict {
	e.awaitPillar(ctx)
	return e.heldOrKeptPillar()
}

// awaitPillar has the pillar compiled if there is none, unless that takes a master to which the daemon is not connected.
func (e *Env) awaitPillar(ctx context.Context) {
	if e.pillar.Peek() != nil {
		return
	}
	if e.Jobs != nil && e.Own == nil && e.Master != nil {
		if client, err := e.Master(); err != nil || client.Address() == "" {
			return
		}
	}
	if _, err := e.pillar.get(ctx, e, false); err != nil {
		e.Log.Info("the restrictions of the last pillar apply", "cause", err)
	}
}

// heldOrKeptPillar returns the pillar. If there is none, or it has errors, the kept restrictions fill in for it.
func (e *Env) heldOrKeptPillar() *value.Dict {
	held := e.pillar.Peek()
	if held != nil && !held.Has(pillar.ErrorsKey) {
		return held
	}
	kept := value.NewDict()
	data, err := os.ReadFile(e.restrictionsFile())
	if err == nil {
		err = wire.Decoding.Unmarshal(data, kept)
	}
	if err != nil && !safefile.Missing(err) {
		e.Log.Error("the restrictions of the last pillar cannot be read", "file", e.restrictionsFile(), "cause", err)
	}
	kept.Update(held)
	return kept
}

func (h *Host) restrictionsFile() string { return filepath.Join(h.Config.DataDir, "restrictions") }

// keepRestrictions stores those of a daemon's new pillar, so that a restart without a master does not lift them.
func (h *Host) keepRestrictions(compiled *value.Dict) error {
	if compiled.Has(pillar.ErrorsKey) {
		return nil
	}
	kept := restrictionsIn(compiled)
	if masters := restrictionsIn(compiled.Dict("master")); masters.Len() > 0 {
		kept.Set("master", masters)
	}
	path := h.restrictionsFile()
	if kept.Len() == 0 {
		if err := os.Remove(path); !safefile.Missing(err) {
			return err
		}
		return nil
	}
	data, err := wire.Encoding.Marshal(kept)
	if old, _ := os.ReadFile(path); err != nil || bytes.Equal(old, data) {
		return err
	}
	return safefile.Write(path, data, safefile.Attrs{Mode: safefile.Bits(0o600)})
}

func restrictionsIn(place *value.Dict) *value.Dict {
	found := value.NewDict()
	for _, key := range restrictionKeys {
		if entry, ok := place.Entry(key); ok {
			found.Put(entry)
		}
	}
	return found
}

// IsCommandJob reports whether the job itself is a function of the cmd module.
func (e *Env) IsCommandJob() bool { return strings.HasPrefix(e.jobFun, "cmd.") }
