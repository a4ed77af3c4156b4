package states

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/archive"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
)

func archiveStates() []*Func {
	return []*Func{
		New("archive.extracted", "Extract a tar or zip archive, unless what is in it is there.", archiveExtracted, fn.Repeatable),
	}
}

type archiveArgs struct {
	fileNameArg
	fileSourceArgs
	fileOwnerArgs
	HashUpdate  bool               `arg:"source_hash_update" doc:"Extract again when the archive has changed."`
	SkipList    bool               `arg:"skip_files_list_verify" doc:"Go by the archive's hash alone, and not by which files are there."`
	Options     string             `arg:"options" doc:"Of tar's options: --strip-components, --exclude, --no-same-owner, --no-same-permissions."`
	Force       bool               `arg:"force" doc:"Replace what has the wrong type."`
	Overwrite   bool               `arg:"overwrite" doc:"Extract on every run."`
	Clean       bool               `arg:"clean" doc:"Before extracting, remove what is at the archive's top level."`
	CleanParent bool               `arg:"clean_parent" doc:"Before extracting, empty the folder."`
	IfMissing   modules.FilePath   `arg:"if_missing" doc:"Do nothing if this path exists."`
	Trim        modules.TrimOutput `arg:"trim_output" doc:"Report only so many names."`
	Perms       bool               `arg:"extract_perms" default:"True" doc:"Keep the modes in the archive."`
	Toplevel    bool               `arg:"enforce_toplevel" default:"True" doc:"Fail unless the archive has one folder at its top."`
	OwnershipOn modules.AbsPath    `arg:"enforce_ownership_on" doc:"Keep the owner of this path, and not of the archive's top level."`
	Format      string             `arg:"archive_format" doc:"tar or zip. The content decides which."`
	_           fn.Ignores         `arg:"list_options,use_cmd_unzip,keep,makedirs"`
	_           fn.Lacks           `arg:"password"`
}

// extraction is the work of one archive.extracted.
type extraction struct {
	archiveArgs
	options archive.Options
	fetched *modules.Fetched
	// last is what was extracted before, and now what is to be.
	last, now  extractionRecord
	recordPath string
}

// extractionRecord saves later runs the download and the unpacking, and tells them of an extraction that was interrupted.
type extractionRecord struct {
	sum     string
	entries []archive.Entry
}

const unfinishedExtraction = "unfinished"

func readExtractionRecord(path string) extractionRecord {
	data, _ := os.ReadFile(path) // without one, the archive is read
	fields := strings.Split(string(data), "\x00")
	r := extractionRecord{sum: fields[0]}
	for _, field := range fields[1:] {
		if field != "" {
			r.entries = append(r.entries, archive.Entry{Kind: archive.Kind(field[0]), Name: field[1:]})
		}
	}
	return r
}

