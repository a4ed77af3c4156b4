//go:build integration

package states_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
)

// sandboxSetup runs a program as the first process of new namespaces, in which writes to the system's folders are lost.
const sandboxSetup = `
mount -t tmpfs tmpfs /run
for d in etc usr var opt root home srv; do
  mkdir -p /run/upper/$d /run/work/$d
  mount -t overlay overlay -o lowerdir=/$d,upperdir=/run/upper/$d,workdir=/run/work/$d /$d
done
export PATH=/usr/sbin:/usr/bin:/sbin:/bin NATRON_SANDBOX=1
exec "$@"`

// realSystem is a minion on a machine that is thrown away, and has no network.
type realSystem struct {
	*statetest.Minion
	t *testing.T
}

// inSandbox starts the test again in throw-away namespaces, and calls its body there.
func inSandbox(t *testing.T, body func(realSystem), options ...string) {
	if os.Getenv("NATRON_SANDBOX") != "" && os.Getpid() == 1 {
		m := realSystem{statetest.New(t, options...), t}
		m.sh("chmod 755 .. .")
		body(m)
		return
	}
	rerunUnder(t, "unshare", "--mount", "--pid", "--net", "--uts", "--ipc", "--fork", "--kill-child", "--mount-proc",
		"sh", "-ec", sandboxSetup, "sandbox")
}

