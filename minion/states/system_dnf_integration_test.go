//go:build integration

package states_test

import "testing"

// dnfSetup gives Debian's dnf the database and the one plugin of a Red Hat machine.
const dnfSetup = `
find /usr/lib/python3/dist-packages/dnf-plugins -maxdepth 1 -name '*.py' ! -name versionlock.py -delete
rm -rf /etc/yum.repos.d /var/lib/rpm /var/lib/dnf /var/cache/dnf
mkdir -p /etc/rpm /etc/dnf/vars
echo '%_dbpath /var/lib/rpm' >/etc/rpm/macros
echo 9 >/etc/dnf/vars/releasever
printf '[main]\nskip_if_unavailable=False\n' >/etc/dnf/dnf.conf
`

// dnfPackage defines "package NAME VERSION ARCH [LINE]", which builds one in ./repo.
const dnfPackage = `
package() {
  printf 'Name: %s\nVersion: %s\nRelease: 1.el9\nSummary: demo\nLicense: none\n%s\n%%description\n%%files\n' $1 $2 "$4" >spec
  rpmbuild --quiet -bb --target $3 -D "_topdir $PWD/build" -D "_rpmdir $PWD/repo" -D '_rpmfilename %%{name}-%%{version}.%%{arch}.rpm' spec
}
`

func withDnf(t *testing.T, setup string, body func(realSystem)) {
	inSandbox(t, func(m realSystem) {
		m.sh(dnfSetup + dnfPackage + setup + "\ncreaterepo_c --quiet repo")
		body(m)
	}, "grains: {os_family: RedHat}")
}

const dnfRepository = "name: demo, baseurl: 'file://$WORK/repo', "

func TestRealDnfVersions(t *testing.T) {
	withDnf(t, `package web 9.0 noarch; for v in 2.0 2.2 3.0; do package web $v noarch 'Epoch: 1'; done`, func(m realSystem) {
		m.Converge("pkgrepo.managed", dnfRepository+"gpgcheck: false")
		systemShows(t, m.Converge("pkg.installed", "name: web, version: '2.*', hold: true"), "{'web': {'old': '', 'new': '1:2.2-1.el9'}}")
		m.Unchanged("pkg.installed", "name: web.noarch, version: 2.2")
		m.Fails("pkg.latest", "name: web, refresh: false", "web is held")
		systemShows(t, m.Call("pkg.list_upgrades", "refresh: false").Result, "{}")
		systemShows(t, m.Apply("pkg.installed", "name: web, version: '1:2.0-1.el9', update_holds: true, refresh: false"),
			"{'web': {'old': '1:2.2-1.el9', 'new': '1:2.0-1.el9'}}")
		systemShows(t, m.Apply("pkg.unheld", "name: web").Changed(), "True")
		systemShows(t, m.Converge("pkg.installed", "name: x, sources: [web: $WORK/repo/web-9.0.noarch.rpm]"), "{'web': {'old': '1:2.0-1.el9', 'new': '9.0-1.el9'}}")
		systemShows(t, m.Apply("pkg.uptodate", "name: all"), "{'web': {'old': '9.0-1.el9', 'new': '1:3.0-1.el9'}}")
		systemShows(t, m.Converge("pkg.removed", "name: web"), "{'web': {'old': '1:3.0-1.el9', 'new': ''}}")
		m.Fails("pkg.held", "name: none", "knows no package none")
	})
}

func TestRealDnfArchitectures(t *testing.T) {
	const long = "a-name-that-is-too-long-for-the-first-column-of-the-tables-of-dnf"
	withDnf(t, `own=$(uname -m); package lib 3 s390x
for v in 1 2; do package lib $v $own; package `+long+` $v noarch 'Provides: installonlypkg(kernel)'; done`, func(m realSystem) {
		own := "lib." + m.sh("uname -m")
		m.Converge("pkgrepo.managed", dnfRepository+"gpgcheck: false")
		m.Fails("pkg.installed", "name: lib, version: 3", "no repository has lib at version 3; they have [2-1.el9 1-1.el9]")
		m.Converge("pkg.installed", "name: x, refresh: false, pkgs: ["+own+": 1, "+long+": 1]")
		systemShows(t, m.Call("pkg.list_upgrades", "refresh: false").Result, "{'"+long+"': '2-1.el9', 'lib': '2-1.el9'}")
		systemShows(t, m.Apply("pkg.latest", "name: x, refresh: false, hold: true, pkgs: ["+own+", "+long+"]").Changes.Get(long),
			"{'old': '1-1.el9', 'new': '1-1.el9,2-1.el9'}")
		m.Unchanged("pkg.held", "name: "+own)
		systemShows(t, m.Converge("pkg.removed", "version: 1, name: "+long), "{'"+long+"': {'old': '1-1.el9,2-1.el9', 'new': '2-1.el9'}}")
	})
}

func TestRealDnfRepositories(t *testing.T) {
	withDnf(t, `package web 2 noarch; createrepo_c --quiet repo; mv repo newer; package web 1 noarch
mkdir -m700 /run/gpg; export GNUPGHOME=/run/gpg
gpg --batch --passphrase '' --quick-gen-key a@example.org rsa2048; gpg -a --export >key
rpmsign -D '_gpg_name a@example.org' -D '__gpg /usr/bin/gpg' --addsign repo/*.rpm`, func(m realSystem) {
		m.Converge("pkgrepo.managed", dnfRepository+"gpgcheck: true, gpgkey: 'file://$WORK/key', priority: 1")
		const newer = "name: newer, baseurl: 'file://$WORK/newer', gpgcheck: true, gpgkey: 'file://$WORK/key'"
		m.Converge("pkgrepo.managed", newer)
		systemShows(t, m.Apply("pkg.latest", "name: web"), "{'web': {'old': '', 'new': '1-1.el9'}}")

		// A repository that is left out may be broken, and one that is named may be disabled.
		m.Converge("pkgrepo.managed", "name: broken, baseurl: 'file://$WORK/none'")
		m.Converge("pkgrepo.managed", newer+", enabled: false")
		m.Fails("pkg.installed", "name: web, version: 2, fromrepo: newer", "is not signed")
		systemShows(t, m.Apply("pkg.installed", "name: web, version: 2, fromrepo: newer, skip_verify: true, refresh: false"), "{'web': {'old': '1-1.el9', 'new': '2-1.el9'}}")
		m.sh(dnfPackage + "package web 3 noarch; mv repo/web-3.* newer; createrepo_c --quiet newer")
		systemShows(t, m.Call("pkg.list_upgrades", "fromrepo: newer").Result, "{'web': '3-1.el9'}")
		systemShows(t, m.Call("pkg.refresh_db", "").Raised, "True")
		m.Converge("pkgrepo.absent", "name: broken")
		systemShows(t, m.Call("pkg.refresh_db", "").Result, "{}")
	})
}
