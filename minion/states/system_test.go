package states_test

import (
	"context"
	"crypto/x509"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/internal/wire"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/states/statetest"
	"github.com/natronhq/natron/minion/system/pki"
)

// fakeSystem is a minion that finds no programs but shell scripts, which log their calls and work in $WORK/var.
type fakeSystem struct {
	*statetest.Minion
	t *testing.T
}

func newFakeSystem(t *testing.T, programs map[string]string, options ...string) fakeSystem {
	m := statetest.New(t, options...)
	m.Write("var/calls", "")
	for name, script := range programs {
		m.Write("bin/"+name, "#!/bin/sh\nPATH=/usr/bin:/bin\ncd $WORK/var\necho "+name+" \"$*\" >>calls\n"+script+"\n")
		if err := os.Chmod(m.Path("bin/"+name), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", m.Path("bin"))
	return fakeSystem{m, t}
}

// ran checks how many calls so far have a text in them.
func (f fakeSystem) ran(times int, text string) {
	f.t.Helper()
	if calls := f.Read("var/calls"); strings.Count(calls, text) != times {
		f.t.Errorf("want %q %d times in\n%s", text, times, calls)
	}
}

func systemShows(t *testing.T, got any, want string) {
	t.Helper()
	if r, ok := got.(*requisite.Result); ok {
		got = r.Changes
	}
	if value.Str(value.Mask(got)) != want {
		t.Errorf("got\n%s\nwant\n%s", value.Str(value.Mask(got)), want)
	}
}

func systemMode(t *testing.T, path string, want os.FileMode) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
		t.Errorf("%s: got %v, %v, want the mode %v", path, info, err, want)
	}
}

func TestSystemRefusesOptionsAndLineBreaks(t *testing.T) {
	f := newFakeSystem(t, map[string]string{"apt-get": ""}, "grains: {os_family: Debian}")
	for _, c := range [][3]string{
		{"pkg.installed", `name: --purge`, "not the name of a package"},
		{"pkg.installed", `name: x, pkgs: [vim, bash-]`, "not the name of a package"},
		{"pkg.removed", `name: "~i"`, "not the name of a package"},
		{"pkgrepo.managed", `name: "deb http://a b c\ndeb http://d e f"`, "one line"},
		{"service.running", `name: --all`, "begin with -"},
		{"service.dead", `name: "*"`, "one service"},
		{"user.present", `name: -o`, "begin with -"},
		{"user.present", `name: a, groups: [-x]`, "begin with -"},
		{"group.present", `name: a, members: ["a,b"]`, "name of a user"},
		{"cron.present", `name: "a\n* * * * * b"`, "one line"},
		{"cron.present", `name: a, identifier: "a\nb"`, "one line"},
		{"cron.present", `name: a, minute: "* * * * * b"`, "one word"},
		{"cron.env_present", `name: A, value: "a\nb"`, "one line"},
		{"ssh_auth.present", `name: "AAAA x\nssh-rsa BBBB", user: a`, "not one line"},
		{"ssh_auth.present", `name: AAAA, user: a, options: ["no-pty ssh-rsa BBBB"]`, "space outside quotes"},
		{"ssh_known_hosts.present", `name: -f/etc/passwd`, "begin with -"},
		{"git.latest", `name: --upload-pack=x, target: $WORK/out/a`, "begin with -"},
		{"pip.installed", `name: --index-url=x`, "not a requirement"},
		{"mount.mounted", `name: $WORK/out, device: a, opts: "ro\nb"`, "one line"},
		{"sysctl.present", `name: a, value: "1\nb=2"`, "one line"},
		{"timezone.system", `name: ../../../etc/passwd`, "no time zone"},
	} {
		f.Fails(c[0], c[1], c[2])
	}
	systemShows(t, f.Read("var/calls"), "")
}

