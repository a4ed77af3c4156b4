package states

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/system"
)

var pkgrepoStates = []*Func{
	pkgState("pkgrepo.managed", "Configure a package repository, and its signing key.", pkgrepoManaged),
	pkgState("pkgrepo.absent", "Remove a package repository.", pkgrepoAbsent),
}

type pkgrepoArgs struct {
	Name    system.Operand `arg:"name,required" doc:"For apt a line of sources.list, and for dnf the repository's id."`
	File    system.Path    `arg:"file" doc:"File to add it to."`
	Basedir system.Path    `arg:"basedir" default:"/etc/yum.repos.d" doc:"Folder of the .repo files (dnf)."`
	_       fn.Lacks       `arg:"ppa,ppa_auth,keyid_ppa,copr,consolidate"`
}

type pkgrepoManagedArgs struct {
	pkgrepoArgs
	Humanname     system.Line   `arg:"humanname" doc:"Name that dnf shows."`
	Comments      []system.Line `arg:"comments" doc:"Comments to put above a new repository (dnf)."`
	Enabled       *bool         `arg:"enabled" doc:"False keeps it out of use."`
	Disabled      bool          `arg:"disabled" doc:"The opposite of enabled."`
	Dist          system.Word   `arg:"dist" doc:"Suite, in place of the line's (apt)."`
	Comps         system.Words  `arg:"comps" doc:"Components, in place of the line's (apt)."`
	Architectures system.Words  `arg:"architectures" doc:"Architectures, in place of the line's (apt)."`
	SignedBy      system.Word   `arg:"signedby" doc:"File of its key, in place of the line's signed-by (apt)."`
	KeyURL        string        `arg:"key_url" doc:"Source of its key (apt)."`
	SourceHash    any           `arg:"source_hash" doc:"Hash of key_url."`
	SkipVerify    bool          `arg:"skip_verify" doc:"Accept a key_url over plain http with no hash."`
	KeyText       string        `arg:"key_text" doc:"Its key, armoured (apt)."`
	KeyID         system.Words  `arg:"keyid" doc:"Ids of its keys on keyserver (apt)."`
	Keyserver     system.Word   `arg:"keyserver" doc:"Server that has keyid."`
	AptKey        bool          `arg:"aptkey" default:"true" doc:"False refuses a key that no signed-by limits to this repository."`
	CleanFile     bool          `arg:"clean_file" doc:"Leave nothing else in file (apt)."`
	Refresh       bool          `arg:"refresh" default:"true" doc:"Download the lists of packages after a change (apt)."`
	Options       *value.Dict   `arg:"**" doc:"The repository's options, such as baseurl, gpgcheck and gpgkey (dnf)."`
}

func (a pkgrepoManagedArgs) disabled() bool { return a.Disabled || a.Enabled != nil && !*a.Enabled }

// aptSources returns the source that is named, apt's folder and its lists. The first list is where a new line goes.
func (a pkgrepoArgs) aptSources(ctx context.Context, env *Env) (s system.AptSource, dir string, tables []*system.Table, err error) {
	s, ok := system.ParseAptSource(string(a.Name))
	if !ok {
		return s, "", nil, errors.New(`the name is not a line such as "deb https://example.org/debian stable main"`)
	} else if filepath.Ext(string(a.File)) == ".sources" {
		return s, "", nil, errors.New("Natron lacks the format of .sources files: name a .list file, or use file.managed")
	}
	if dir, err = env.Machine().AptDir(ctx); err == nil {
		main := filepath.Join(dir, "sources.list")
		tables, err = system.ReadTables(cmp.Or(string(a.File), main), main, main+".d/*.list")
	}
	return s, dir, tables, err
}

// dnfTable returns the file that has the repository, or is to have it.
func (a pkgrepoArgs) dnfTable() (*system.Table, error) {
	if a.Name == "" || strings.ContainsAny(string(a.Name), "/[] \t") {
		return nil, errors.New("the name is not a repository's id")
	}
	own := filepath.Join(string(a.Basedir), string(a.Name)+".repo")
	tables, err := system.ReadTables(cmp.Or(string(a.File), own), filepath.Join(string(a.Basedir), "*.repo"))
	if err != nil {
		return nil, err
	}
	return tables[max(0, slices.IndexFunc(tables, func(t *system.Table) bool {
		begin, _ := t.Section(string(a.Name))
		return begin >= 0
	}))], nil
}

