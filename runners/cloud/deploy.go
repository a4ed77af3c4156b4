package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/host/ssh"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/ledger/record"
	"github.com/natronhq/natron/internal/ledger/store"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/runners/cloud/install"
	"github.com/natronhq/natron/runners/cloud/saltify"
)

// maxDialPause is the longest pause between two tries to reach a machine.
const maxDialPause = 3 * time.Second

// Login holds the options by which a machine is reached.
type Login struct {
	Host         string        `arg:"ssh_host" doc:"The address to use, in place of the provider's."`
	Interface    string        `arg:"ssh_interface" default:"public" doc:"Which of the provider's addresses to use: public or private."`
	Port         int           `arg:"ssh_port" default:"22" doc:"The SSH port."`
	Users        []string      `arg:"ssh_username" doc:"The user to sign in as, or several to try in turn. The default is root, and on EC2 the usual users of its images."`
	KeyFilename  string        `arg:"key_filename" doc:"A private key on the master."`
	KeyFile      string        `arg:"ssh_key_file" doc:"The same."`
	Keyfile      string        `arg:"ssh_keyfile" doc:"The same."`
	Agent        bool          `arg:"ssh_agent" doc:"Use the keys of the master's SSH agent."`
	Password     fn.Text       `arg:"password" doc:"The user's password."`
	Sudo         *bool         `arg:"sudo" doc:"Install through sudo, which is the default for any user but root."`
	SudoPassword fn.Text       `arg:"sudo_password" doc:"The password for sudo, if it is another."`
	TTY          bool          `arg:"tty" default:"True" doc:"Give sudo a terminal."`
	KnownHosts   string        `arg:"known_hosts_file" doc:"Where the host's key is checked and recorded."`
	TempDir      string        `arg:"tmp_dir" doc:"Folder on the machine for the upload. The default is /var/tmp."`
	DialTimeout  time.Duration `arg:"ssh_connect_timeout" default:"900" doc:"How long to wait for SSH."`
	TryTimeout   time.Duration `arg:"ssh_timeout" default:"60" doc:"How long one try, or the start of one command, may take."`
	MaxDenials   int           `arg:"wait_for_passwd_maxtries" default:"15" doc:"How often a new machine may refuse the login while it boots."`
	Gateway
	ssh.Options
}

// onMaster returns where a configured file is.
func onMaster(configDir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, the file is reported as missing
		return filepath.Join(home, rest)
	} else if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(configDir, path)
}

func (l Login) target(configDir, address string) ssh.Target {
	user := cmp.Or(cmp.Or(l.Users...), "root")
	t := ssh.Target{
		Host: address, Port: l.Port, User: user, Password: l.Password.String(), Timeout: l.TryTimeout, RecordKey: true,
		Sudo: user != "root", SudoPassword: l.SudoPassword.String(), TTY: l.TTY, CacheDir: l.TempDir,
	}
	if l.Sudo != nil {
		t.Sudo = *l.Sudo
	}
	if key := cmp.Or(l.KeyFilename, l.KeyFile, l.Keyfile); key != "" {
		t.Keys = []string{onMaster(configDir, key)}
	}
	if l.Agent {
		t.Agent = os.Getenv("SSH_AUTH_SOCK")
	}
	return t
}

func (l Login) check(configDir string) error {
	t := l.target(configDir, cmp.Or(l.Host, "unknown"))
	switch kind := strings.TrimSuffix(l.Interface, "_ips"); {
	case kind != "public" && kind != "private":
		return fmt.Errorf("ssh_interface is %q, want public or private", l.Interface)
	case t.Keys == nil && t.Password == "" && t.Agent == "":
		return errors.New("there is no way to sign in; set key_filename, password or ssh_agent")
	case t.Keys != nil:
		if _, err := os.Stat(t.Keys[0]); err != nil {
			return fmt.Errorf("the SSH key: %w", err)
		}
	}
	for _, user := range l.Users {
		if err := (ssh.Target{Host: "unknown", User: user}).Check(); err != nil {
			return err
		}
	}
	return cmp.Or(t.Check(), l.checkGateway(configDir))
}

// hostKeyFile holds the host key of this one machine, since a provider gives the same address to one after another.
func (w *worker) hostKeyFile() string {
	return filepath.Join(w.Config.DataDir, "known_hosts", w.Label+"-"+w.NodeID)
}

func (w *worker) adopted() bool { return strings.HasSuffix(w.Provider, ":"+saltify.Name) }

func (w *worker) target() ssh.Target {
	t := w.spec.target(w.Config.Dir, w.Address)
	t.KnownHosts = w.knownHosts(w.hostKeyFile(), w.adopted())
	t.Via, _ = w.spec.bastion(w.Config.Dir) // it was checked before the machine was recorded
	if t.Via != nil {
		t.Via.KnownHosts = w.knownHosts(filepath.Join(w.Config.DataDir, "known_hosts", "gateways"), true)
	}
	if !w.adopted() {
		t.Instance = w.NodeID
	}
	return t
}

// knownHosts returns the files for a host's key. The master's user may know a host that existed before.
func (w *worker) knownHosts(own string, existed bool) []string {
	if file := w.spec.KnownHosts; file != "" && file != os.DevNull {
		return []string{onMaster(w.Config.Dir, file)}
	} else if existed {
		return []string{own, onMaster(w.Config.Dir, "~/.ssh/known_hosts")}
	}
	return []string{own}
}