func TestSystemAptRun(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"dpkg-query": "cat status",
		"apt-get": `for name; do :; done
[ -e locked ] && rm locked && echo "E: Could not get lock /var/lib/dpkg/lock-frontend" >&2 && exit 100
[ $name = update ] || echo "install ok installed $name 1.0 all" >>status`,
	}, "grains: {os_family: Debian}")
	t.Setenv("DPKG_ADMINDIR", f.Path("var"))
	f.Write("var/status", "")
	f.Write("var/locked", "")
	f.Write("srv/a.sls", "tools:\n  pkg.installed:\n    - names: [one, two, three]\n")
	f.Call("state.apply", "mods: a, test: true")
	f.ran(0, "apt-get")
	f.ran(1, "dpkg-query")
	for range 2 {
		if outcome := f.Call("state.apply", "mods: a"); outcome.Code != 0 {
			t.Fatal(value.Show(outcome.Result))
		}
	}
	f.ran(2, "update") // of which the first met the lock
	f.ran(4, "dpkg-query")
}

func TestSystemOnlyAKilledJobEndsThePackageManager(t *testing.T) {
	for cause, survives := range map[error]bool{context.Canceled: true, runtime.ErrKilled: false} {
		f := newFakeSystem(t, map[string]string{"dpkg-query": "", "apt-get": "echo $$ >>pid; exec sleep 600"}, "grains: {os_family: Debian}")
		f.Write("var/pid", "")
		ctx, cancel := context.WithCancelCause(t.Context())
		ended := make(chan error)
		go func() {
			_, err := f.Env.Call(ctx, "pkg.install", fn.Call("demo"))
			ended <- err
		}()
		for f.Read("var/pid") == "" {
			time.Sleep(10 * time.Millisecond)
		}
		cancel(cause)
		if err := <-ended; !errors.Is(err, cause) {
			t.Errorf("got %v, want %v", err, cause)
		}
		pid, _ := strconv.Atoi(strings.TrimSpace(f.Read("var/pid")))
		if apt, err := os.FindProcess(pid); err != nil || (apt.Kill() == nil) != survives {
			t.Errorf("after %q, want apt's survival to be %t (%v)", cause, survives, err)
		}
	}
}

func TestSystemDnfRepositories(t *testing.T) {
	f := newFakeSystem(t, map[string]string{"dnf": ""}, "grains: {os_family: RedHat}")
	f.Write("out/all.repo", "[base]\nname=Base\ngpgkey=a\n  b\nmirrorlist=https://example.org/m\n\n# Next\n[other]\nname=Other\n")
	f.Converge("pkgrepo.managed", "name: base, basedir: $WORK/out, baseurl: https://example.org/, gpgcheck: true, gpgkey: [a, b]")
	f.Converge("pkgrepo.absent", "name: other, basedir: $WORK/out")
	systemShows(t, f.Read("out/all.repo"), "[base]\nname=Base\ngpgkey=a\n  b\nbaseurl=https://example.org/\ngpgcheck=1\nenabled=1\n\n# Next\n")
	systemShows(t, f.Converge("pkgrepo.managed", "name: new, basedir: $WORK/out, humanname: New, baseurl: https://example.org/"), "{'repo': 'new'}")
	f.Fails("pkgrepo.managed", `name: new, basedir: $WORK/out, baseurl: "a\n[b]"`, "one line")
}

func TestSystemCron(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"crontab": `[ -e broken ] && exit 1; case "$*" in *-l) cat tab ;; *) cat >tab ;; esac`,
		"getent":  "echo root:x:0:0::/root:/bin/sh",
	})
	const head = "1 1 * * * mine\n# Lines below here are managed by Salt, do not edit\n"
	f.Write("var/tab", head+"# Nightly SALT_CRON_IDENTIFIER:backup\n5 2 * * * backup  --all\n@daily\tby hand\n")
	f.Unchanged("cron.present", "name: backup  --all, identifier: backup, minute: random, hour: 2")
	systemShows(t, f.Converge("cron.present", "name: backup, identifier: backup, special: '@reboot', commented: true"), "{'root': 'backup'}")
	f.Converge("cron.env_present", "name: MAILTO")
	f.Converge("cron.present", `name: A=1 job, minute: "*/5", comment: "two\n* * * * * lines"`)
	systemShows(t, f.Read("var/tab"), head+`MAILTO=""
# Nightly SALT_CRON_IDENTIFIER:backup
#DISABLED#@reboot backup
@daily	by hand
# two
# * * * * * lines SALT_CRON_IDENTIFIER:A=1 job
*/5 * * * * A=1 job
`)
	f.Converge("cron.absent", "name: A=1 job")
	f.Converge("cron.env_absent", "name: MAILTO")

	r := f.Try("cron.present", value.NewDict("name", value.Concat("login ", value.Marked("hunter2", value.Secret), " ", value.Marked("a%b", value.Event))), false)
	systemShows(t, r, "{'root': 'login ********** a%b'}")
	if !strings.HasSuffix(f.Read("var/tab"), "* login hunter2 a\\%b\n") {
		t.Error(f.Read("var/tab"))
	}
	f.Write("srv/tab", "@daily {{ job }}")
	f.Converge("cron.file", "name: salt://tab, template: jinja, context: {job: tidy}")
	f.Write("var/broken", "")
	f.Fails("cron.present", "name: more", "crontab exited with 1")
	systemShows(t, f.Read("var/tab"), "@daily tidy\n")
}

