// Package pillar compiles a minion's pillar from SLS files and external sources.
package pillar

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/vault"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/volatile"
	"github.com/natronhq/natron/internal/tree/fileserver"
	"github.com/natronhq/natron/internal/tree/gitrepo"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/top"
)

// ErrorsKey is where a pillar lists what failed.
const ErrorsKey = "_errors"

// Merging says how one source of pillar is laid over another.
type Merging struct {
	Strategy string `arg:"pillar_source_merging_strategy" default:"smart" doc:"smart, recurse, overwrite or none."`
	Lists    bool   `arg:"pillar_merge_lists" doc:"Join lists, where a later one would replace an earlier one."`
}

// Merge lays src over dst, with which it shares nothing afterwards.
func (m Merging) Merge(dst, src *value.Dict) {
	if m.Strategy == "overwrite" {
		dst.Update(src.DeepCopy())
		return
	}
	value.Merge(dst, src, m.joinsLists())
}

// Overlay returns what Merge would make of base, for a caller that changes none of the three.
func (m Merging) Overlay(base, over *value.Dict) *value.Dict {
	if m.Strategy != "overwrite" {
		return value.Overlay(base, over, m.joinsLists())
	}
	merged := base.Clone()
	merged.Update(over)
	return merged
}

func (m Merging) joinsLists() bool { return m.Lists && m.Strategy != "none" }

func (m Merging) check(option string) error {
	if !slices.Contains([]string{"smart", "recurse", "overwrite", "none"}, m.Strategy) {
		return fmt.Errorf("Natron lacks the %s %q", option, m.Strategy)
	}
	return nil
}

// Options are those of a master, or of a masterless minion.
type Options struct {
	Merging
	Pillarenv        string   `arg:"pillarenv" doc:"The one environment that pillar comes from. By default all are merged."`
	IncludesOverride bool     `arg:"pillar_includes_override_sls" doc:"What an SLS includes wins over the SLS itself."`
	SafeErrors       bool     `arg:"pillar_safe_render_error" default:"True" doc:"Keep the cause of an error from the minion."`
	MasterOpts       bool     `arg:"pillar_opts" doc:"Give every minion the master's configuration, under the key master."`
	Ext              []any    `arg:"ext_pillar" doc:"External sources, in order: file_tree, git, vault and custom ones."`
	ExtFirst         bool     `arg:"ext_pillar_first" doc:"Compile the external sources before the SLS files, which see them."`
	ExcludeExt       []string `arg:"exclude_ext_pillar" doc:"External sources that are passed over."`
	Decrypt          []any    `arg:"decrypt_pillar" doc:"Paths of the values that gpg decrypts once pillar is compiled."`
	DecryptDelimiter string   `arg:"decrypt_pillar_delimiter" default:":" doc:"What separates the steps of those paths."`
	DecryptDefault   string   `arg:"decrypt_pillar_default" default:"gpg" doc:"The renderer for those values; only gpg."`
	DecryptRenderers []string `arg:"decrypt_pillar_renderers" default:"[gpg]" doc:"The renderers that decrypt_pillar may use."`
}

// Merge lays inline pillar over a compiled one, by the configured strategy.
func (c *Compiler) Merge(compiled, inline *value.Dict) { c.options.Merge(compiled, inline) }

// Request says whose pillar is compiled.
type Request struct {
	// ID is the minion's verified id. It takes the place of the grain of that name.
	ID     string
	Grains *value.Dict
	// Pillarenv is empty for the configured one. Saltenv is the state run's, if there is one.
	Pillarenv, Saltenv string
	// KeepShields leaves the marks on grains that could add lines to an SLS, for a reader other than that minion.
	KeepShields bool
}

// Templates returns a renderer whose templates see a minion's grains, a tree of files and the pillar so far.
type Templates func(ctx context.Context, request Request, files fileserver.Source, pillar *value.Dict) *render.Renderer

// Ext is an external source of pillar.
type Ext interface {
	// Pillar returns what is merged over the pillar so far, which it does not change.
	Pillar(ctx context.Context, run *Run, sofar *value.Dict) (*value.Dict, error)
}

// CustomExt returns the site's own source of a name, or nil. It is told whether there is a built-in one.
type CustomExt func(name string, args any, builtin bool) Ext

// Compiler compiles pillar. It is safe for concurrent use.
type Compiler struct {
	Mirrors   *gitrepo.Set
	Vault     *vault.Client
	options   Options
	top       top.Options
	config    *config.Common
	present   *fileserver.RootCheck
	exts      []namedExt
	templates Templates
	gpg       *GPG
	log       *slog.Logger
	// discreet keeps the causes of errors, which may quote a template, in the log.
	discreet bool
}

type namedExt struct {
	Ext
	name string
	// secret marks all that the source gives.
	secret bool
}