// rerunUnder has a program start this test alone, and fails unless it passes there.
func rerunUnder(t *testing.T, program string, args ...string) {
	t.Parallel()
	args = append(args, os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
}

// sh runs a script in the test's folder, and returns its output without the last line break.
func (m realSystem) sh(script string) string {
	m.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = m.Dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		m.t.Fatalf("%s: %v\n%s%s", script, err, out, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func TestRealApt(t *testing.T) {
	inSandbox(t, func(m realSystem) {
		m.sh(`rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/apt/lists/*; mkdir repo srv
for v in 1.0 1.5 2.0; do
  mkdir -p p/DEBIAN p/etc; echo $v >p/etc/natron-demo; echo /etc/natron-demo >p/DEBIAN/conffiles
  printf 'Package: natron-demo\nVersion: %s\nArchitecture: all\nMaintainer: a <a@example.org>\nDescription: demo\n' $v >p/DEBIAN/control
  f=repo/$v.deb; dpkg-deb -b p $f
  { cat p/DEBIAN/control; printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %s\n\n' $v $(stat -c%s $f) $(sha256sum <$f | cut -c1-64); } >>repo/Packages
done
printf 'Date: %s\nSHA256:\n %s %s Packages\n' "$(date -Ru)" $(sha256sum <repo/Packages | cut -c1-64) $(stat -c%s repo/Packages) >repo/Release
mkdir -m700 /run/gpg; export GNUPGHOME=/run/gpg
gpg --batch --passphrase '' --quick-gen-key a@example.org ed25519; gpg --clearsign -o repo/InRelease repo/Release; gpg -a --export >srv/key`)
		const repo = "name: 'deb [signed-by=/etc/apt/keyrings/demo.gpg] file:$WORK/repo ./', file: /etc/apt/sources.list.d/demo.list"
		m.Converge("pkgrepo.managed", repo+", key_url: salt://key, aptkey: false, clean_file: true")
		systemShows(t, m.Converge("pkg.installed", "name: natron-demo, version: 1.0, hold: true"), "{'natron-demo': {'old': '', 'new': '1.0'}}")
		m.sh("echo edited >/etc/natron-demo")
		m.Fails("pkg.installed", "name: natron-demo, version: '1.5'", "eld packages")
		m.Converge("pkg.installed", "name: x, pkgs: [dpkg, natron-demo: '>1.0,<2'], update_holds: true")
		systemShows(t, m.sh("apt-mark showhold natron-demo; cat /etc/natron-demo"), "natron-demo\nedited")
		m.Converge("pkg.unheld", "name: natron-demo")
		m.Converge("pkg.held", "name: libc6") // which dpkg lists with its architecture
		m.Fails("pkg.installed", "name: natron-demo, version: '3*'", "no repository has")
		m.Fails("pkg.installed", "name: natron.demo", "Unable to locate")
		systemShows(t, m.Call("pkg.list_upgrades", "refresh: false").Result, "{'natron-demo': '2.0'}")
		systemShows(t, m.Converge("pkg.latest", "name: natron-demo"), "{'natron-demo': {'old': '1.5', 'new': '2.0'}}")
		m.Converge("pkg.installed", "name: x, sources: [natron-demo: $WORK/repo/1.0.deb]")
		m.Converge("pkg.uptodate", "name: all")
		m.Converge("pkg.removed", "name: natron-demo")
		systemShows(t, m.Converge("pkg.purged", "name: natron-demo"), "{'removed': {'natron-demo': {'old': '2.0', 'new': ''}}, 'installed': {}}")
		m.Converge("pkgrepo.managed", repo+", disabled: true")
		m.Converge("pkgrepo.absent", repo)
		const trusted = "name: 'deb file:$WORK/repo ./', file: /etc/apt/sources.list.d/demo.list"
		m.Converge("pkgrepo.managed", trusted+", key_url: salt://key, refresh: false")
		m.sh("ls /etc/apt/trusted.gpg.d/natron-*")
		m.Converge("pkgrepo.absent", trusted+", keyid: ACCC4CF8")
		m.sh("test ! -e /etc/apt/trusted.gpg.d/natron-*")
		m.sh("test ! -e /etc/apt/sources.list.d/demo.list; test ! -e /etc/natron-demo")
	})
}

func TestRealAccounts(t *testing.T) {
	inSandbox(t, func(m realSystem) {
		systemShows(t, m.Converge("group.present", "name: crew, gid: 4400"), "{'name': 'crew', 'passwd': 'x', 'gid': 4400, 'members': []}")
		m.Fails("user.present", "name: ann, groups: [none]", "do not exist: none")
		r := m.Converge("user.present", "name: ann, uid: 4401, groups: [crew], optional_groups: [none], fullname: Ann Ö, password: '$6$a$hash', maxdays: 30, expire: -1")
		if shown := value.Repr(r.Changes); strings.Contains(shown, "hash") || !strings.Contains(shown, "'groups': ['ann', 'crew']") {
			t.Error(shown)
		}
		systemShows(t, m.sh("getent shadow ann | cut -d: -f2,5"), "$6$a$hash:30")
		systemShows(t, m.Call("shadow.info", "name: ann").Result.(*value.Dict).Get("passwd"), value.Masked)
		m.Unchanged("user.present", "name: ann, password: other, enforce_password: false")
		m.Converge("user.present", "name: ann, password: words, hash_password: true, password_lock: true")
		m.Converge("user.present", "name: ann, password_lock: false")
		m.Fails("user.present", "name: ann, uid: 4402", "allow_uid_change")
		systemShows(t, m.Converge("user.present", "name: ann, groups: [], shell: /bin/bash, home: /srv/homes/ann"), "{'shell': '/bin/bash', 'home': '/srv/homes/ann', 'groups': ['ann']}")
		systemShows(t, m.sh("stat -c '%U %a' /srv/homes /srv/homes/ann"), "root 755\nann 700")
		m.Converge("group.present", "name: crew, addusers: [ann, root]")
		m.Converge("group.present", "name: crew, members: []")
		m.Converge("user.present", "name: crew, system: true, groups: [crew]")

		m.Converge("file.managed", "name: /srv/owned, owner: ann")
		m.Converge("file.symlink", "name: /srv/link, target: owned, user: ann")
		systemShows(t, m.Converge("file.copy", "name: /srv/copy, source: /srv/owned, user: ann, mode: 600"),
			"{'/srv/copy': '/srv/owned', 'user': 'ann', 'group': 'ann', 'mode': '0600'}")
		systemShows(t, m.sh("cd /srv; stat -c %U:%G owned link copy"), "ann:root\nann:ann\nann:ann")

		m.Converge("cron.present", "name: echo hello, user: ann, minute: 5")
		m.Converge("cron.env_present", "name: MAILTO, value: ann, user: ann")
		systemShows(t, m.sh("crontab -u ann -l | tail -3"), "MAILTO=ann\n# SALT_CRON_IDENTIFIER:echo hello\n5 * * * * echo hello")

		m.Converge("ssh_auth.present", "name: AAAA, user: ann")
		systemShows(t, m.sh("cd ~ann; stat -c '%U %a' .ssh .ssh/*"), "ann 700\nann 600")
		m.sh("echo private >/srv/private; su ann -c 'ln -sf /srv/private ~/.ssh/authorized_keys'")
		m.Fails("ssh_auth.present", "name: BBBB, user: ann", "is not followed")
		m.sh("su ann -c 'rm -r ~/.ssh; ln -s /srv ~/.ssh'")
		m.Fails("ssh_auth.present", "name: BBBB, user: ann", "is not followed")
		systemShows(t, m.sh("cat /srv/private; test ! -e /srv/authorized_keys"), "private")
		m.Converge("ssh_known_hosts.present", "name: example.org, enc: ssh-ed25519, key: "+m.sh("ssh-keygen -qt ed25519 -N '' -f key; cut -d' ' -f2 key.pub"))
		m.sh("ssh-keygen -F example.org -f /etc/ssh/ssh_known_hosts")

		systemShows(t, m.Converge("user.absent", "name: ann, purge: true"), "{'ann': 'removed', 'ann group': 'removed'}")
		m.Converge("user.absent", "name: crew")
		m.Converge("group.present", "name: spare")
		m.Converge("group.absent", "name: spare")
	})
}

func TestRealGit(t *testing.T) {
	inSandbox(t, func(m realSystem) {
		m.Converge("git.config_set", "name: user.name, value: Ann, global: true")
		m.Converge("git.config_set", "name: user.email, multivar: [a@example.org, b@example.org], global: true")
		m.sh("git config --global color.ui auto; git config --global --add color.ui never; git config --global color.diff auto")
		m.Fails("git.config_unset", "name: color.ui, global: true", "several values")
		systemShows(t, m.Converge("git.config_unset", "name: 'color[.].+', global: true, all: true"), "{'color.ui': ['auto', 'never'], 'color.diff': ['auto']}")
		m.Converge("git.present", "name: $WORK/origin, bare: false")
		commit := func(text string) string {
			return m.sh("cd origin; echo " + text + " >file; git add file; git commit -qm " + text + "; git rev-parse HEAD")
		}
		first := commit("one")
		m.sh("git -C origin tag -am v1 v1; git -C origin branch side; mkdir out/full; touch out/full/mine")
		const clone, shallow = "name: $WORK/origin, target: $WORK/out/a", "name: 'file://$WORK/origin', target: $WORK/out/b, depth: 1"
		const mirror = "name: $WORK/origin, target: $WORK/out/c, mirror: true"
		for _, args := range []string{clone, shallow, mirror} {
			m.Converge("git.latest", args)
		}
		second := commit("two")
		systemShows(t, m.Converge("git.latest", clone), "{'revision': {'old': '"+first+"', 'new': '"+second+"'}}")
		m.Converge("git.latest", shallow)
		m.Converge("git.latest", mirror)
		m.Fails("git.latest", clone+", rev: v1", "force_reset")
		m.Fails("git.latest", clone+", rev: nothing", "no branch or tag")
		m.Converge("git.latest", clone+", rev: side, branch: side")
		m.sh("echo edited >out/a/file")
		m.Unchanged("git.latest", clone+", rev: v1, force_reset: remote-changes")
		m.Fails("git.latest", clone, "would be overwritten")
		m.Converge("git.latest", clone+", force_reset: true, rev: "+second[:8])
		systemShows(t, m.Read("out/a/file"), "two\n")
		m.Fails("git.latest", "name: $WORK/origin, target: $WORK/out/full", "force_clone")
		m.Converge("git.latest", "name: $WORK/origin, target: $WORK/out/full, force_clone: true, rev: v1, submodules: true")
		systemShows(t, m.sh("ls out/full; cat out/full/file"), "file\none")
		m.Converge("git.cloned", "name: $WORK/origin, target: $WORK/out/d")
		m.Converge("git.cloned", "name: $WORK/origin, target: $WORK/out/d, branch: side")
		systemShows(t, m.Call("git.current_branch", "cwd: $WORK/out/d").Result, "side")

		m.Converge("user.present", "name: ann")
		m.sh("chown -R ann origin")
		m.Converge("git.latest", "name: $WORK/origin, target: /home/ann/code, user: ann, identity: $WORK/origin/file, https_user: a, https_pass: b")
		systemShows(t, m.sh("stat -c %U /home/ann/code/file"), "ann")
	})
}

func TestRealPip(t *testing.T) {
	inSandbox(t, func(m realSystem) {
		m.sh(`mkdir wheels; cd wheels
for v in 1.0 2.0; do
  d=natron_demo-$v.dist-info; mkdir $d; : >$d/RECORD
  printf 'Metadata-Version: 2.1\nName: Natron_Demo\nVersion: %s\n' $v >$d/METADATA
  printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$d/WHEEL
  python3 -m zipfile -c natron_demo-$v-py3-none-any.whl $d
done`)
		const index = "no_index: true, find_links: $WORK/wheels, "
		m.Converge("virtualenv.managed", index+"name: /opt/env, pip_pkgs: ['natron-demo<2']")
		systemShows(t, m.Converge("pip.installed", index+"bin_env: /opt/env, name: 'natron.demo >= 2, < 3'"), "{'Natron_Demo==2.0': 'Installed'}")
		m.Write("srv/requirements.txt", "natron-demo==1.0\n")
		for _, want := range []string{"{'requirements': True}", "{}"} {
			systemShows(t, m.Apply("pip.installed", index+"bin_env: /opt/env, name: all, requirements: salt://requirements.txt"), want)
		}
		m.Converge("pip.removed", "bin_env: /opt/env, name: natron-demo")
	})
}

func TestRealSettings(t *testing.T) {
	inSandbox(t, func(m realSystem) {
		const tmpfs = "name: /srv/my data, device: tmpfs, fstype: tmpfs, mkmnt: true, "
		systemShows(t, m.Converge("mount.mounted", tmpfs+"opts: 'size=1m,mode=700'"), "{'mount': True, 'persist': 'new'}")
		m.Converge("mount.mounted", tmpfs+"opts: [size=2m, noexec], persist: false")
		systemShows(t, m.sh("findmnt -no SIZE '/srv/my data' | tr -d ' '"), "2M")
		m.sh("mkdir /srv/a /srv/b")
		const bind = "name: /srv/bound, fstype: none, opts: bind, mkmnt: true, "
		m.Converge("mount.mounted", bind+"device: /srv/a")
		m.Converge("mount.mounted", bind+"device: /srv/b")
		m.Unchanged("mount.unmounted", "name: /srv/bound, device: /srv/a")
		m.Converge("mount.unmounted", "name: /srv/bound, device: /srv/b")
		systemShows(t, m.Converge("mount.unmounted", "name: /srv/my data, persist: true"), "{'umount': True, 'persist': 'purged'}")

		// This parameter belongs to the network namespace.
		systemShows(t, m.Converge("sysctl.present", "name: net.ipv4.ip_default_ttl, value: 77"), "{'net.ipv4.ip_default_ttl': 77}")
		systemShows(t, m.sh("cat /proc/sys/net/ipv4/ip_default_ttl; tail -1 /etc/sysctl.conf"), "77\nnet.ipv4.ip_default_ttl = 77")

		m.sh(`printf '0.0 0 0\n0\nLOCAL\n' >/etc/adjtime`)
		systemShows(t, m.Converge("timezone.system", "name: Asia/Tokyo"), "{'timezone': 'Asia/Tokyo', 'utc': True}")
		systemShows(t, m.sh("env -u TZ date +%Z"), "JST")

		m.Converge("alternatives.install", "name: demo, link: /usr/bin/demo, path: /usr/bin/true, priority: 20")
		m.Converge("alternatives.install", "name: demo, link: /usr/bin/demo, path: /usr/bin/false, priority: -10")
		m.Converge("alternatives.set", "name: demo, path: /usr/bin/false")
		m.Converge("alternatives.auto", "name: demo")
		systemShows(t, m.Converge("alternatives.remove", "name: demo, path: /usr/bin/true"), "{'path': '/usr/bin/false'}")
	})
}
