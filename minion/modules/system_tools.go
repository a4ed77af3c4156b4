package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func toolFunctions() []*runtime.Func {
	return []*runtime.Func{
		machineFunction("git.current_branch", "Return the branch that is checked out, or HEAD.", func(m system.Machine, ctx context.Context, a gitFolder) (string, error) {
			branch, err := a.git(m).Branch(ctx)
			return cmp.Or(branch, "HEAD"), err
		}, fn.ReadOnly),
		machineFunction("git.revision", "Return the commit that a revision names.", gitRevision, fn.ReadOnly),
		machineFunction("git.config_get", "Return a key of git's configuration, or None.", gitConfigGet, fn.ReadOnly),
		fn.New("git.fetch", "Fetch from a remote repository.", gitTransfer("fetch"), fn.Repeatable),
		fn.New("git.pull", "Fetch from a remote repository, and merge.", gitTransfer("pull")),
		machineFunction("pip.list", "Return the versions of Python packages.", pipList, fn.ReadOnly),
		machineFunction("pip.freeze", "List Python packages as name==version.", func(m system.Machine, ctx context.Context, a system.Pip) ([]string, error) {
			return PipFreeze(ctx, m, a)
		}, fn.ReadOnly),
		fn.New("pip.install", "Install Python packages.", func(ctx context.Context, env *runtime.Env, a PipInstallArgs) (any, error) {
			return pipResult(a.Install(ctx, env))
		}, fn.Repeatable),
		machineFunction("pip.uninstall", "Remove Python packages.", func(m system.Machine, ctx context.Context, a pipUninstallArgs) (any, error) {
			return pipResult(m.PipUninstall(ctx, a.Pip, system.Strings(a.Pkgs)))
		}, fn.Repeatable),
		machineFunction("ssh.auth_keys", "Return the keys that may log in as a user.", sshAuthKeys, fn.ReadOnly),
	}
}

// GitAccess says as whom git runs, and how it signs in.
type GitAccess struct {
	User      system.Account `arg:"user,keyword" doc:"User to run git as."`
	Identity  []string       `arg:"identity,keyword" doc:"Private keys for ssh, each a path or a salt:// URL."`
	HTTPSUser system.Line    `arg:"https_user,keyword" doc:"Name to sign in with over https."`
	HTTPSPass fn.Text        `arg:"https_pass,keyword" doc:"Its password."`
	_         fn.Ignores     `arg:"password,output_encoding"`
}

// Git returns git in a folder.
func (a GitAccess) Git(ctx context.Context, env *runtime.Env, dir system.Path) (system.Git, error) {
	g := system.Git{Machine: env.Machine(), Dir: string(dir), User: a.User, Login: string(a.HTTPSUser), Password: a.HTTPSPass.String()}
	if strings.ContainsAny(g.Password, "\r\n") {
		return g, errors.New("https_pass has a line break in it")
	}
	for _, source := range a.Identity {
		key, err := FetchText(ctx, env, FetchRequest{Source: source}, runtime.Templating{})
		if err != nil {
			return g, err
		}
		g.Identities = append(g.Identities, []byte(system.CleanText([]byte(value.Str(key)))))
	}
	return g, nil
}

type gitFolder struct {
	Cwd  system.Path    `arg:"cwd,required" doc:"The repository's folder."`
	User system.Account `arg:"user,keyword" doc:"User to run git as."`
	_    fn.Ignores     `arg:"password,output_encoding,ignore_retcode"`
}

func (a gitFolder) git(m system.Machine) system.Git {
	return system.Git{Machine: m, Dir: string(a.Cwd), User: a.User}
}

type gitRevisionArgs struct {
	gitFolder
	Rev   system.Word `arg:"rev" default:"HEAD" doc:"The revision."`
	Short bool        `arg:"short" doc:"Abbreviate the commit."`
}

func gitRevision(m system.Machine, ctx context.Context, a gitRevisionArgs) (string, error) {
	return a.git(m).Run(ctx, "rev-parse", map[bool]string{true: "--short", false: "--verify"}[a.Short], a.Rev)
}

type gitConfigArgs struct {
	Key    system.Operand `arg:"key,required" doc:"A key such as user.name."`
	Cwd    system.Path    `arg:"cwd" doc:"The repository's folder."`
	User   system.Account `arg:"user" doc:"User to run git as."`
	Global bool           `arg:"global,keyword" doc:"Read the user's own configuration."`
	All    bool           `arg:"all,keyword" doc:"Return every value, as a list."`
	_      fn.Ignores     `arg:"password,output_encoding,ignore_retcode"`
}

func gitConfigGet(m system.Machine, ctx context.Context, a gitConfigArgs) (any, error) {
	values, err := system.Git{Machine: m, Dir: string(a.Cwd), User: a.User}.Config(ctx, a.Key, a.Global)
	if values == nil {
		return nil, err
	} else if a.All {
		return values, nil
	}
	return values[len(values)-1], nil
}

type gitTransferArgs struct {
	Cwd    system.Path  `arg:"cwd,required" doc:"The repository's folder."`
	Remote system.Words `arg:"remote" doc:"The remote, if not the branch's own."`
	GitAccess
	_ fn.Lacks `arg:"opts,git_opts,refspecs,force"`
}

