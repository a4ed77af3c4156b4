package states

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system"
)

func sshKeyStates() []*Func {
	return []*Func{
		systemState("ssh_auth.present", "Let a key log in as a user.", sshAuthPresent),
		systemState("ssh_auth.absent", "Take a key out of a user's authorized_keys.", sshAuthAbsent),
		systemState("ssh_auth.manage", "Let some keys, and no others, log in as a user.", sshAuthManage),
		systemState("ssh_known_hosts.present", "Record a host's key.", knownHostPresent),
		systemState("ssh_known_hosts.absent", "Forget a host's keys.", knownHostAbsent),
	}
}

// sshEdit edits a file of keys, and returns the changes, which are empty if there are none.
type sshEdit func(*system.Table) *value.Dict

func (edit sshEdit) apply(file system.UserFile) (*value.Dict, error) {
	system.Edits.Lock()
	defer system.Edits.Unlock()
	t, err := file.Read()
	if err != nil {
		return nil, err
	}
	changes := edit(t)
	if changes.Len() > 0 {
		if err := file.Write(t); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (edit sshEdit) plan(file system.UserFile) (Plan, error) {
	t, err := file.Read()
	if changes := edit(t); err == nil && changes.Len() > 0 {
		return systemChange("The file "+file.Path, "changed", changes, func(context.Context) (*value.Dict, error) { return edit.apply(file) }), nil
	}
	return systemUnchanged("The file "+file.Path, "as it should be"), err
}

type sshAuthArgs struct {
	Name string `arg:"name,required" doc:"The key, alone or as a whole line of authorized_keys. With source, only a label."`
	modules.AuthorizedKeys
	Enc     system.Word   `arg:"enc" default:"ssh-rsa" doc:"Type of a key that does not name its own."`
	Comment system.Line   `arg:"comment" doc:"Comment after the key."`
	Source  string        `arg:"source" doc:"A file of keys."`
	Options []system.Line `arg:"options" doc:"Restrictions, such as no-pty."`
}

// keys reads keys, and those of the source in their place if there is one.
func (a sshAuthArgs) keys(ctx context.Context, env *Env, lines ...string) ([]system.SSHKey, error) {
	options := system.Join(a.Options, ",")
	if _, rest, ok := system.CutSSHWord(options); !ok || rest != "" || strings.HasPrefix(options, "#") {
		return nil, errors.New("the options have a space outside quotes, or an open quote")
	}
	if a.Source != "" {
		text, err := modules.FetchText(ctx, env.Env, modules.FetchRequest{Source: a.Source}, runtime.Templating{})
		if err != nil {
			return nil, err
		}
		lines = slices.DeleteFunc(strings.Split(system.CleanText([]byte(value.Str(text))), "\n"), func(line string) bool {
			return strings.TrimSpace(line) == "" || strings.TrimSpace(line)[0] == '#'
		})
		if len(lines) == 0 {
			return nil, fmt.Errorf("%s has no key in it", modules.ShowURL(a.Source))
		}
	}
	keys := make([]system.SSHKey, len(lines))
	for i, line := range lines {
		line = strings.TrimSpace(line)
		k, ok := system.ParseSSHKey(line)
		if !ok {
			blob, _, _ := strings.Cut(line, " ")
			k, ok = system.ParseSSHKey(system.SSHKeyType(blob, string(a.Enc)) + " " + line)
		}
		if _, err := fn.Convert[system.Operand](line); err != nil || !ok || !system.IsBase64(k.Key) {
			return nil, fmt.Errorf("key %d is not one line with a public key in it", i+1)
		}
		k.Comment = cmp.Or(k.Comment, strings.TrimSpace(string(a.Comment)))
		if k.Prefix != options {
			k.Prefix = strings.Trim(k.Prefix+","+options, ",")
		}
		keys[i] = k
	}
	return keys, nil
}

// plan returns the plan of an edit that is given the keys.
func (a sshAuthArgs) plan(ctx context.Context, env *Env, lines []string, edit func(*system.Table, []system.SSHKey) *value.Dict) (Plan, error) {
	keys, err := a.keys(ctx, env, lines...)
	if err != nil {
		return Plan{}, err
	}
	file, err := a.File(ctx, env.Machine())
	if err != nil {
		return Plan{}, err
	}
	return sshEdit(func(t *system.Table) *value.Dict { return edit(t, keys) }).plan(file)
}

// label returns the key under which a key's change is reported.
func (a sshAuthArgs) label(k system.SSHKey) string {
	if a.Source != "" {
		return a.Name
	}
	return k.Key
}

func (a sshAuthArgs) put(t *system.Table, keys []system.SSHKey) *value.Dict {
	changes := value.NewDict()
	for _, k := range keys {
		if did := t.PutKey(k); did != "" {
			changes.Set(a.label(k), map[string]string{"new": "New", "update": "Updated"}[did])
		}
	}
	return changes
}

func sshAuthPresent(ctx context.Context, env *Env, a sshAuthArgs) (Plan, error) {
	return a.plan(ctx, env, []string{a.Name}, a.put)
}

func sshAuthAbsent(ctx context.Context, env *Env, a sshAuthArgs) (Plan, error) {
	plan, err := a.plan(ctx, env, []string{a.Name}, func(t *system.Table, keys []system.SSHKey) *value.Dict {
		changes := value.NewDict()
		for _, k := range keys {
			if t.DropKeys(func(o system.SSHKey) bool { return o.Key == k.Key }) {
				changes.Set(a.label(k), "Removed")
			}
		}
		return changes
	})
	if errors.Is(err, system.ErrNoUser) {
		return systemUnchanged("The key", "absent, as its user is"), nil
	}
	return plan, err
}

type sshManageArgs struct {
	sshAuthArgs
	Keys []string `arg:"ssh_keys,required" doc:"The keys, each alone or as a whole line."`
}

func sshAuthManage(ctx context.Context, env *Env, a sshManageArgs) (Plan, error) {
	return a.plan(ctx, env, a.Keys, func(t *system.Table, keys []system.SSHKey) *value.Dict {
		changes := a.put(t, keys)
		t.DropKeys(func(o system.SSHKey) bool {
			unwanted := !slices.ContainsFunc(keys, func(k system.SSHKey) bool { return k.Key == o.Key })
			if unwanted {
				changes.Set(o.Key, "Removed")
			}
			return unwanted
		})
		return changes
	})
}

type knownHostArgs struct {
	Name   system.Word    `arg:"name,required" doc:"The host."`
	User   system.Account `arg:"user" doc:"Whose file it is. With none, it is the machine's."`
	Config system.Line    `arg:"config" doc:"The file. By default .ssh/known_hosts, or with no user /etc/ssh/ssh_known_hosts."`
	Port   int            `arg:"port" default:"22" doc:"The host's port."`
}

// host returns the host as known_hosts names it.
func (a knownHostArgs) host() string {
	if a.Port != 22 {
		return fmt.Sprintf("[%s]:%d", strings.ToLower(string(a.Name)), a.Port)
	}
	return strings.ToLower(string(a.Name))
}

func (a knownHostArgs) file(ctx context.Context, env *Env) (system.UserFile, error) {
	if a.Name == "" || strings.ContainsAny(string(a.Name), `,*?#@!|"/`) {
		return system.UserFile{}, fmt.Errorf("%q is not the name of one host", a.Name)
	}
	if a.User != "" {
		return modules.AuthorizedKeys{User: a.User, Config: cmp.Or(a.Config, ".ssh/known_hosts")}.File(ctx, env.Machine())
	}
	path, err := fn.Convert[system.Path](cmp.Or(string(a.Config), "/etc/ssh/ssh_known_hosts"))
	if err != nil {
		err = fmt.Errorf("config with no user: %w", err)
	}
	return system.UserFile{Path: string(path)}, err
}

// replace returns the edit that puts keys in the place of the host's of their types, or for none removes all.
func (a knownHostArgs) replace(keys []system.SSHKey) sshEdit {
	describe := func(keys []system.SSHKey) any {
		if keys == nil {
			return nil
		}
		var list []any
		for _, k := range keys {
			list = append(list, value.NewDict("hostname", k.Prefix, "enc", k.Type, "key", k.Key, "fingerprint", k.Fingerprint()))
		}
		return list
	}
	return func(t *system.Table) *value.Dict {
		var old []system.SSHKey
		t.DropKeys(func(o system.SSHKey) bool {
			replaced := o.IsFor(a.host()) && (keys == nil || slices.ContainsFunc(keys, func(k system.SSHKey) bool { return k.Type == o.Type }))
			if replaced {
				old = append(old, o)
			}
			return replaced
		})
		for _, k := range keys {
			t.Lines = append(t.Lines, k.String())
		}
		if old == nil && keys == nil {
			return nil
		}
		return systemOldNew(describe(old), describe(keys))
	}
}

type knownHostPresentArgs struct {
	knownHostArgs
	Fingerprint system.Word `arg:"fingerprint" doc:"Fingerprint of the key to accept from the host."`
	Key         string      `arg:"key" doc:"The key itself, so that the host is not asked."`
	Enc         system.Word `arg:"enc" doc:"Type of the key."`
	Hash        bool        `arg:"hash_known_hosts" default:"true" doc:"Hide the host's name in the file."`
	Timeout     int         `arg:"timeout" default:"5" doc:"Seconds to wait for the host."`
	_           fn.Ignores  `arg:"fingerprint_hash_type"`
}

func (a knownHostPresentArgs) accepts(k system.SSHKey) bool {
	return (a.Key == "" || k.Key == a.Key) && (a.Fingerprint == "" || k.HasFingerprint(string(a.Fingerprint))) &&
		(a.Enc == "" || a.Key != "" || k.Type == system.SSHKeyType("", string(a.Enc)) || a.Enc == "ecdsa" && strings.HasPrefix(k.Type, "ecdsa"))
}

func knownHostPresent(ctx context.Context, env *Env, a knownHostPresentArgs) (Plan, error) {
	file, err := a.file(ctx, env)
	if err != nil {
		return Plan{}, err
	}
	a.Key = strings.TrimSpace(a.Key)
	given := system.SSHKey{Type: system.SSHKeyType(a.Key, string(a.Enc)), Key: a.Key}
	if a.Key != "" && (!system.IsBase64(a.Key) || given.Type == "") {
		return Plan{}, errors.New("the key is not a public key in base64")
	}
	subject := systemSubject(env, "key of")
	t, err := file.Read()
	if err != nil || slices.ContainsFunc(t.Keys(), func(k system.SSHKey) bool { return k.IsFor(a.host()) && a.accepts(k) }) {
		return systemUnchanged(subject, "known"), err
	}
	return systemChange(subject, "recorded in "+file.Path, nil, func(ctx context.Context) (*value.Dict, error) {
		keys := []system.SSHKey{given}
		if a.Key == "" {
			if keys, err = env.Machine().ScanHost(ctx, a.Name, a.Enc, a.Port, a.Timeout); err != nil {
				return nil, err
			}
		}
		keys = slices.DeleteFunc(keys, func(k system.SSHKey) bool { return !a.accepts(k) })
		if len(keys) == 0 {
			return nil, fmt.Errorf("no key of %s has the fingerprint %s", a.Name, a.Fingerprint)
		}
		for i := range keys {
			keys[i].Prefix = a.host()
			if a.Hash {
				keys[i].Prefix = system.HashHost(a.host())
			}
		}
		return a.replace(keys).apply(file)
	}), nil
}

func knownHostAbsent(ctx context.Context, env *Env, a knownHostArgs) (Plan, error) {
	file, err := a.file(ctx, env)
	if err != nil {
		return Plan{}, err
	}
	return a.replace(nil).plan(file)
}
