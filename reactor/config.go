package reactor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/record"
	"github.com/natronhq/natron/internal/source"
	"github.com/natronhq/natron/internal/store"
	"github.com/natronhq/natron/internal/value"
	"github.com/natronhq/natron/internal/yaml"
	"github.com/natronhq/natron/rules"
)

// watchInterval is how often the configuration's files are looked at. An edit counts once it has rested for as long,
// so that a file that is being written is not taken for one without rules.
const watchInterval = 200 * time.Millisecond

// survey is which files a master's configuration consists of.
type survey struct {
	// patterns are the main file and then globs that match the others, and any that would be read if they were there.
	patterns []string
	// holders names the file of each entry of the reactor list, by the entry's text.
	holders map[string]string
	// versions is how the files were just before each was read.
	versions map[string]string
}

// surveyFiles follows the includes. It passes over what is wrong with a file, which loading it reports.
func surveyFiles(dir string) *survey {
	s := &survey{holders: map[string]string{}, versions: map[string]string{}}
	main := filepath.Join(dir, "master")
	s.patterns = []string{main}
	s.read(dir, main, true)
	for i := 1; i < len(s.patterns); i++ {
		matches, _ := filepath.Glob(s.patterns[i])
		for _, path := range matches {
			if _, seen := s.versions[path]; !seen {
				s.read(dir, path, false)
			}
		}
	}
	return s
}

func (s *survey) read(dir, path string, main bool) {
	s.versions[path] = version(path)
	opts, _ := config.ReadMap(path)
	more, _ := fn.Convert[[]string](opts.Get("include"))
	if main {
		more = append(more, cmp.Or(opts.Str("default_include"), "master.d/*.conf"))
	}
	if list, ok := value.String(opts.Get("reactor")); ok {
		more = append(more, list)
	}
	for _, pattern := range more {
		s.patterns = append(s.patterns, below(dir, pattern))
	}
	entries, _ := value.Items(opts.Get("reactor"))
	for _, entry := range entries {
		s.holders[value.Repr(entry)] = path
	}
}

func below(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func version(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}

// present returns how the files are now.
func (s *survey) present() map[string]string {
	versions := map[string]string{s.patterns[0]: version(s.patterns[0])}
	for _, pattern := range s.patterns[1:] {
		matches, _ := filepath.Glob(pattern)
		for _, path := range matches {
			versions[path] = version(path)
		}
	}
	return versions
}

// ReadRules returns the rules of a master's configuration. With an error, it returns those that are right.
func ReadRules(files *config.Files) ([]*rules.Rule, error) {
	list, holder := files.Opts.Get("reactor"), files.Origins["reactor"]
	if path, ok := value.String(list); ok { // as in Salt, the option may name a file that holds the list
		holder = below(files.Dir, path)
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
	holders := surveyFiles(files.Dir).holders
	return rules.Parse(entries, func(entry any) string { return cmp.Or(holders[value.Repr(entry)], holder) })
}

// Watch reports what is wrong with the files of the rules, and then puts edited rules into force until the leader
// stops. No other option is read again.
func (r *Reactor) Watch(dir string, inForce []*rules.Rule) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	r.inspect(inForce)
	for refused := false; ; {
		// The first turn catches an edit since the master read its configuration.
		files := surveyFiles(dir)
		edited, err := readRulesIn(dir)
		switch {
		case !maps.Equal(files.versions, files.present()): // they changed while they were read
			files.versions = nil
		case err != nil:
			refused = true
			r.report("natron/rules/refused", "the edited rules are not used, and the earlier ones stay in force", err)
		case refused || !slices.EqualFunc(edited, inForce, sameRule):
			refused, inForce = false, edited
			r.Store.Go(func(tx *store.Tx) {
				r.Configured = edited
				r.index(tx)
				tx.Append(record.Cause{}, &record.Event{Name: "natron/rules/loaded", Fields: value.NewDict("rules", len(edited))})
			})
			r.Log.Info("the edited rules are in force", "rules", len(edited))
			r.inspect(edited)
		}
		for last := files.versions; ; {
			select {
			case <-r.Context.Done():
				return
			case <-ticker.C:
			}
			present := files.present()
			if maps.Equal(present, last) && !maps.Equal(present, files.versions) {
				break
			}
			last = present
		}
	}
}

func readRulesIn(dir string) ([]*rules.Rule, error) {
	files, err := config.Load(dir, "master")
	if err != nil {
		return nil, err
	}
	return ReadRules(files)
}

func sameRule(a, b *rules.Rule) bool {
	return a.File == b.File && a.Line == b.Line && value.Equal(a.Written, b.Written)
}

func (r *Reactor) inspect(list []*rules.Rule) {
	for _, finding := range r.Site.Open().Inspect(r.Context, list) {
		switch {
		case errors.Is(finding.Err, fn.ErrUnquoted): // harmless for most events, and a failure where it is not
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