func gitTransfer(verb string) func(context.Context, *runtime.Env, gitTransferArgs) (string, error) {
	return func(ctx context.Context, env *runtime.Env, a gitTransferArgs) (string, error) {
		g, err := a.Git(ctx, env, a.Cwd)
		if err != nil {
			return "", err
		}
		return g.Run(ctx, verb, []system.Word(a.Remote))
	}
}

type pipListArgs struct {
	Prefix string `arg:"prefix" doc:"How the names begin."`
	system.Pip
}

func pipList(m system.Machine, ctx context.Context, a pipListArgs) (any, error) {
	packages, err := m.PipList(ctx, a.Pip, "")
	versions := map[string]any{}
	for name, p := range packages {
		if strings.HasPrefix(name, system.PythonName(a.Prefix)) {
			versions[p.Name] = p.Version
		}
	}
	return versions, err
}

// PipFreeze lists the installed Python packages as name==version.
func PipFreeze(ctx context.Context, m system.Machine, pip system.Pip) ([]string, error) {
	packages, err := m.PipList(ctx, pip, "")
	var lines []string
	for _, p := range packages {
		lines = append(lines, p.Name+"=="+p.Version)
	}
	return system.Set(lines), err
}

func pipResult(out string, err error) (any, error) {
	return value.NewDict("retcode", 0, "stdout", strings.TrimSpace(out), "stderr", ""), err
}

// PipInstallArgs say what pip is to install.
type PipInstallArgs struct {
	Pkgs         []system.Operand `arg:"pkgs" doc:"Requirements, such as django>=4,<5."`
	Requirements fn.Names         `arg:"requirements" doc:"Files of requirements: paths or salt:// URLs."`
	system.Pip
	system.PipIndex
	system.PipOptions
	_ fn.Lacks   `arg:"install_options,global_options,download,build,source,mirrors,no_install,no_download,no_use_wheel,process_dependency_links,repo"`
	_ fn.Ignores `arg:"use_wheel,use_vt,download_cache"`
}

// Specifiers returns the requirements. Commas separate them, but for those between conditions or extras.
func (a PipInstallArgs) Specifiers() (specifiers []string, err error) {
	for _, item := range a.Pkgs {
		for i, part := range strings.Split(string(item), ",") {
			part = strings.TrimSpace(part)
			if last := len(specifiers) - 1; i > 0 && (strings.IndexAny(part, "<>=!~") == 0 || strings.Count(specifiers[last], "[") > strings.Count(specifiers[last], "]")) {
				specifiers[last] += "," + part
			} else if part == "" || part[0] == '-' {
				return nil, fmt.Errorf("%q is not a requirement", part)
			} else {
				specifiers = append(specifiers, part)
			}
		}
	}
	return specifiers, nil
}

// Install runs pip install.
func (a PipInstallArgs) Install(ctx context.Context, env *runtime.Env) (string, error) {
	specifiers, err := a.Specifiers()
	if err != nil {
		return "", err
	}
	files := slices.Clone(a.Requirements)
	for i, file := range files {
		if !strings.Contains(file, "://") {
			continue
		}
		text, err := FetchText(ctx, env, FetchRequest{Source: file}, runtime.Templating{})
		if err == nil {
			files[i], err = system.TempFileFor([]byte(value.Str(text)), a.User)
		}
		if err != nil {
			return "", err
		}
		defer os.Remove(files[i])
	}
	return env.Machine().PipInstall(ctx, a.Pip, a.PipIndex, a.PipOptions, specifiers, files)
}

type pipUninstallArgs struct {
	Pkgs system.Words `arg:"pkgs,required" doc:"Packages."`
	system.Pip
	_ fn.Lacks `arg:"requirements"`
}

// AuthorizedKeys names a user's file of keys.
type AuthorizedKeys struct {
	User   system.Account `arg:"user,required" doc:"User that the keys log in as."`
	Config system.Line    `arg:"config" default:".ssh/authorized_keys" doc:"The file, in the user's home or absolute. %u is the user and %h the home."`
	_      fn.Ignores     `arg:"fingerprint_hash_type"`
}

// File returns the file.
func (a AuthorizedKeys) File(ctx context.Context, m system.Machine) (system.UserFile, error) {
	u, err := m.KnownUser(ctx, a.User)
	if err != nil {
		return system.UserFile{}, err
	}
	path := strings.NewReplacer("%u", u.Name, "%h", u.Home, "%%", "%").Replace(string(a.Config))
	if !filepath.IsAbs(path) {
		path = u.Home + "/" + path
	}
	return system.UserFile{Path: filepath.Clean(path), Owner: u}, nil
}

func sshAuthKeys(m system.Machine, ctx context.Context, a AuthorizedKeys) (any, error) {
	file, err := a.File(ctx, m)
	if err != nil {
		return nil, err
	}
	t, err := file.Read()
	keys := value.NewDict()
	for _, k := range t.Keys() {
		options := slices.DeleteFunc(strings.Split(k.Prefix, ","), func(s string) bool { return s == "" })
		keys.Set(k.Key, value.NewDict("enc", k.Type, "comment", k.Comment, "options", options, "fingerprint", k.Fingerprint()))
	}
	return keys, err
}
