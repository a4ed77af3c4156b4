package agentless

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/render"
	"github.com/natronhq/natron/internal/tree/target"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
)

// Host is a machine that a target selects.
type Host struct {
	ID     string
	Target ssh.Target
	// Opts are its options as a minion.
	Opts *value.Dict
	// Err is why it cannot be tried. A bad entry fails its own host, and no other.
	Err error
}

// Entry is what a roster says of a host.
type Entry struct {
	Host           string        `arg:"host" doc:"Name or address. The default is the id."`
	Port           int           `arg:"port" doc:"Port of the SSH server."`
	User           string        `arg:"user" doc:"User to sign in as."`
	Password       string        `arg:"passwd" doc:"Password for signing in and for sudo."`
	Key            string        `arg:"priv" doc:"File of the private key, or agent-forwarding for the SSH agent's keys."`
	Passphrase     string        `arg:"priv_passwd" doc:"Passphrase of that key."`
	IdentitiesOnly *bool         `arg:"identities_only" doc:"Do not ask the SSH agent for keys."`
	Sudo           *bool         `arg:"sudo" doc:"Run functions through sudo."`
	SudoUser       string        `arg:"sudo_user" doc:"User that sudo runs them as, if not root."`
	TTY            bool          `arg:"tty" doc:"Give sudo a terminal."`
	Timeout        time.Duration `arg:"timeout" doc:"Time for connecting and signing in."`
	ThinDir        string        `arg:"thin_dir" doc:"Where to make the folder for the binary. The default is /var/tmp."`
	SSHOptions     []string      `arg:"ssh_options" doc:"Settings of OpenSSH's client, over those of the master."`
	MinionOpts     *value.Dict   `arg:"minion_opts" doc:"Its options as a minion."`
	Grains         *value.Dict   `arg:"grains" doc:"Grains over those of the machine."`
	_              fn.Lacks      `arg:"ssh_pre_flight,ssh_pre_flight_args,set_path,cmd_umask,remote_port_forwards,winrm"`
	_              fn.Ignores    `arg:"keepalive,keepalive_interval,keepalive_count_max,mine_functions"`
}

// Select returns the hosts of the roster that a target names, in the order of their ids. An id of a list that the
// roster lacks comes with an Err.
func (c Caller) Select(ctx context.Context, tgt any, kind string) ([]Host, error) {
	switch kind {
	case "", "glob", "list", "pcre":
	case "nodegroup":
		if err := target.CheckEventText(tgt, kind); err != nil {
			return nil, err
		}
		members, ok := c.Options.Nodegroups.Lookup(value.Str(tgt))
		if !ok {
			return nil, fmt.Errorf("ssh_list_nodegroups has no group %s", value.Show(tgt))
		}
		tgt, kind = members, "list"
	default:
		return nil, fmt.Errorf("the type of target is %q; a roster takes glob, list, pcre or nodegroup", kind)
	}
	if c.Options.Roster != "flat" {
		return c.selectByModule(ctx, tgt, cmp.Or(kind, "glob"))
	}
	parsed, err := target.Parse(tgt, kind, nil)
	if err != nil {
		return nil, err
	}
	roster, err := c.readRoster(ctx)
	if err != nil {
		return nil, err
	}
	var hosts []Host
	for _, e := range roster.Entries() {
		id := value.Str(e.Key)
		matched, err := parsed.Match(target.Minion{ID: id})
		if err != nil {
			return nil, err
		}
		if matched {
			host := c.Describe(id, e.Value)
			if host.Err != nil {
				host.Err = source.Errorf(c.Options.RosterFile, e.Line, "%w", host.Err)
			}
			hosts = append(hosts, host)
		}
	}
	return completed(hosts, parsed.Names, kind), nil
}

// completed sorts the hosts, and adds the ids of a list that are not among them.
func completed(hosts []Host, ids []string, kind string) []Host {
	found := map[string]bool{}
	for _, host := range hosts {
		found[host.ID] = true
	}
	for _, id := range ids {
		if kind == "list" && !found[id] {
			hosts = append(hosts, Host{ID: id, Err: errors.New("the roster has no such host")})
			found[id] = true
		}
	}
	slices.SortFunc(hosts, func(a, b Host) int { return strings.Compare(a.ID, b.ID) })
	return hosts
}

// selectByModule asks a roster of _roster, or one of Salt's, which matches the target by itself.
func (c Caller) selectByModule(ctx context.Context, tgt any, kind string) ([]Host, error) {
	name := c.Options.Roster
	if value.Marks(tgt)&value.Event != 0 { // some take the target for an address, which would be sent the password
		return nil, fmt.Errorf("the target is event text, and the roster %s could take it for any host; add | safe if the sender is trusted", name)
	}
	if !c.Master.Python.Claims("roster", name) && !c.Master.Python.SaltClaims("roster", name) {
		return nil, fmt.Errorf("Natron lacks the roster %q; it has flat, what saltutil.sync_roster brings, and Salt's with salt_modules", name)
	}
	var ids []string
	if kind == "list" {
		parsed, err := target.Parse(tgt, kind, nil)
		if err != nil {
			return nil, err
		}
		ids, tgt = parsed.Names, value.From(parsed.Names)
	}
	args := fn.Args{Positional: []any{tgt, kind}}
	result, err := fn.Tolerate(c.Master.Env("", "").CallOnce(ctx, "roster", name+".targets", args, c.Options.forModules()))
	if err != nil {
		return nil, fmt.Errorf("the roster %s: %w", name, err)
	}
	entries, ok := result.(*value.Dict)
	if !ok && result != nil {
		return nil, fmt.Errorf("the roster %s gave a %s, want a map from each id to its host", name, value.TypeName(result))
	}
	var hosts []Host
	for id, entry := range entries.All() {
		hosts = append(hosts, c.Describe(value.Str(id), entry))
	}
	return completed(hosts, ids, kind), nil
}