// New reads the configuration, and nothing else yet.
func New(cfg *config.Common, templates Templates, custom CustomExt, gpg *GPG, log *slog.Logger) (_ *Compiler, err error) {
	c := &Compiler{config: cfg, templates: templates, gpg: gpg, log: log, present: fileserver.NewRootCheck(cfg.Files, "pillar_roots")}
	c.Mirrors = &gitrepo.Set{Dir: filepath.Join(cfg.DataDir, "git_pillar"), Log: log}
	if c.options, err = config.Section[Options](cfg.Files); err != nil {
		return nil, err
	}
	if c.top, err = config.Section[top.Options](cfg.Files); err != nil {
		return nil, err
	}
	c.discreet = c.options.SafeErrors && cfg.Opts.Str("__role") == "master"
	if err := c.options.check("pillar_source_merging_strategy"); err != nil {
		return nil, cfg.Errorf("pillar_source_merging_strategy", "%w", err)
	}
	for _, item := range c.options.Ext {
		item, secret := cutSecret(item)
		sources, ok := item.(*value.Dict)
		if !ok {
			return nil, cfg.Errorf("ext_pillar", "ext_pillar: want a list of maps, each from a source's name to its options")
		}
		if secret && sources.Len() == 0 {
			return nil, cfg.Errorf("ext_pillar", "ext_pillar: secret: True belongs in the item of its source, with no dash of its own")
		}
		for name, args := range sources.All() {
			if err := c.addExt(value.Str(name), args, secret, custom); err != nil {
				return nil, cfg.Errorf("ext_pillar", "ext_pillar %s: %w", value.Str(name), err)
			}
		}
	}
	return c, nil
}

func (c *Compiler) addExt(name string, args any, secret bool, custom CustomExt) (err error) {
	builtIn := []string{"file_tree", "git", "vault"}
	args, secretInArgs := cutSecret(args)
	var ext Ext
	if custom != nil {
		ext = custom(name, args, slices.Contains(builtIn, name))
	}
	switch {
	case slices.Contains(c.options.ExcludeExt, name):
		return nil
	case ext != nil:
	case name == "file_tree":
		ext, err = newFileTree(args)
	case name == "git":
		ext, err = newGit(args, c.config.Opts, c.Mirrors)
	case name == "vault":
		ext, err = newVault(args, c.config.Opts, c.options.Merging)
	default:
		hint := "; the option salt_modules adds Salt's sources"
		if value.Truth(c.config.Opts.Get("salt_modules")) {
			hint = ", nor has one of Salt's"
		}
		err = fmt.Errorf("Natron lacks this source, and no custom module has its name%s", cmp.Or(source.Suggest(name, builtIn), hint))
	}
	c.exts = append(c.exts, namedExt{ext, name, secret || secretInArgs})
	return err
}

// Run is one compilation.
type Run struct {
	Request
	*Compiler
	errors []string
	// files is the version of pillar_roots that was read.
	files fileserver.Source
}

func (c *Compiler) begin(request Request) *Run {
	request.Pillarenv = cmp.Or(request.Pillarenv, c.options.Pillarenv)
	mark := shield
	if c.Vault != nil && c.config.Opts.Str("__role") == "master" {
		mark = shieldFromVault
	}
	grains, _ := value.MapLeaves(request.Grains, mark).(*value.Dict)
	grains.Set("id", request.ID)
	request.Grains = grains
	return &Run{Request: request, Compiler: c}
}

// Shielded returns a copy of a minion's stored pillar for the master's own templates. Any of its texts may come from a grain.
func Shielded(pillar *value.Dict) *value.Dict {
	return value.MapLeaves(pillar.Clone(), shield).(*value.Dict)
}

// shield marks a grain with which a minion could add lines to an SLS, such as an include, have a text decrypted, or
// have an sdb address looked up.
func shield(grain any) any {
	s, _ := value.String(grain)
	if strings.ContainsAny(s, "\n\r\u0085\u2028\u2029") || strings.Contains(s, "PGP MESSAGE") || strings.Contains(s, "sdb://") {
		return value.MarkAll(grain, value.Event)
	}
	return grain
}

// fail records that something went wrong.
func (r *Run) fail(what string, err error) {
	message := fmt.Sprintf("%s: %v", what, err)
	if r.discreet {
		r.log.Error("pillar does not compile", "minion", r.ID, "cause", message)
		if file, line := source.Place(err); line > 0 {
			what += fmt.Sprintf(" at %s:%d", file, line)
		}
		message = what + "; the master's log has the cause"
	}
	r.errors = append(r.errors, message)
}

// Compile returns a minion's pillar. What fails in its sources is no error, and is listed in it under ErrorsKey.
func (c *Compiler) Compile(ctx context.Context, request Request) (*value.Dict, error) {
	return c.begin(request).compile(ctx)
}

