package reactor

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/rules"
)

// pollInterval is how often the configuration's files are looked at. An edit counts once it has rested for as long,
// so that a file that is being written is not taken for one without rules.
const pollInterval = 200 * time.Millisecond

// listFile returns the file that holds the rules, if the option names one, as it may in Salt.
func listFile(files *config.Files) (string, bool) {
	path, ok := value.String(files.Opts.Get("reactor"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(files.Dir, path)
	}
	return path, ok
}

// versions returns how the files that rules come from are now.
func versions(files *config.Files) map[string]string {
	present := files.Versions()
	if path, ok := listFile(files); ok {
		present[path] = config.Version(path)
	}
	return present
}

// ReadRules returns the rules of a master's configuration. With an error, it returns those that are right.
func ReadRules(files *config.Files) ([]*rules.Rule, error) {
	list, holder := files.Opts.Get("reactor"), files.Origins["reactor"]
	if path, ok := listFile(files); ok {
		holder = path
		data, err := os.ReadFile(holder)
		if err != nil {
			return nil, files.Errorf("reactor", "%w", err)
		}
		if list, err = yaml.Parse(holder, source.Decode(data)); err != nil {
			return nil, err
		}
	}
	entries, ok := value.Items(list)
	if !ok && value.Truth(list) {
		return nil, files.Errorf("reactor", "reactor is a %s, want a list of rules, each as \"- TAG: [FILE, ...]\"", value.TypeName(list))
	}
	if len(entries) == 0 {
		return nil, nil
	}
	holders := map[string]string{}
	for _, layer := range files.LayersWith("reactor") {
		written, _ := value.Items(layer.Opts.Get("reactor"))
		for _, entry := range written {
			holders[value.Repr(entry)] = layer.Path
		}
	}
	return rules.Parse(entries, func(entry any) string { return cmp.Or(holders[value.Repr(entry)], holder) })
}

// ReloadRules reports what is wrong with the files of the rules, and then puts edited rules into force until the leader
// stops. No other option is read again.
func (r *Reactor) ReloadRules(dir string, inForce []*rules.Rule) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	r.inspect(inForce)
	for {
		// The first turn catches an edit since the master read its configuration.
		files, faults := config.LoadPartial(dir, "master")
		read := map[string]string{}
		for _, layer := range files.Layers {
			read[layer.Path] = layer.Version
		}
		if path, ok := listFile(files); ok {
			read[path] = config.Version(path)
		}
		edited, err := ReadRules(files)
		switch err = cmp.Or(append(faults, err)...); {
		case !maps.Equal(read, versions(files)): // they changed while they were read
			read = nil
		case err != nil:
			r.refusal.Store(&err)
			r.report("natron/rules/refused", "the edited rules are not used, and the earlier ones stay in force", err)
		case r.refusal.Load() != nil || !slices.EqualFunc(edited, inForce, sameRule):
			r.refusal.Store(nil)
			inForce = edited
			r.Store.Go(func(tx *store.Tx) {
				r.Configured = edited
				r.index(tx)
				tx.Append(record.Cause{}, &record.Event{Name: "natron/rules/loaded", Fields: value.NewDict("rules", len(edited))})
			})
			r.Log.Info("the edited rules are in force", "rules", len(edited))
			r.inspect(edited)
		}
		for last := read; ; {
			select {
			case <-r.Tasks.Context().Done():
				return
			case <-ticker.C:
			}
			present := versions(files)
			if maps.Equal(present, last) && !maps.Equal(present, read) {
				break
			}
			last = present
		}
	}
}

func sameRule(a, b *rules.Rule) bool {
	return a.File == b.File && a.Line == b.Line && value.Equal(a.Written, b.Written)
}

func (r *Reactor) inspect(list []*rules.Rule) {
	for _, finding := range r.Site.Open().Inspect(r.Tasks.Context(), list) {
		switch {
		case finding.EventText: // harmless for most events, and a failure where it is not
			r.Log.Info(finding.Err.Error())
		case finding.Warning:
			r.warn([]error{finding.Err})
		default:
			r.report("natron/rules/broken", "a reaction file is missing or broken", finding.Err)
		}
	}
}

func (r *Reactor) report(tag, message string, err error) {
	cause := clip(strings.ReplaceAll(err.Error(), "\n", "; "))
	r.Log.Error(message, "cause", cause)
	file, line := source.Place(err)
	r.Store.Go(func(tx *store.Tx) {
		tx.Append(record.Cause{}, &record.Event{Name: tag, Fields: value.NewDict("file", file, "line", line, "cause", cause)})
	})
}