func pkgrepoManaged(ctx context.Context, env *Env, p system.Packages, a pkgrepoManagedArgs) (Plan, error) {
	var steps systemSteps
	var err error
	if p.Apt() {
		steps, err = a.aptSteps(ctx, env)
	} else {
		steps, err = a.dnfSteps()
	}
	if steps != nil {
		steps.add(func(ctx context.Context) error { return pkgrepoChanged(ctx, env, p, a.Refresh) })
	}
	return steps.plan(systemSubject(env, "repository"), "configured", "configured"), err
}

// pkgrepoChanged refreshes apt's lists now, or leaves it to the next state that needs them.
func pkgrepoChanged(ctx context.Context, env *Env, p system.Packages, refresh bool) error {
	pkgLastRefresh.Lock()
	pkgLastRefresh.run = nil
	pkgLastRefresh.Unlock()
	return pkgRefresh(ctx, env, p, new(refresh && p.Apt()))
}

func (a pkgrepoManagedArgs) aptSteps(ctx context.Context, env *Env) (systemSteps, error) {
	s, dir, tables, err := a.aptSources(ctx, env)
	if err != nil {
		return nil, err
	}
	s.Dist = cmp.Or(string(a.Dist), s.Dist)
	s.Disabled = s.Disabled || a.disabled()
	if len(a.Comps) > 0 {
		s.Comps = system.Strings(a.Comps)
	}
	for name, v := range map[string]string{"arch": system.Join(a.Architectures, ","), "signed-by": string(a.SignedBy)} {
		if strings.ContainsAny(v, "]#") {
			return nil, fmt.Errorf("%s cannot be %q", name, v)
		} else if v != "" {
			s.Options[name] = v
		}
	}
	if a.CleanFile && a.File != "" {
		tables = tables[:1]
		if len(tables[0].Lines) != 1 || !s.Matches(tables[0].Lines[0]) {
			tables[0].Lines = nil
		}
	}
	changed, old := s.Put(tables)

	var steps systemSteps
	keyring := s.Options["signed-by"]
	if a.KeyURL != "" || a.KeyText != "" || len(a.KeyID) > 0 {
		missing := filepath.IsAbs(keyring) && !system.Exists(keyring)
		if !filepath.IsAbs(keyring) {
			if !a.AptKey {
				return nil, errors.New("with aptkey False the line needs signed-by, the file that is to hold the key")
			}
			keyring = trustedKeyring(dir, s)
		}
		if changed != nil || missing {
			steps.add(func(ctx context.Context) error { return a.saveKey(ctx, env, keyring) }, "repo", env.Chunk.Name())
		}
	}
	was, _ := system.ParseAptSource(old)
	if changed != nil && old != "" {
		changes := []any{"line", systemOldNew(old, s.String())}
		if was.Disabled != s.Disabled {
			changes = append(changes, "disabled", systemOldNew(was.Disabled, s.Disabled))
		}
		steps.save(changed, changes...)
	} else if changed != nil {
		steps.save(changed, "repo", env.Chunk.Name())
	}
	return steps, nil
}

// trustedKeyring is the file for the key of a repository that has no signed-by.
func trustedKeyring(aptDir string, s system.AptSource) string {
	return filepath.Join(aptDir, "trusted.gpg.d", fmt.Sprintf("natron-%.8x.gpg", sha256.Sum256([]byte(s.URI))))
}

func (a pkgrepoManagedArgs) key(ctx context.Context, env *Env) ([]byte, error) {
	switch {
	case a.KeyText != "":
		return []byte(a.KeyText), nil
	case a.KeyURL != "":
		fetched, err := modules.FetchPublished(ctx, env.Env, a.KeyURL, a.SourceHash, a.SkipVerify)
		if err != nil {
			return nil, err
		}
		return fetched.Bytes()
	case a.Keyserver == "":
		return nil, errors.New("keyid needs keyserver")
	}
	return env.Machine().ReceiveKeys(ctx, a.Keyserver, a.KeyID)
}