func TestSystemSSHKeys(t *testing.T) {
	const key = "AAAAC3NzaC1lZDI1NTE5AAAAIA=="
	f := newFakeSystem(t, map[string]string{
		"getent":      `[ $2 = ann ] && echo ann:x:$(id -u):$(id -g)::$WORK/out:/bin/sh || exit 2`,
		"ssh-keyscan": "echo host ssh-rsa BBBB; echo host ssh-ed25519 " + key,
	})
	systemShows(t, f.Converge("ssh_auth.present", "user: ann, name: "+key), "{'"+key+"': 'New'}")
	systemMode(t, f.Path("out/.ssh"), 0o700)
	systemMode(t, f.Path("out/.ssh/authorized_keys"), 0o600)
	f.Converge("ssh_auth.present", `user: ann, comment: at home, options: ['command="a b"', no-pty], name: `+key)
	f.Write("srv/keys", "\ufeff# ours\r\nno-pty ssh-rsa CCCC c\r\nssh-rsa DDDD")
	f.Converge("ssh_auth.present", "user: ann, name: ours, source: salt://keys")
	f.Converge("ssh_auth.absent", "user: ann, name: DDDD")
	systemShows(t, f.Read("out/.ssh/authorized_keys"), `command="a b",no-pty ssh-ed25519 `+key+" at home\nno-pty ssh-rsa CCCC c\n")
	systemShows(t, f.Converge("ssh_auth.manage", "user: ann, name: all, ssh_keys: [no-pty ssh-rsa CCCC c]"), "{'"+key+"': 'Removed'}")
	f.Unchanged("ssh_auth.absent", "user: gone, name: CCCC")
	systemShows(t, string(f.Try("ssh_auth.present", f.Args("user: later, name: CCCC"), true).Status), string(requisite.WouldChange))

	f.Fails("ssh_known_hosts.present", "user: ann, name: host, fingerprint: 'aa:bb'", "has the fingerprint")
	f.Converge("ssh_known_hosts.present", "user: ann, name: host, hash_known_hosts: false, port: 2222, fingerprint: 'ed:70:88:f5:56:34:8e:2f:11:c7:5e:a1:bd:e9:c4:fd'")
	f.Converge("ssh_known_hosts.present", "user: ann, name: other, key: "+key)
	f.Converge("ssh_known_hosts.absent", "user: ann, name: other")
	systemShows(t, f.Read("out/.ssh/known_hosts"), "[host]:2222 ssh-rsa BBBB\n")
}