// signIn tries once to reach a machine, as each of its possible users. A server may drop connections after a few
// refusals, so the next call goes on with the user that was not answered.
func (w *worker) signIn() (conn *ssh.Client, err error) {
	if len(w.spec.Users) < 2 {
		return ssh.Dial(w.ctx, w.target())
	}
	for range w.spec.Users {
		conn, err = ssh.Dial(w.ctx, w.target())
		if !errors.Is(err, ssh.ErrDenied) || refusedByGateway(err) {
			return conn, err
		}
		w.spec.Users = append(w.spec.Users[1:], w.spec.Users[0])
	}
	return nil, fmt.Errorf("%w; %s were tried, and ssh_username names another", err, strings.Join(w.spec.Users, ", "))
}

// dial waits for a machine to take the login.
func (w *worker) dial() (*ssh.Client, error) {
	deadline, denials := time.Now().Add(w.spec.DialTimeout), 0
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, maxDialPause) {
		conn, err := w.signIn()
		switch {
		case err == nil || errors.Is(err, ssh.ErrChangedKey) || refusedByGateway(err):
			return conn, err
		case errors.Is(err, ssh.ErrDenied):
			denials++
			if w.adopted() || denials >= w.spec.MaxDenials {
				return nil, err
			}
		case !errors.As(err, new(*ssh.DialError)): // the problem is on this side, and waiting will not fix it
			return nil, err
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%w (tried for %s)", err, w.spec.DialTimeout)
		}
		if err := clock.Sleep(w.ctx, pause); err != nil {
			return nil, err
		}
	}
}

// perform has the uploaded binary carry out an action. All that it is told travels on its standard input.
func (w *worker) perform(conn *ssh.Client, action install.Action) error {
	options, err := config.Section[ssh.Options](w.Config.Files)
	if err != nil {
		return err
	}
	plan := install.Plan{
		Action: action, Root: w.spec.Root, Minion: w.spec.minion, Master: w.spec.master, OwnMaster: w.spec.ownMaster,
		Seed: w.Seed, Attempt: w.JID, AnswerTimeout: w.spec.AnswerTimeout,
	}
	if w.Script.V != nil {
		plan.Script, plan.ScriptArgs = value.Str(w.Script.V), w.spec.scriptArgs
		for name, v := range w.spec.ScriptEnv.All() {
			plan.ScriptEnv = append(plan.ScriptEnv, value.Str(name)+"="+value.Str(v))
		}
	}
	if err := w.uploads.Acquire(w.ctx, 1); err != nil {
		return err
	}
	plan.Binary, err = conn.InstallNatron(w.ctx, cmp.Or(w.spec.BinaryDir, options.BinaryDir))
	w.uploads.Release(1)
	if err != nil {
		return err
	}
	input, err := wire.Encoding.Marshal(&plan)
	if err == nil {
		_, err = conn.Output(w.ctx, ssh.Command{Argv: []string{plan.Binary, install.Subcommand}, Stdin: input})
	}
	if err != nil {
		return fmt.Errorf("on the machine: %w", err)
	}
	return nil
}

// deploy accepts the key only once the machine has been reached, so that one which never is leaves none behind.
func (w *worker) deploy() error {
	conn, err := w.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := w.copyFiles(conn); err != nil {
		return err
	}
	err = w.commit(func(tx *store.Tx) error {
		if err := keyIsFree(tx.State, w.Minion, w.Public); err != nil {
			return err
		}
		if w.Minion != "" && tx.Accepted(w.Minion) == "" {
			if pending := tx.Keys.Get(w.Minion); pending != nil {
				deleteKey(tx, tx.UserOfJob(w.JID), w.Cause, pending.ID, pending.Public)
			}
			tx.AppendBy(tx.UserOfJob(w.JID), w.Cause, &record.Key{ID: w.Minion, Public: w.Public, State: record.Accepted})
		}
		announce(tx, &w.Machine, "deploying", "executing deploy script")
		return nil
	})
	if err == nil {
		err = w.perform(conn, install.Install)
	}
	if err != nil {
		return err
	}
	w.Phase = record.MachineDeployed
	return w.save("deploy_script", w.Name+" has been deployed at "+w.Address)
}

// confirm returns once every daemon that was deployed has answered.
func (w *worker) confirm() error {
	if w.spec.master != nil {
		conn, err := w.dial()
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := w.perform(conn, install.Confirm); err != nil {
			return err
		}
	}
	if w.Minion == "" {
		return nil
	}
	var job *record.Job
	err := w.commit(func(tx *store.Tx) (err error) {
		job, err = w.Jobs.Start(tx, install.Ping(w.Minion, "cloud", w.spec.AnswerTimeout), w.Cause, record.Owner{})
		return err
	})
	var verdicts wire.Verdicts
	for err == nil && !verdicts.Ended {
		verdicts, _, err = w.Jobs.Await(w.ctx, wire.Progress{JID: job.JID}, time.Hour)
	}
	if err == nil && !install.Answered(verdicts.Returns) {
		err = fmt.Errorf("the minion did not answer within %s; it looks for its master at %s", w.spec.AnswerTimeout, strings.Join(w.spec.masters, ", "))
		if w.Script.V != nil {
			err = fmt.Errorf("%w, and it is for the deploy script to start it", err)
		}
	}
	return err
}

// unconfigure tries once, since a machine is often destroyed because it is gone.
func (w *worker) unconfigure() error {
	conn, err := ssh.Dial(w.ctx, w.target())
	if err != nil {
		return err
	}
	defer conn.Close()
	return w.perform(conn, install.Remove)
}
