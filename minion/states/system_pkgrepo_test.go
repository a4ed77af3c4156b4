package states_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/natronhq/natron/minion/states"
	"github.com/natronhq/natron/minion/system"
)

func newFakeApt(t *testing.T, os string) fakeSystem {
	programs := map[string]string{"apt-get": "", "apt-config": `echo "DIR='$WORK/apt'"`}
	return newFakeSystem(t, programs, "grains: {os_family: Debian, lsb_distrib_codename: noble, os: "+os+"}")
}

func TestAptSourcesFiles(t *testing.T) {
	f := newFakeApt(t, "Debian")
	const file = "apt/sources.list.d/own.sources"
	const own = "name: 'deb [arch=amd64,arm64 signed-by=/k.gpg] https://example.org/d stable main', file: $WORK/" + file
	const written = "Types: deb\nURIs: https://example.org/d\nSuites: stable\nComponents: main\nArchitectures: amd64 arm64\nSigned-By: /k.gpg\n"
	f.Converge("pkgrepo.managed", own+", comps: [main, extra]")
	f.Converge("pkgrepo.managed", own)
	systemShows(t, f.Read(file), written)
	f.Converge("pkgrepo.managed", own+", disabled: true")
	systemShows(t, f.Read(file), written+"Enabled: no\n")
	f.Write(file, written+"\nTypes: deb\nURIs: https://example.org/other\nSuites: ./\n")
	f.Converge("pkgrepo.managed", own+", clean_file: true")
	systemShows(t, f.Read(file), written)
	f.Converge("pkgrepo.absent", own)
	if system.Exists(f.Path(file)) {
		t.Error("the empty file remains")
	}
}

func TestAptStanzaKeepsItsOtherSources(t *testing.T) {
	f := newFakeApt(t, "Debian")
	const file, key = "apt/sources.list.d/debian.sources", "Signed-By:\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n mQ==\n"
	stanza := func(suites, components string) string {
		return "types: deb\nURIs: https://example.org/d/\nSuites: " + suites + "\nComponents: " + components + "\n" + key
	}
	f.Write(file, "# Of the system\n\n"+stanza("stable\n# testing\n updates", "main contrib"))
	f.Unchanged("pkgrepo.managed", "name: deb https://example.org/d updates contrib")
	f.Unchanged("pkgrepo.absent", "name: deb https://example.org/d testing main")
	f.Converge("pkgrepo.managed", "name: deb https://example.org/d/ updates contrib, disabled: true")
	f.Converge("pkgrepo.absent", "name: deb https://example.org/d stable main")
	systemShows(t, f.Read(file), "# Of the system\n\n"+stanza("stable", "contrib")+"\n"+stanza("updates", "main")+"\n"+stanza("updates", "contrib")+"Enabled: no\n")
}

func TestAptStanzasAgreeOnTheKey(t *testing.T) {
	f := newFakeApt(t, "Debian")
	const file = "apt/sources.list.d/d.sources"
	stanza := func(types, suites, components, trust string) string {
		return "Types: " + types + "\nURIs: https://example.org/d\nSuites: " + suites + "\nComponents: " + components + "\n" + trust
	}
	const old, fresh = "Signed-By: /old.gpg\n", "Signed-By: /new.gpg\nTrusted: yes\n"
	f.Write(file, stanza("deb deb-src", "stable updates", "main contrib", old))
	f.Converge("pkgrepo.managed", "name: 'deb [signed-by=/new.gpg trusted=yes] https://example.org/d stable main'")
	systemShows(t, f.Read(file), strings.Join([]string{
		stanza("deb-src", "updates", "main contrib", old), stanza("deb-src", "stable", "main contrib", fresh),
		stanza("deb", "updates", "main contrib", old), stanza("deb", "stable", "contrib", fresh), stanza("deb", "stable", "main", fresh),
	}, "\n"))
}

const inlineSignedBy = "Signed-By:\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n mQ==\n"

func TestAptKeyGoesWhereTheStanzaLooks(t *testing.T) {
	f := newFakeApt(t, "Debian")
	const file, stanza = "apt/sources.list.d/d.sources", "Types: deb\nURIs: https://example.org/d\nSuites: stable\nComponents: main\n"
	const state = "name: deb https://example.org/d stable main, key_url: $WORK/key, architectures: "
	f.Write("key", "\x99key")
	f.Write("shared.gpg", "\x99other")
	f.Write(file, stanza+"Signed-By: "+f.Path("shared.gpg")+"\n")
	f.Converge("pkgrepo.managed", state+"amd64")
	f.Converge("pkgrepo.managed", state+"arm64, aptkey: false")
	systemShows(t, f.Read("shared.gpg"), "\x99other\x99key")
	f.Write(file, stanza+inlineSignedBy)
	f.Converge("pkgrepo.managed", state+"amd64")
	systemShows(t, f.Read(file), stanza+inlineSignedBy+"Architectures: amd64\n")
	if system.Exists(f.Path("apt/trusted.gpg.d")) {
		t.Error("the key is trusted for all repositories")
	}
}

