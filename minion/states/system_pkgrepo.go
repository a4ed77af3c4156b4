package states

import (
	"bytes"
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

func pkgrepoStates() []*Func {
	return []*Func{
		pkgState("pkgrepo.managed", "Configure a package repository, and its signing key.", pkgrepoManaged),
		pkgState("pkgrepo.absent", "Remove a package repository.", pkgrepoAbsent),
	}
}

type pkgrepoArgs struct {
	Name    system.Operand `arg:"name,required" doc:"For apt a line of sources.list, and for dnf the repository's id."`
	File    system.Path    `arg:"file" doc:"File to add it to. For apt, one that ends in .sources is in the deb822 format."`
	Basedir system.Path    `arg:"basedir" default:"/etc/yum.repos.d" doc:"Folder of the .repo files (dnf)."`
	PPA     system.Word    `arg:"ppa,keyword" doc:"An archive on Launchpad, as owner/name, in place of the name (apt)."`
	_       fn.Lacks       `arg:"ppa_auth,copr,consolidate"`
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

// aptRepo is the source that a state names, and apt's files.
type aptRepo struct {
	source system.AptSource
	// ppa is nil for a repository that is not named as one.
	ppa *system.PPA
	dir string
	// tables are apt's lists. A new source goes in the first.
	tables []*system.Table
}

// aptRepo reads apt's lists. A dist that is not empty takes the place of the source's own.
func (a pkgrepoArgs) aptRepo(ctx context.Context, env *Env, dist system.Word) (r aptRepo, err error) {
	if r.ppa, err = a.archive(); err != nil {
		return r, err
	}
	if r.source, err = a.aptSource(env, r.ppa, string(dist)); err != nil {
		return r, err
	}
	if r.dir, err = env.Machine().AptDir(ctx); err != nil {
		return r, err
	}
	main := filepath.Join(r.dir, "sources.list")
	first := main
	if r.ppa != nil {
		first = filepath.Join(main+".d", r.ppa.FileName()+"-"+filepath.Base(r.source.Dist)+".list")
	}
	r.tables, err = system.ReadTables(cmp.Or(string(a.File), first), main, main+".d/*.list", main+".d/*.sources")
	return r, err
}

func (a pkgrepoArgs) aptSource(env *Env, ppa *system.PPA, dist string) (s system.AptSource, err error) {
	if ppa != nil {
		if dist == "" {
			dist, err = ubuntuRelease(env)
		}
		return ppa.Source(dist), err
	}
	s, ok := system.ParseAptSource(string(a.Name))
	if !ok {
		return s, errors.New(`the name is not a line such as "deb https://example.org/debian stable main"`)
	}
	s.Dist = cmp.Or(dist, s.Dist)
	return s, nil
}

// dnfTable returns the file that has the repository, or is to have it.
func (a pkgrepoArgs) dnfTable() (*system.Table, error) {
	if a.PPA != "" {
		return nil, errors.New("a PPA is for apt, and this machine has dnf")
	}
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

// wanted returns the source as it is to be and the tables to put it in, after clean_file has emptied its file. borrowed
// says that its signed-by is not the state's choice, but was there already.
func (a pkgrepoManagedArgs) wanted(r aptRepo) (s system.AptSource, tables []*system.Table, borrowed bool, err error) {
	s, tables = r.source, r.tables
	s.Disabled = s.Disabled || a.disabled()
	if len(a.Comps) > 0 {
		s.Comps = system.Strings(a.Comps)
	}
	if a.CleanFile && a.File != "" {
		tables = tables[:1]
		if !s.Alone(tables[0]) {
			tables[0].Lines = nil
		}
	}
	if r.ppa != nil {
		s.Options["signed-by"] = ppaKeyring(r.dir, r.ppa)
		// One that another program has added keeps its address and its key.
		if t, found := r.source.Find(r.tables); t != nil {
			if found.Options["signed-by"] == system.InlineKey && s.StanzaKey(tables) != system.InlineKey {
				return s, nil, false, fmt.Errorf("%s has this PPA with the key itself in Signed-By, and apt refuses a second entry with another: name that file in file, with main among any comps", t.Path)
			}
			borrowed = a.SignedBy == "" && found.Options["signed-by"] != "" && found.Options["signed-by"] != s.Options["signed-by"]
			s.URI, s.Options = found.URI, found.Options
		}
	}
	for name, v := range map[string]string{"arch": system.Join(a.Architectures, ","), "signed-by": string(a.SignedBy)} {
		if strings.ContainsAny(v, "]#") {
			return s, nil, false, fmt.Errorf("%s cannot be %q", name, v)
		} else if v != "" {
			s.Options[name] = v
		}
	}
	if key := s.StanzaKey(tables); key != "" && s.Options["signed-by"] == "" {
		s.Options["signed-by"] = key // without it, any of apt's keys would do
		borrowed = true
	}
	return s, tables, borrowed, nil
}

// keyFile returns the file that the source's key is to be written to, or "". changed says that the source has changed.
func (a pkgrepoManagedArgs) keyFile(r aptRepo, s system.AptSource, changed bool) (string, error) {
	keyring, _, _ := strings.Cut(s.Options["signed-by"], ",")
	missing := filepath.IsAbs(keyring) && !system.Exists(keyring)
	given := a.KeyURL != "" || a.KeyText != "" || len(a.KeyID) > 0
	fromLaunchpad := r.ppa != nil && (keyring == ppaKeyring(r.dir, r.ppa) || a.SignedBy != "" && missing)
	if keyring == system.InlineKey || !given && !fromLaunchpad {
		return "", nil
	}
	if !filepath.IsAbs(keyring) {
		if !a.AptKey {
			return "", errors.New("with aptkey False the line needs signed-by, the file that is to hold the key")
		}
		keyring = trustedKeyring(r.dir, s)
	}
	if !changed && !missing {
		return "", nil
	}
	return keyring, nil
}

func (a pkgrepoManagedArgs) aptSteps(ctx context.Context, env *Env) (systemSteps, error) {
	r, err := a.aptRepo(ctx, env, a.Dist)
	if err != nil {
		return nil, err
	}
	s, tables, borrowed, err := a.wanted(r)
	if err != nil {
		return nil, err
	}
	changed, old := s.Put(tables)
	keyring, err := a.keyFile(r, s, changed != nil)
	if err != nil {
		return nil, err
	}
	var steps systemSteps
	if keyring != "" {
		steps.add(func(ctx context.Context) error { return a.saveKey(ctx, env, r.ppa, keyring, borrowed) }, "repo", env.Chunk.Name())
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

func (a pkgrepoManagedArgs) key(ctx context.Context, env *Env, ppa *system.PPA) ([]byte, error) {
	switch {
	case a.KeyText != "":
		return []byte(a.KeyText), nil
	case a.KeyURL != "":
		fetched, err := modules.FetchPublished(ctx, env.Env, a.KeyURL, a.SourceHash, a.SkipVerify)
		if err != nil {
			return nil, err
		}
		return fetched.Bytes()
	case ppa != nil && (len(a.KeyID) == 0 || a.Keyserver == ""):
		return a.launchpadKey(ctx, env, ppa)
	case a.Keyserver == "":
		return nil, errors.New("keyid needs keyserver")
	}
	return env.Machine().ReceiveKeys(ctx, a.Keyserver, a.KeyID)
}

// saveKey writes the key to a file. One that is borrowed keeps the keys that it has, since other sources may need them.
func (a pkgrepoManagedArgs) saveKey(ctx context.Context, env *Env, ppa *system.PPA, path string, borrowed bool) error {
	key, err := a.key(ctx, env, ppa)
	if err == nil {
		key, err = system.Keyring(path, key)
	}
	if err != nil {
		return err
	}
	if borrowed && system.Exists(path) {
		others, err := os.ReadFile(path)
		if err != nil || bytes.Contains(others, key) {
			return err
		}
		if filepath.Ext(path) == ".asc" && !bytes.HasSuffix(others, []byte("\n")) {
			others = append(others, '\n')
		}
		key = append(others, key...)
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
	KeyID    system.Words `arg:"keyid" doc:"With any id, the key that pkgrepo.managed put in trusted.gpg.d for it goes too (apt)."`
	KeyIDPPA bool         `arg:"keyid_ppa,keyword" doc:"The key that pkgrepo.managed fetched for the PPA goes too."`
	Dist     system.Word  `arg:"dist,keyword" doc:"Suite, in place of the line's or this machine's (apt)."`
}

func pkgrepoAbsent(ctx context.Context, env *Env, p system.Packages, a pkgrepoAbsentArgs) (Plan, error) {
	var changed []*system.Table
	var steps systemSteps
	if p.Apt() {
		r, err := a.aptRepo(ctx, env, a.Dist)
		if err != nil {
			return Plan{}, err
		}
		if keyring := trustedKeyring(r.dir, r.source); len(a.KeyID) > 0 && system.Exists(keyring) {
			steps.add(func(context.Context) error { return os.Remove(keyring) }, "keyid", system.Join(a.KeyID, ","))
		}
		if r.ppa != nil && a.KeyIDPPA && system.Exists(ppaKeyring(r.dir, r.ppa)) {
			steps.add(func(context.Context) error { return os.Remove(ppaKeyring(r.dir, r.ppa)) }, "keyid_ppa", true)
		}
		sources := r.source
		sources.Type = "deb-src" // which add-apt-repository adds to a PPA
		changed = slices.DeleteFunc(r.tables, func(t *system.Table) bool {
			dropped := r.ppa != nil && sources.Drop(t)
			return !r.source.Drop(t) && !dropped
		})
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