func (r *Run) compile(ctx context.Context) (*value.Dict, error) {
	// The minion chooses these names, and top files print them.
	for _, env := range []string{r.Request.Pillarenv, r.Saltenv} {
		if strings.ContainsFunc(env, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`:,'"{}[]`, r) }) {
			return nil, fmt.Errorf("%.80q is not the name of an environment", env)
		}
	}
	pillar := value.NewDict()
	if r.options.ExtFirst {
		r.external(ctx, pillar)
	}
	files, envs := r.roots()
	r.files = files
	for _, env := range envs {
		if err := r.present.Check(env); err != nil {
			r.fail(fmt.Sprintf("The pillar of the environment %q cannot be read", env), err)
		}
	}
	r.options.Merge(pillar, r.Tree(ctx, files, envs, pillar))
	if !r.options.ExtFirst {
		r.external(ctx, pillar)
	}
	if r.options.MasterOpts {
		pillar.Set("master", withoutLogins(r.config.Opts))
	}
	r.decrypt(ctx, pillar)
	if !r.KeepShields {
		pillar = value.Unmark(pillar, value.Event).(*value.Dict)
	}
	if r.errors != nil {
		pillar.Set(ErrorsKey, value.Strings(r.errors))
	}
	return pillar, context.Cause(ctx)
}

// ForgetMissing accepts the loss of the folders and the git refs that have gone, so that they are no longer errors.
func (c *Compiler) ForgetMissing(ctx context.Context) error {
	c.present.Forget()
	return c.Mirrors.ForgetGone(ctx)
}

// withoutLogins returns a copy of a master's options that lets nobody into its API, its Vault or the servers of its connections.
func withoutLogins(opts *value.Dict) *value.Dict {
	opts = opts.DeepCopy()
	for _, name := range []string{"sharedsecret", "vault", "sources", "sinks"} {
		opts.Delete(name)
	}
	if server := opts.Dict("rest_cherrypy"); server != nil {
		server.Delete("webhook_secret")
	}
	if signOn := opts.Dict("external_auth").Dict("oidc"); signOn != nil {
		signOn.Delete("^client_secret")
	}
	return opts
}

// Top returns what the top files of pillar_roots give a minion.
func (c *Compiler) Top(ctx context.Context, request Request) ([]top.Selection, error) {
	r := c.begin(request)
	files, envs := r.roots()
	return r.choose(ctx, c.templates(ctx, r.Request, files, nil), envs, nil)
}

// roots returns pillar_roots, and the environments whose top files count.
func (r *Run) roots() (fileserver.Source, []string) {
	roots := fileserver.Roots(r.config.PillarRoots)
	envs, _ := roots.Envs(context.Background()) // roots know theirs without asking
	own := cmp.Or(r.Pillarenv, r.Saltenv, "base")
	if r.Pillarenv != "" || r.options.Strategy == "none" {
		envs = []string{own}
	} else if !slices.Contains(envs, own) && roots.Folders(own) != nil {
		envs = append(envs, own)
	}
	return fileserver.Snapshot(roots), envs
}

func (r *Run) external(ctx context.Context, pillar *value.Dict) {
	for _, ext := range r.exts {
		volatile.Note(ctx)
		more, err := ext.Pillar(ctx, r, pillar)
		if err != nil {
			r.fail("The ext_pillar "+ext.name+" failed", err)
		}
		if ext.secret {
			more = value.MarkValues(more.Clone()).(*value.Dict)
		}
		r.options.Merge(pillar, more)
	}
}

// decrypt applies decrypt_pillar, whose items are paths, or maps from a path to its renderer.
func (r *Run) decrypt(ctx context.Context, pillar *value.Dict) {
	for _, item := range r.options.Decrypt {
		paths, ok := item.(*value.Dict)
		if !ok {
			paths = value.NewDict(item, nil)
		}
		for path := range paths.All() {
			if err := r.decryptAt(ctx, pillar, value.Str(path), cmp.Or(paths.Str(path), r.options.DecryptDefault)); err != nil {
				r.fail("The pillar key "+value.Show(path)+" cannot be decrypted", err)
			}
		}
	}
}

func (r *Run) decryptAt(ctx context.Context, parent *value.Dict, path, renderer string) error {
	if !slices.Contains(r.options.DecryptRenderers, renderer) {
		return fmt.Errorf("decrypt_pillar_renderers does not list the renderer %q", renderer)
	}
	if renderer != "gpg" {
		return fmt.Errorf("Natron lacks the renderer %q", renderer)
	}
	steps := strings.Split(path, r.options.DecryptDelimiter)
	for _, step := range steps[:len(steps)-1] {
		parent = parent.Dict(step)
	}
	e, ok := parent.Entry(steps[len(steps)-1])
	if !ok {
		return nil
	}
	volatile.Note(ctx)
	plain, err := r.gpg.Decrypt(ctx, e.Value)
	e.Value = plain
	if err == nil {
		parent.Put(e)
	}
	return err
}
