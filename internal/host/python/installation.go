package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/slots"
	"github.com/natronhq/natron/internal/lang/value"
)

// Installation is the Salt that a Python can import, with its extensions.
type Installation struct {
	Version string
	// Folders has the folders of each kind of module, the strongest first.
	Folders map[string][]string
	// Watched is the files and folders that change when a package is installed, and Stamp is how they were.
	Watched []string
	Stamp   string
}

// SaltModule is a file of Salt's or of an extension.
type SaltModule struct {
	Path string
	// Names are those that it may load under, its file's first. Its __virtual__ decides whether it does.
	Names []string
}

// FindInstallation asks a Python where its Salt is. It writes nothing.
func FindInstallation(ctx context.Context, executable string) (*Installation, error) {
	nowhere := &config.Common{Files: &config.Files{Opts: value.NewDict()}, DataDir: os.DevNull}
	r := &Runtime{Options: Options{Salt: executable, LoadTimeout: time.Minute}, config: nowhere, log: slog.New(slog.DiscardHandler)}
	return r.survey(ctx)
}

// Modules lists the modules of a kind, the strongest first. It starts no Python.
func (i *Installation) Modules(kind string) (modules []SaltModule) {
	if i == nil {
		return nil
	}
	files, _ := moduleFiles(i.Folders[kind]) // a folder that cannot be read has no modules
	for _, file := range files {
		text, _ := os.ReadFile(file.path) // a file that cannot be read says so when it is loaded
		modules = append(modules, SaltModule{file.path, append([]string{file.stem}, virtualNames(string(text))...)})
	}
	return modules
}

// virtualNames is aliasesIn for Salt's long modules, of which it reads only the statements that name the module.
func virtualNames(text string) (names []string) {
	for _, start := range []string{"\n__virtualname__", "\n__virtual_aliases__", "\ndef __virtual__("} {
		if _, rest, found := strings.Cut(text, start); found {
			statement, _, _ := strings.Cut(rest, "\ndef ")
			names = append(names, aliasesIn(start+statement)...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.Contains(name, " ") })
}

// survey starts a process of its own, so that a machine which never needs Salt keeps none.
func (r *Runtime) survey(ctx context.Context) (*Installation, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.LoadTimeout, fmt.Errorf("it took longer than python_load_timeout, %v", r.LoadTimeout))
	defer cancel()
	l := &library{options: r.Options, runtime: r}
	defer l.retire()
	options := value.NewDict(Clouds, "cloud_dirs")
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		options.Set(kind, kinds[kind])
	}
	scope := &Scope{
		Globals: value.NewDict(), Builtin: func(string) *Table { return nil },
		Data: func(context.Context, string) (*value.Dict, error) { return value.NewDict(), nil },
	}
	answer, err := fn.Tolerate(l.call(slots.Reserved(ctx), scope, "survey", options))
	found := &Installation{}
	if err == nil {
		err = json.Unmarshal([]byte(value.Str(answer)), found)
	}
	if err != nil {
		return nil, fmt.Errorf("salt_modules: %s cannot import Salt: %w", r.Salt, err)
	}
	found.Stamp = stamp(r.Salt, found.Watched)
	return found, nil
}

// stamp returns a text that changes when another Salt, or other extensions, would be imported.
func stamp(executable string, watched []string) string {
	program, _ := exec.LookPath(executable) // one that is missing has another stamp
	lines := []string{program, os.Getenv("PYTHONPATH"), os.Getenv("PYTHONHOME"), strings.Join(slices.Sorted(maps.Keys(kinds)), " "), Clouds}
	for _, path := range append([]string{program}, watched...) {
		if info, err := os.Stat(path); err == nil {
			lines = append(lines, fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano()))
		}
	}
	return strings.Join(lines, "\n")
}

// findSalt brings r.installed up to date. The last answer is kept on disk, so that salt-call starts no Python for it.
func (r *Runtime) findSalt() error {
	if r.Salt == "" {
		return nil
	}
	file, known := filepath.Join(r.cache(), "salt_modules.json"), r.installed.Load()
	if known == nil {
		known = &Installation{}
		if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, known) != nil {
			known = &Installation{}
		}
	}
	if known.Stamp != stamp(r.Salt, known.Watched) {
		var err error
		if known, err = r.survey(context.Background()); err != nil {
			return err
		}
		data, err := json.Marshal(known)
		if err = errors.Join(err, os.MkdirAll(r.cache(), 0o700), os.WriteFile(file, data, 0o600)); err != nil {
			r.log.Debug("the next start will look for Salt again", "cause", err)
		}
	}
	r.installed.Store(known)
	return nil
}