func (r extractionRecord) write(path string) error {
	data := []byte(r.sum)
	for _, entry := range r.entries {
		data = append(append(data, 0, byte(entry.Kind)), entry.Name...)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return safefile.Write(path, data, safefile.Attrs{})
}

func archiveExtracted(ctx context.Context, env *Env, a archiveArgs) (Plan, error) {
	key := sha256.Sum256([]byte(value.Repr(value.Tuple{a.path(), a.Source, a.Options})))
	x := &extraction{archiveArgs: a, recordPath: modules.FileCache(env.Env, "extracted", fmt.Sprintf("%x", key[:16]))}
	if err := x.configure(env); err != nil {
		return Plan{}, err
	}
	x.last = readExtractionRecord(x.recordPath)
	cutOff := x.last.sum == unfinishedExtraction
	if _, err := os.Stat(string(a.IfMissing)); err == nil && !cutOff {
		return Unchanged(string(a.IfMissing) + " is there."), nil
	}
	if err := x.identify(ctx, env); err != nil {
		return Plan{}, err
	}
	top := archive.TopLevel(x.now.entries)
	if a.Toplevel && (len(top) > 1 || len(top) == 1 && top[0].Kind == archive.File) {
		return Plan{}, errors.New("the archive has more than one folder at its top, or a file; enforce_toplevel: False allows that")
	}
	missing, wrong, err := x.compareEntries()
	if err != nil {
		return Plan{}, err
	}
	if a.SkipList && x.last.sum == x.now.sum {
		missing, wrong = false, nil
	}
	if len(wrong) > 0 && !a.Force && !a.Clean && !a.CleanParent {
		return Plan{}, fmt.Errorf("%s has another type than in the archive; force: True replaces it", filepath.Join(a.path(), wrong[0]))
	}
	if missing || len(wrong) > 0 || cutOff || a.Overwrite || a.HashUpdate && x.last.sum != x.now.sum {
		return x.plan(ctx, env, wrong)
	}
	x.release(x.fetched)
	unowned, err := x.unowned()
	if err != nil || len(unowned) == 0 {
		return Unchanged("What is in the archive is in " + a.path() + "."), err
	}
	return Change("The owner of what is in "+a.path(), "set", value.NewDict("updated ownership", true), x.own), nil
}

func (x *extraction) configure(env *Env) (err error) {
	switch {
	case !value.Truth(x.Source):
		return errors.New(`the argument "source" is missing`)
	case x.Format != "" && !strings.HasPrefix(x.Format, "tar") && x.Format != "zip":
		return fmt.Errorf("Natron lacks the archive_format %q", x.Format)
	case x.OwnershipOn != "" && !safefile.Below(string(x.OwnershipOn), x.path()):
		return fmt.Errorf("enforce_ownership_on is not inside %s", x.path())
	case x.CleanParent:
		if err := safefile.CheckRemovable(canonicalFolder(x.path())); err != nil {
			return err
		}
	}
	if x.options, err = parseTarOptions(x.Options); err != nil {
		return err
	}
	x.options.NoModes = x.options.NoModes || !x.Perms
	x.options.Owner, err = x.attrs(env, safefile.Mode{})
	return err
}

func parseTarOptions(text string) (o archive.Options, err error) {
	words, err := shellquote.Split(text)
	for i := 0; i < len(words) && err == nil; i++ {
		name, argument, joined := strings.Cut(words[i], "=")
		strip := strings.HasPrefix(name, "--strip") && strings.HasPrefix("--strip-components", name)
		if (strip || name == "--exclude") && !joined && i+1 < len(words) {
			i++
			argument = words[i]
		}
		switch {
		case strip:
			if o.Strip, err = strconv.Atoi(argument); err != nil || o.Strip < 0 {
				err = errors.New("options: --strip-components needs a number")
			}
		case name == "--exclude":
			o.Exclude = append(o.Exclude, argument)
		case name == "--no-same-permissions":
			o.NoModes = true
		case name == "--no-same-owner":
			o.NoOwners = true
		case !strings.HasPrefix(name, "--") && strings.Trim(name, "-xzjJavfpoq") == "":
			o.NoOwners = o.NoOwners || strings.Contains(name, "o")
		case !slices.Contains([]string{"--gzip", "--bzip2", "--xz", "--zstd", "--verbose", "--overwrite", "--same-owner", "--preserve-permissions"}, name):
			err = fmt.Errorf("Natron lacks the archive option %q", name)
		}
	}
	return o, err
}

// identify finds the archive's hash and entries, and fetches it only if the record does not have them.
func (x *extraction) identify(ctx context.Context, env *Env) error {
	if modules.IsDownload(x.Source) && x.last.sum != "" && x.last.sum != unfinishedExtraction {
		want, err := modules.SourceDigest(ctx, env.Env, x.request(x.path()))
		if err != nil || want.Sum == x.last.sum || x.SkipVerify && !x.HashUpdate {
			x.now = x.last
			return err
		}
	}
	return x.fetch(ctx, env)
}

func (x *extraction) fetch(ctx context.Context, env *Env) (err error) {
	if x.fetched, err = modules.Fetch(ctx, env.Env, x.request(x.path())); err != nil {
		return err
	}
	digest, err := x.fetched.Identity()
	if err != nil {
		return err
	}
	x.now = x.last
	if digest.Sum != x.last.sum {
		x.now.sum = digest.Sum
		if x.now.entries, err = x.fetched.ListArchive(ctx, x.options.Selection); err != nil {
			return fmt.Errorf("%s: %w", x.fetched.Name, err)
		}
	}
	return nil
}

// compareEntries reports whether any entry is missing, and which have another type.
func (x *extraction) compareEntries() (missing bool, wrong []string, err error) {
	err = safefile.Within(x.path(), func(root *os.Root) error {
		for _, entry := range x.now.entries {
			info, err := inspectPath(root, entry.Name)
			if err != nil {
				return fmt.Errorf("in %s: %w", x.path(), err)
			}
			missing = missing || info == nil
			if info != nil && !entry.Is(info) {
				wrong = append(wrong, entry.Name)
			}
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil, nil
	}
	return missing, wrong, err
}

func (x *extraction) plan(ctx context.Context, env *Env, remove []string) (Plan, error) {
	if x.fetched == nil {
		if err := x.fetch(ctx, env); err != nil {
			return Plan{}, err
		}
	}
	changes := value.NewDict()
	present, err := os.ReadDir(x.path())
	if safefile.Missing(err) {
		changes.Set("directories_created", value.NewList(x.path()+"/"))
	}
	top := archive.TopLevel(x.now.entries)
	for _, entry := range present {
		if x.CleanParent || x.Clean && slices.ContainsFunc(top, func(e archive.Entry) bool { return e.Name == entry.Name() }) {
			remove = append(remove, entry.Name())
		}
	}
	for _, name := range remove {
		if safefile.Below(x.fetched.Path, filepath.Join(x.path(), name)) {
			return Plan{}, fmt.Errorf("cleaning %s would remove the archive itself", x.path())
		}
	}
	if len(remove) > 0 {
		changes.Set("removed", pathsBelow(x.path(), remove))
	}
	if x.options.Owner != (safefile.Attrs{}) {
		changes.Set("updated ownership", true)
	}
	changes.Set("extracted_files", value.Strings(x.Trim.Names(x.now.entries)))
	return Change(x.fetched.Name, "extracted to "+x.path(), changes, func(ctx context.Context) error {
		defer x.release(x.fetched)
		err := extractionRecord{sum: unfinishedExtraction}.write(x.recordPath)
		if err == nil && len(remove) > 0 {
			err = safefile.Within(x.path(), func(root *os.Root) error { return removeBelow(root, remove) })
		}
		if err == nil {
			err = x.fetched.ExtractArchive(ctx, x.path(), x.options)
		}
		if err == nil {
			err = x.own(ctx)
		}
		if err != nil {
			return err
		}
		return x.now.write(x.recordPath)
	}), nil
}

// unowned returns what lacks the owner that is asked for.
func (x *extraction) unowned() (unmet []attrChange, err error) {
	owner := x.options.Owner
	if owner == (safefile.Attrs{}) {
		return nil, nil
	}
	tops := archive.TopLevel(x.now.entries)
	if x.OwnershipOn != "" {
		name, _ := filepath.Rel(x.path(), string(x.OwnershipOn))
		tops = []archive.Entry{{Name: name}}
	}
	err = safefile.Within(x.path(), func(root *os.Root) error {
		check := func(name string, info fs.FileInfo) error {
			if lacks := owner.Unmet(info); lacks != (safefile.Attrs{}) {
				unmet = append(unmet, attrChange{name, owner, lacks})
			}
			return nil
		}
		for _, top := range tops {
			info, err := inspectPath(root, top.Name)
			if info != nil {
				err = check(top.Name, info)
				if info.IsDir() {
					err = cmp.Or(err, safefile.Walk(root, top.Name, check))
				}
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return unmet, err
}

func (x *extraction) own(context.Context) error {
	unmet, err := x.unowned()
	if err != nil || len(unmet) == 0 {
		return err
	}
	return safefile.Within(x.path(), func(root *os.Root) error { return applyAttrChanges(root, unmet) })
}