func TestPPAWithInlineKey(t *testing.T) {
	useFakeLaunchpad(t)
	f := newFakeApt(t, "Ubuntu")
	const file, keyring = "apt/sources.list.d/tools.sources", "apt/keyrings/ann-ubuntu-tools.gpg"
	const stanza = "URIs: https://ppa.launchpadcontent.net/ann/tools/ubuntu\nSuites: noble\nComponents: main\n"
	const state = "name: x, ppa: ann/tools, skip_verify: true, clean_file: true, file: $WORK/"
	f.Write(file, "Types: deb\n"+stanza+inlineSignedBy)
	f.Unchanged("pkgrepo.managed", state+file)
	f.Fails("pkgrepo.managed", state+"apt/sources.list.d/other.list", "tools.sources has this PPA")
	f.Fails("pkgrepo.managed", "name: x, ppa: ann/tools, comps: main/debug", "tools.sources has this PPA")
	f.Write(file, "Types: deb deb-src\n"+stanza+inlineSignedBy)
	f.Converge("pkgrepo.managed", state+file)
	systemShows(t, f.Read(file), "Types: deb\n"+stanza+"Signed-By: "+f.Path(keyring)+"\n")
	systemShows(t, f.Read(keyring), "\x99key")
}

func TestPPASignedBy(t *testing.T) {
	useFakeLaunchpad(t)
	f := newFakeApt(t, "Ubuntu")
	const state = "name: x, ppa: ann/tools, skip_verify: true, signedby: $WORK/"
	f.Converge("pkgrepo.managed", state+"new.gpg")
	systemShows(t, f.Read("new.gpg"), "\x99key")
	f.Write("own.gpg", "\x99own")
	f.Converge("pkgrepo.managed", state+"own.gpg")
	systemShows(t, f.Read("own.gpg"), "\x99own")
}

func useFakeLaunchpad(t *testing.T) {
	launchpad := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.RequestURI != "/devel/~ann/+archive/ubuntu/tools?ws.op=getSigningKeyData" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmWtleQ==\n-----END PGP PUBLIC KEY BLOCK-----\n"`)
	}))
	t.Cleanup(launchpad.Close)
	states.UseLaunchpad(t, launchpad.URL)
}

func TestPPA(t *testing.T) {
	useFakeLaunchpad(t)
	f := newFakeApt(t, "Ubuntu")
	const list, keyring = "apt/sources.list.d/ann-ubuntu-tools-noble.list", "apt/keyrings/ann-ubuntu-tools.gpg"

	f.Converge("pkgrepo.managed", "name: tools, ppa: ann/tools, skip_verify: true")
	systemShows(t, f.Read(list), "deb [signed-by="+f.Path(keyring)+"] https://ppa.launchpadcontent.net/ann/tools/ubuntu noble main\n")
	systemShows(t, f.Read(keyring), "\x99key")
	f.Unchanged("pkgrepo.managed", "name: 'ppa:ann/tools'")
	f.Converge("pkgrepo.absent", "name: tools, ppa: ann/tools, keyid_ppa: true")
	f.Fails("pkgrepo.managed", "name: x, ppa: ann/none, skip_verify: true", "the key of the PPA ann/none")
	f.Fails("pkgrepo.managed", "name: x, ppa: ../tools", "is not a PPA")

	// These are as other programs add them.
	const old = "apt/sources.list.d/old.list"
	f.Write(old, "deb http://ppa.launchpad.net/ann/old/ubuntu noble main\n# deb-src http://ppa.launchpad.net/ann/old/ubuntu noble main\n")
	f.Write("apt/sources.list.d/new.sources", "Types: deb\nURIs: https://ppa.launchpadcontent.net/ann/ppa/ubuntu/\nSuites: noble\nComponents: main\nSigned-By: /k.gpg\n")
	f.Unchanged("pkgrepo.managed", "name: x, ppa: ann/old")
	f.Unchanged("pkgrepo.managed", "name: x, ppa: ann")
	f.Converge("pkgrepo.absent", "name: x, ppa: ann/old")
	for _, path := range []string{list, keyring, old, "apt/sources.list.d/ann-ubuntu-none-noble.list"} {
		if system.Exists(f.Path(path)) {
			t.Errorf("%s exists", path)
		}
	}
}

func TestPPAOutsideUbuntu(t *testing.T) {
	newFakeApt(t, "Debian").Fails("pkgrepo.managed", "name: x, ppa: ann/tools", "name a release of Ubuntu in dist")
}
