package modules

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/textdiff"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/tree/schedule"
)

// Watcher is implemented by the Host.Jobs of a minion's daemon, which runs beacons, the schedule and the local bus.
type Watcher interface {
	// Roster returns the roster of an option, and the pillar that is in force beside it.
	Roster(option string) (*Roster, *value.Dict)
	// Rewatch makes a change of a roster take effect.
	Rewatch()
	// RunScheduled starts a job out of its turn.
	RunScheduled(job *schedule.Job) error
	// NextRun returns the zero time for a job that has none.
	NextRun(name string) time.Time
	// FireLocal puts an event on the local bus, as an effect of a job.
	FireLocal(jid, tag string, data any) error
	// ReadLocal waits for the local events after a position, each a map of tag and data, and returns the new position.
	// A negative one stands for the end, and does not wait.
	ReadLocal(ctx context.Context, after int64) (events []any, last int64)
}

// Peek returns the pillar if it has been compiled, and else nil.
func (h *HeldPillar) Peek() *value.Dict { return h.value.Load() }

// Roster is the entries of the option "schedule" or "beacons", with what functions have changed of them. A change
// lapses when the configuration's own entry is edited.
type Roster struct {
	option, path string
	configured   *value.Dict

	mu sync.Mutex
	// live and saved hold, by name, what the configuration had ("was") and what takes its place ("now").
	live, saved *value.Dict
}

// OpenRoster reads the changes that were saved. With an error, the roster is that of the configuration alone.
func OpenRoster(cfg *config.Minion, option string) (*Roster, error) {
	r := &Roster{option: option, path: filepath.Join(cfg.DataDir, option+".changes"), configured: cfg.Opts.Dict(option)}
	if written := cfg.Opts.Get(option); r.configured == nil && value.Truth(written) {
		return r, cfg.Errorf(option, "%s is a %s, want a map by name", option, value.TypeName(written))
	}
	data, err := os.ReadFile(r.path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	saved := value.NewDict()
	if err == nil {
		err = saved.UnmarshalBinary(data)
	}
	if err != nil {
		return r, fmt.Errorf("cannot read %s: %w", r.path, err)
	}
	r.live, r.saved = saved, saved
	return r, nil
}

// Entries returns the entries by name. Those of the pillar, which may be nil, come out on top.
func (r *Roster) Entries(pillar *value.Dict) *value.Dict {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := r.configured.Clone()
	for name := range r.live.All() {
		switch change := r.live.Dict(name); {
		case !value.Equal(change.Get("was"), r.configured.Get(name)):
		case change.Get("now") == nil:
			entries.Delete(name)
		default:
			entries.Set(name, change.Get("now"))
		}
	}
	entries.Update(pillar.Dict(r.option))
	return entries
}

// set replaces an entry, or with nil removes it.
func (r *Roster) set(name string, entry any, save bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := func(changes *value.Dict) *value.Dict {
		changes = changes.Clone()
		if changes.Delete(name); !value.Equal(entry, r.configured.Get(name)) {
			changes.Set(name, value.NewDict("was", r.configured.Get(name), "now", value.Copy(entry)))
		}
		return changes
	}
	if save {
		if err := r.write(changed(r.saved)); err != nil {
			return err
		}
	}
	r.live = changed(r.live)
	return nil
}

// save keeps every change across restarts.
func (r *Roster) save() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.write(r.live.Clone())
}

// revert drops the changes that are not saved.
func (r *Roster) revert() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.live = r.saved
}

func (r *Roster) write(changes *value.Dict) error {
	data, err := changes.MarshalBinary()
	if err == nil {
		err = os.MkdirAll(filepath.Dir(r.path), 0o700)
	}
	if err == nil {
		err = safefile.Write(r.path, data, safefile.Attrs{Mode: safefile.Bits(0o600)})
	}
	if err == nil {
		r.saved = changes
	}
	return err
}

// rosterView is a roster as one call of a function sees it. Where no daemon runs, every change is saved for the next.
type rosterView struct {
	*Roster
	pillar  *value.Dict
	watcher Watcher
}