func (a pkgrepoManagedArgs) saveKey(ctx context.Context, env *Env, path string) error {
	key, err := a.key(ctx, env)
	if err == nil {
		key, err = system.Keyring(path, key)
	}
	if err != nil {
		return err
	}
	return system.WriteConfig(path, key)
}

// dnfOption returns an option's value as a .repo file has it.
func dnfOption(e value.Entry) (string, error) {
	name, err := fn.Convert[system.Word](e.Key)
	if err != nil || strings.ContainsAny(string(name), "=[#") {
		return "", fmt.Errorf("%s is not the name of an option", value.Show(e.Key))
	}
	if on, ok := e.Value.(bool); ok {
		return map[bool]string{true: "1", false: "0"}[on], nil
	}
	lines, err := fn.Convert[[]system.Line](e.Value)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return strings.TrimSpace(system.Join(lines, " ")), nil
}

func (a pkgrepoManagedArgs) dnfSteps() (systemSteps, error) {
	t, err := a.dnfTable()
	if err != nil {
		return nil, err
	}
	id, options := string(a.Name), value.NewDict()
	begin, _ := t.Section(id)
	if a.Humanname != "" || begin < 0 {
		options.Set("name", cmp.Or(string(a.Humanname), id))
	}
	options.Update(a.Options)
	options.Set("enabled", !a.disabled())
	for _, pair := range [][2]string{{"baseurl", "mirrorlist"}, {"mirrorlist", "baseurl"}} {
		if value.Truth(options.Get(pair[0])) && !options.Has(pair[1]) {
			options.Set(pair[1], nil)
		}
	}
	if begin < 0 {
		if !slices.ContainsFunc([]string{"baseurl", "mirrorlist", "metalink"}, func(name string) bool { return value.Truth(options.Get(name)) }) {
			return nil, errors.New("a new repository needs baseurl, mirrorlist or metalink")
		}
		for _, comment := range a.Comments {
			t.Lines = append(t.Lines, "# "+strings.TrimLeft(string(comment), "# "))
		}
		t.Lines = append(t.Lines, "["+id+"]")
	}
	var changes []any
	for _, e := range options.Entries() {
		v, err := dnfOption(e)
		if err != nil {
			return nil, err
		}
		if old := t.SetOption(id, value.Str(e.Key), v); old != v {
			changes = append(changes, e.Key, systemOldNew(old, v))
		}
	}
	var steps systemSteps
	if begin < 0 {
		steps.save(t, "repo", id)
	} else if changes != nil {
		steps.save(t, changes...)
	}
	return steps, nil
}

type pkgrepoAbsentArgs struct {
	pkgrepoArgs
	KeyID system.Words `arg:"keyid" doc:"With any id, the key that pkgrepo.managed put in trusted.gpg.d for it goes too (apt)."`
}

func pkgrepoAbsent(ctx context.Context, env *Env, p system.Packages, a pkgrepoAbsentArgs) (Plan, error) {
	var changed []*system.Table
	var steps systemSteps
	if p.Apt() {
		s, dir, tables, err := a.aptSources(ctx, env)
		if err != nil {
			return Plan{}, err
		}
		if keyring := trustedKeyring(dir, s); len(a.KeyID) > 0 && system.Exists(keyring) {
			steps.add(func(context.Context) error { return os.Remove(keyring) }, "keyid", system.Join(a.KeyID, ","))
		}
		changed = slices.DeleteFunc(tables, func(t *system.Table) bool { return !s.Drop(t) })
	} else {
		t, err := a.dnfTable()
		if err != nil {
			return Plan{}, err
		}
		if begin, end := t.Section(string(a.Name)); begin >= 0 {
			t.Lines, changed = slices.Delete(t.Lines, begin, end), append(changed, t)
		}
	}
	for _, t := range changed {
		steps.add(func(ctx context.Context) error {
			if len(t.Lines) == 0 && filepath.Base(t.Path) != "sources.list" {
				return os.Remove(t.Path)
			}
			return t.Save()
		}, "repo", env.Chunk.Name())
	}
	if steps != nil {
		steps.add(func(ctx context.Context) error { return pkgrepoChanged(ctx, env, p, false) })
	}
	return steps.plan(systemSubject(env, "repository"), "removed", "absent"), nil
}