func (c Caller) readRoster(ctx context.Context) (*value.Dict, error) {
	file := inHome(c.Options.RosterFile)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the roster: %w", err)
	}
	rendered, err := c.Master.Env("", "").Renderer(ctx).Render(ctx, render.File{Name: file, Env: "base", Text: source.Decode(data)})
	roster, ok := rendered.(*value.Dict)
	if err == nil && !ok && rendered != nil {
		err = source.Errorf(file, 1, "want a map from each id to its host, found a %s", value.TypeName(rendered))
	}
	return roster, err
}

// Describe returns the host of one entry, which is a map or the host's name.
func (c Caller) Describe(id string, written any) Host {
	host := Host{ID: id}
	entry, err := c.readEntry(id, written)
	if err == nil {
		host.Opts = c.minionOpts(id, entry)
		host.Target, err = c.target(id, entry)
	}
	host.Err = cmp.Or(wire.CheckID(id), err)
	return host
}

func (c Caller) readEntry(id string, written any) (Entry, error) {
	settings := c.Options.Defaults.Clone()
	if own, ok := written.(*value.Dict); ok {
		settings.Update(own)
	} else if _, ok := value.String(written); ok {
		settings.Set("host", written)
	} else {
		return Entry{}, fmt.Errorf("the entry is a %s, want a map or a host name", value.TypeName(written))
	}
	entry, err := fn.Bind[Entry](fn.Args{Keywords: settings, Warn: func(message string) {
		c.Master.Log.Warn("the roster has a setting with no effect", "host", id, "cause", message)
	}})
	if bad, ok := errors.AsType[*fn.ArgError](err); ok && strings.HasSuffix(bad.Name, "passwd") {
		err = fmt.Errorf("%s is not text; put it in quotes", bad.Name) // The binder's message would show it.
	}
	return entry, err
}

func (c Caller) target(id string, e Entry) (ssh.Target, error) {
	o := c.Options
	t := ssh.Target{
		Host: strings.Trim(cmp.Or(e.Host, id), "[]"), Port: cmp.Or(e.Port, o.Port), User: cmp.Or(e.User, o.User),
		Password: cmp.Or(e.Password, o.Password), Passphrase: cmp.Or(e.Passphrase, o.Passphrase), Timeout: cmp.Or(e.Timeout, o.Timeout),
		Sudo: *cmp.Or(e.Sudo, &o.Sudo), SudoUser: cmp.Or(e.SudoUser, o.SudoUser), TTY: e.TTY, CacheDir: e.ThinDir,
		KnownHosts: []string{inHome(cmp.Or(o.KnownHosts, "~/.ssh/known_hosts"))},
	}
	if !*cmp.Or(e.IdentitiesOnly, &o.IdentitiesOnly) {
		t.Agent = os.Getenv("SSH_AUTH_SOCK")
	}
	proxy, options := proxyOption(slices.Concat(o.SSHOptions, e.SSHOptions))
	for _, option := range options {
		if err := applySSHOption(&t, option); err != nil {
			return t, err
		}
	}
	switch key := cmp.Or(e.Key, o.Key); {
	case key == "agent-forwarding":
	case key != "":
		t.Keys = slices.Insert(t.Keys, 0, inHome(key))
	case t.Keys == nil:
		t.Keys = c.defaultKeys()
	}
	t.RecordKey = t.RecordKey || o.RecordKeys
	t.KnownHosts = append(t.KnownHosts, "/etc/ssh/ssh_known_hosts")
	via, err := bastionOf(t, proxy)
	t.Via = via
	return t, cmp.Or(err, t.Check())
}

// minionOpts holds nothing of the master's configuration but how its trees are read.
func (c Caller) minionOpts(id string, e Entry) *value.Dict {
	master, opts := c.Master.Config.Files, value.NewDict()
	for _, p := range fn.Params[runtime.PillarOptions]() {
		if set, ok := master.Opts.Entry(p.Name); ok {
			opts.Put(set)
		}
	}
	if set, ok := master.Opts.Entry("master_tops_first"); ok {
		opts.Put(set)
	}
	opts.Update(c.Options.MinionOpts)
	opts.Update(e.MinionOpts)
	opts.Update(runtime.SharedTreeOptions(master))
	grains := opts.Dict("grains").Clone()
	grains.Update(c.Options.Grains)
	grains.Update(e.Grains)
	opts.Update(value.NewDict("id", id, "grains", grains))
	return opts
}