func (e *Env) roster(ctx context.Context, option string) (view rosterView, err error) {
	if view.watcher, _ = e.Jobs.(Watcher); view.watcher != nil {
		view.Roster, view.pillar = view.watcher.Roster(option)
		return view, nil
	}
	if e.Held == nil {
		return view, fmt.Errorf("a master's %s is changed in its configuration", option)
	}
	view.pillar = e.Pillar(ctx)
	view.Roster, err = OpenRoster(e.Config, option)
	return view, err
}

// onRoster makes a function of one that works on the roster of an option.
func onRoster[A any](option, name, doc string, f func(context.Context, *Env, rosterView, A) (any, error), traits ...fn.Trait) *Func {
	return fn.New(option+"."+name, doc, func(ctx context.Context, env *Env, a A) (any, error) {
		view, err := env.roster(ctx, option)
		if err != nil {
			return nil, err
		}
		return f(ctx, env, view, a)
	}, append(traits, fn.InDaemon)...)
}

func (v rosterView) entry(name string) any { return v.Entries(v.pillar).Get(name) }

// rosterChange is what a function does to one entry.
type rosterChange struct {
	name       string
	entry      any
	test, save bool
	// what completes "NAME was ...".
	what    string
	changes *value.Dict
}

// change returns Salt's report of a change.
func (v rosterView) change(c rosterChange) (*value.Dict, error) {
	subject := fmt.Sprintf("The entry %q of %s", c.name, v.option)
	if c.name == "enabled" {
		subject = "All of " + v.option
	}
	if v.pillar.Dict(v.option).Has(c.name) {
		return rosterRefusal("%s is set in pillar, and can be changed only there.", subject), nil
	}
	if c.test {
		return value.NewDict("result", true, "comment", subject+" is to be "+c.what+".", "changes", c.changes.Clone()), nil
	}
	if err := v.set(c.name, c.entry, c.save || v.watcher == nil); err != nil {
		return nil, err
	}
	if v.watcher != nil {
		v.watcher.Rewatch()
	}
	return value.NewDict("result", true, "comment", subject+" was "+c.what+".", "changes", c.changes.Clone()), nil
}

func rosterRefusal(format string, args ...any) *value.Dict {
	return value.NewDict("result", false, "comment", fmt.Sprintf(format, args...), "changes", value.NewDict())
}

func rosterReport(format string, args ...any) *value.Dict {
	return value.NewDict("result", true, "comment", fmt.Sprintf(format, args...), "changes", value.NewDict())
}

func rosterListing(key string, entries any, asYAML bool) (any, error) {
	if !asYAML {
		return entries, nil
	}
	return yaml.Style{SortKeys: true}.Text(value.NewDict(key, entries))
}

func rosterDiff(before, after any) string {
	show := func(v any) string {
		text, _ := yaml.Style{SortKeys: true}.Format(value.Mask(v)) // an entry is data, which can be written
		return text
	}
	return value.Str(textdiff.Unified(show(before), show(after)))
}

type rosterTestArgs struct {
	Test bool `arg:"test,keyword" doc:"Only say what would change."`
}

func saveRoster(_ context.Context, _ *Env, v rosterView, a rosterTestArgs) (any, error) {
	if a.Test {
		return rosterReport("The changes of %s are to be saved.", v.option), nil
	}
	return rosterReport("The changes of %s are saved in %s.", v.option, v.path), v.save()
}

func revertRoster(_ context.Context, _ *Env, v rosterView, a rosterTestArgs) (any, error) {
	if a.Test {
		return rosterReport("The unsaved changes of %s are to be dropped.", v.option), nil
	}
	if v.revert(); v.watcher != nil {
		v.watcher.Rewatch()
	}
	return rosterReport("The unsaved changes of %s are dropped.", v.option), nil
}

func enabledWord(enabled bool) string {
	if enabled {
		return "enabled"
	}
	return "disabled"
}