func TestSystemFstabAndSysctl(t *testing.T) {
	f := newFakeSystem(t, map[string]string{
		"swapon":  `case $1 in --show*) cat swaps ;; *) echo "$2 file 4096 0 -2" >swaps ;; esac`,
		"swapoff": ": >swaps",
		"sysctl":  `case $2 in *=bad) echo invalid >&2 ;; *=*) echo "${2#*=}" >value ;; *) cat value ;; esac`,
	})
	f.Write("var/swaps", "")
	f.Write("out/fstab", "# mine\n/dev/a /my\\040data ext4 defaults")
	f.Converge("mount.swap", "name: /swapfile, config: $WORK/out/fstab")
	systemShows(t, f.Call("mount.swaps", "").Result, "{'/swapfile': {'type': 'file', 'size': '4', 'used': '0', 'priority': '-2'}}")
	systemShows(t, f.Call("mount.swapoff", "name: /swapfile").Result, "True")
	f.Unchanged("mount.mounted", "name: /my data, device: /dev/a, fstype: ext4, mount: false, config: $WORK/out/fstab")
	systemShows(t, f.Converge("mount.mounted", "name: /my data, device: /dev/b, fstype: xfs, opts: [ro], mount: false, config: $WORK/out/fstab"), "{'persist': 'update'}")
	systemShows(t, f.Read("out/fstab"), "# mine\n/dev/b\t\t/my\\040data\txfs\tro\t0 0\n/swapfile\t\tnone\tswap\tdefaults\t0 0\n")

	f.Write("var/value", "1\t2")
	f.Converge("sysctl.present", "name: a.b, value: 1 2, config: $WORK/out/sysctl")
	f.Converge("sysctl.present", "name: a.b, value: -1, config: $WORK/out/sysctl")
	f.Fails("sysctl.present", "name: a.b, value: bad, config: $WORK/out/sysctl", "invalid")
	systemShows(t, f.Read("out/sysctl"), "a.b = -1\n")
}

// fakeJobs has one job until it is asked for the third time.
type fakeJobs struct {
	runtime.Jobs
	asked atomic.Int32
}

func (j *fakeJobs) Running() []wire.Job {
	if j.asked.Add(1) < 3 {
		return []wire.Job{{}}
	}
	return nil
}

func TestSystemRebootWaitsForItsJob(t *testing.T) {
	f, jobs := newFakeSystem(t, map[string]string{"shutdown": ""}), &fakeJobs{}
	f.Env.Jobs = jobs
	f.Call("system.reboot", "")
	for f.Read("var/calls") == "" {
		time.Sleep(20 * time.Millisecond)
	}
	f.ran(1, "shutdown -r +0")
	if jobs.asked.Load() < 3 {
		t.Error("the machine went down while the job ran")
	}
}

func TestSystemX509(t *testing.T) {
	m := statetest.New(t)
	systemShows(t, m.Converge("x509.private_key_managed", "name: $WORK/out/ca.key, passphrase: words, backup: true"), "{'new': 'New private key generated'}")
	systemMode(t, m.Path("out/ca.key"), 0o600)
	m.Fails("x509.private_key_managed", "name: $WORK/out/ca.key", "set overwrite")
	m.Converge("x509.private_key_managed", "name: $WORK/out/web/key, algo: ec, makedirs: true")
	systemShows(t, m.Converge("x509.private_key_managed", "name: $WORK/out/web/key, mode: 640"), "{'mode': '0640'}")

	const signer = "signing_private_key: $WORK/out/ca.key, signing_private_key_passphrase: words, "
	m.Converge("x509.certificate_managed", signer+`name: $WORK/out/ca.crt, CN: CA, Email: a@example.org, basicConstraints: "critical CA:true", keyUsage: "critical cRLSign, keyCertSign"`)
	const leaf = signer + "name: $WORK/out/web/crt, signing_cert: $WORK/out/ca.crt, public_key: $WORK/out/web/key, append_certs: [$WORK/out/ca.crt], CN: web, "
	m.Converge("x509.certificate_managed", leaf+"days_valid: 10")
	m.Converge("x509.certificate_managed", leaf+"days_remaining: 30")
	m.Converge("x509.certificate_managed", leaf+`subjectAltName: "DNS:web.example.org, IP:192.0.2.1", extendedKeyUsage: serverAuth`)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(m.Read("out/ca.crt")))
	c, err := pki.Certificate(m.Read("out/web/crt"))
	if err == nil {
		_, err = c.Verify(x509.VerifyOptions{Roots: roots, DNSName: "web.example.org"})
	}
	if err != nil {
		t.Error(err)
	}
	folded := strings.ReplaceAll(m.Read("out/web/key"), "\n", "")
	systemShows(t, m.Converge("x509.pem_managed", "name: $WORK/out/copy, text: '"+folded+"'"), "{'diff': 'New file'}")
	systemShows(t, m.Read("out/copy"), m.Read("out/web/key"))
	systemMode(t, m.Path("out/copy"), 0o600)
}
