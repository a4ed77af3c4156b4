package agentless

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/lang/value"
)

// Options are the master's options for salt-ssh. What a roster says of a host comes before them.
type Options struct {
	ssh.Options
	Roster         string        `arg:"roster" default:"flat" doc:"Kind of roster: flat, or the name of a roster module."`
	RosterFile     string        `arg:"roster_file" doc:"The roster. The default is the file roster in the configuration folder."`
	Defaults       *value.Dict   `arg:"roster_defaults" doc:"Settings for each host of the roster that lacks them."`
	Nodegroups     *value.Dict   `arg:"ssh_list_nodegroups" doc:"Lists of roster ids, by name."`
	User           string        `arg:"ssh_user" default:"root" doc:"User to sign in as."`
	Port           int           `arg:"ssh_port" default:"22" doc:"Port of the SSH server."`
	Password       string        `arg:"ssh_passwd" doc:"Password for signing in and for sudo."`
	Key            string        `arg:"ssh_priv" doc:"File of the private key."`
	Passphrase     string        `arg:"ssh_priv_passwd" doc:"Passphrase of that key."`
	HomeKey        bool          `arg:"ssh_use_home_key" doc:"Use the keys in ~/.ssh even if pki_dir has ssh/salt-ssh.rsa."`
	IdentitiesOnly bool          `arg:"ssh_identities_only" doc:"Do not ask the SSH agent for keys."`
	Sudo           bool          `arg:"ssh_sudo" doc:"Run functions through sudo."`
	SudoUser       string        `arg:"ssh_sudo_user" doc:"User that sudo runs them as, if not root."`
	Timeout        time.Duration `arg:"ssh_timeout" default:"60" doc:"Time for connecting and signing in."`
	SSHOptions     []string      `arg:"ssh_options" doc:"Settings of OpenSSH's client, each as Name=value."`
	KnownHosts     string        `arg:"known_hosts_file" doc:"File of host keys. The default is ~/.ssh/known_hosts."`
	RecordKeys     bool          `arg:"ignore_host_keys" doc:"Record the key of a host that is not known. A changed key is still refused."`
	MaxProcs       int           `arg:"ssh_max_procs" default:"25" doc:"How many hosts are worked on at once."`
	MinionOpts     *value.Dict   `arg:"ssh_minion_opts" doc:"Minion options for every host, below its minion_opts."`
	Grains         *value.Dict   `arg:"ssh_grains" doc:"Grains for every host."`
}

// LoadOptions reads them from a master's configuration.
func LoadOptions(cfg *config.Files) (Options, error) {
	for _, name := range []string{"ssh_wipe", "rand_thin_dir", "ssh_remote_port_forwards", "ssh_run_pre_flight", "ssh_key_deploy", "no_host_keys"} {
		if value.Truth(cfg.Opts.Get(name)) {
			return Options{}, cfg.Errorf(name, "Natron lacks the option %q", name)
		}
	}
	options, err := config.Section[Options](cfg)
	options.RosterFile = cmp.Or(options.RosterFile, filepath.Join(cfg.Dir, "roster"))
	return options, err
}

// forModules returns what a roster module reads from __opts__, and a flag may have set.
func (o Options) forModules() *value.Dict {
	return value.NewDict("roster", o.Roster, "roster_file", inHome(o.RosterFile))
}

// inHome expands a leading "~/". A master that systemd starts has no HOME.
func inHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		} else if account, err := user.Current(); err == nil {
			return filepath.Join(account.HomeDir, rest)
		}
	}
	return path
}

func existing(paths ...string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

// homeKeys returns the user's own keys.
func homeKeys() []string {
	return existing(inHome("~/.ssh/id_ed25519"), inHome("~/.ssh/id_ecdsa"), inHome("~/.ssh/id_rsa"))
}

// defaultKeys returns the key that Salt made for salt-ssh, or else the user's own.
func (c Caller) defaultKeys() []string {
	cfg := c.Master.Config
	pki := cmp.Or(cfg.Opts.Str("pki_dir"), "/etc/salt/pki/master")
	salts := existing(filepath.Join(cfg.RootDir, pki, "ssh/salt-ssh.rsa"), filepath.Join(pki, "ssh/salt-ssh.rsa"))
	if len(salts) > 0 && !c.Options.HomeKey {
		return salts[:1]
	}
	return homeKeys()
}

// cutSSHOption splits a setting of OpenSSH's client, which is Name=value or Name value.
func cutSSHOption(option string) (name, text string) {
	option = strings.TrimSpace(option)
	if at := strings.IndexAny(option, "= \t"); at >= 0 {
		return option[:at], strings.TrimLeft(option[at:], "= \t")
	}
	return option, ""
}

// applySSHOption honours one setting of OpenSSH's client.
func applySSHOption(t *ssh.Target, option string) (err error) {
	name, text := cutSSHOption(option)
	words, err := shellquote.Split(text)
	if err != nil || len(words) == 0 {
		return fmt.Errorf("ssh_options has %q, want Name=value", option)
	}
	switch first := strings.ToLower(words[0]); strings.ToLower(name) {
	case "userknownhostsfile":
		t.KnownHosts = nil
		for _, file := range words {
			t.KnownHosts = append(t.KnownHosts, inHome(file))
		}
	case "stricthostkeychecking":
		t.RecordKey = first == "no" || first == "off" || first == "accept-new"
	case "identityfile":
		t.Keys = append(t.Keys, inHome(words[0]))
	case "identitiesonly":
		if first == "yes" {
			t.Agent = ""
		}
	case "connecttimeout":
		if t.Timeout, err = fn.Convert[time.Duration](first); err != nil {
			return fmt.Errorf("ssh_options has %q, %w", option, err)
		}
	case "batchmode", "compression", "controlmaster", "controlpath", "controlpersist", "gssapiauthentication", "loglevel",
		"serveralivecountmax", "serveraliveinterval", "tcpkeepalive":
		// These tune OpenSSH's own workings.
	default:
		return fmt.Errorf("Natron lacks %q in ssh_options", name)
	}
	return nil
}
