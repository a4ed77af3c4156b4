//go:build integration

package cloud_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/host/ssh/sshtest"
)

const shedKey = "right-4711-key"

func init() { _ = os.Setenv("SHED_TEST_KEY", shedKey) }

// withShed returns a running site with the stand-in's driver, whose machines are files in the folder shed.
func withShed(t *testing.T) *site {
	s := configured(t)
	python, err := filepath.Abs("../../test/standin/python")
	must(t, err)
	s.write("master", siteFiles["master"]+"salt_modules: "+python+"\n")
	// Only the driver knows the key with which to sign in.
	s.write("cloud", strings.Replace(siteFiles["cloud"], "key_filename:", "shed_identity:", 1))
	s.write("shed/creations", "")
	s.write("cloud.providers.d/both.conf", "shed: {driver: shed, folder: $DIR/shed, api_key: "+shedKey+", minion: {grains: {site: shed}}}")
	s.write("cloud.profiles.d/both.conf", "shed: {provider: shed, size: small, minion: {grains: {size: small}}}\nvague: {provider: shed}")
	return s.start()
}

func (s *site) wantCreations(names string) {
	s.t.Helper()
	if have := strings.Join(strings.Fields(s.read("shed/creations")), " "); have != names {
		s.t.Fatalf("the driver was asked for %q, want %q", have, names)
	}
}

func TestContractOfSaltsDriver(t *testing.T) {
	s := withShed(t)
	contract(s, "shed", "shed")
	s.wantCreations("web web2 web")
	s.ok("salt-cloud", "-F").has(`"root_password": "**********"`, "web.json").lacks("made-up")
	s.ok("salt-cloud", "--list-images", "shed").has(`"plain"`)
	s.ok("salt-cloud", "-p", "shed", "new", "--test").has("api_key").lacks(shedKey)
	s.eventsUpTo("salt/cloud/web/destroyed").has("salt/cloud/web/requesting").lacks(shedKey, "made-up")
	must(t, filepath.WalkDir(filepath.Join(s.dir, "var"), func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), shedKey) {
			t.Errorf("the provider's key is stored in %s", path)
		}
		return nil
	}))
}

func TestSaltsDriverWithGatewayCommandsAndSDB(t *testing.T) {
	s := withShed(t)
	bastion := sshtest.Start(t, sshtest.Options{Password: "sesame", Routes: map[string]*sshtest.Server{s.ssh.Address(): s.ssh}})
	s.write("cloud.providers.d/both.conf", "shed: {driver: shed, folder: $DIR/shed, api_key: 'sdb://osenv/SHED_TEST_KEY'}")
	create := []string{"salt-cloud", "-p", "shed", "web", "ssh_gateway=" + bastion.Address(), "inline_script=[echo ran >>$DIR/log]"}
	s.fails(append(create, "ssh_gateway_password=mistaken")...).has("the bastion " + bastion.Address() + ": permission denied")
	s.ok(append(create, "ssh_gateway_password=sesame")...).has(`"deployed": true`).lacks(shedKey)
	s.ok("salt-cloud", "--list-images", "shed").has(`"plain"`)
	s.wantCreations("web")
	if log := s.read("log"); log != "ran\n" {
		t.Errorf("inline_script wrote %q", log)
	}
}

func TestSaltsDriverIsCutOffBeforeItHandsOver(t *testing.T) {
	for mishap, cause := range map[string]string{"raise": "OSError: no answer for **********", "exit": "exit status 3", "kill master": "the master stopped"} {
		t.Run(mishap, func(t *testing.T) {
			s := withShed(t)
			s.fails("salt-cloud", "-p", "shed", "web", "mishap="+mishap+" early").has("interrupted", "salt-cloud -d web", cause).lacks(shedKey)
			s.eventsUpTo("natron/cloud/web/failed").lacks(shedKey)
			s.fails("salt-cloud", "-p", "shed", "web").has("interrupted")
			s.wantCreations("web")
			s.ok("salt-cloud", "-d", "-y", "web")
			s.ok("salt-cloud", "-Q").lacks("web")
			s.ok("salt-cloud", "-p", "shed", "web", "--no-deploy")
			s.wantCreations("web web")
		})
	}
}

func TestSaltsDriverIsCutOffAfterItHandsOver(t *testing.T) {
	for _, mishap := range []string{"raise", "kill master"} {
		t.Run(mishap, func(t *testing.T) {
			s := withShed(t)
			s.fails("salt-cloud", "-p", "shed", "web", "mishap="+mishap+" late").has("interrupted after the machine was made").lacks(shedKey, "made-up")
			s.ok("salt-cloud", "-p", "shed", "web").has(`"deployed": true`)
			s.wantCreations("web")
		})
	}
}

func TestDeploymentAfterSaltsDriverOutlivesCrashes(t *testing.T) {
	s := withShed(t)
	points := []string{"addressed", "key-accepted", "deployed", "destroying"}
	for _, point := range points {
		s.write("doom-"+point, "")
	}
	s.ok("salt-cloud", "-p", "shed", "web").has(`"deployed": true`)
	s.ok("salt-cloud", "-d", "-y", "web")
	s.ok("salt-cloud", "-Q").lacks("web")
	s.wantCreations("web")
	if crashes := s.crashes.Load(); crashes != int64(len(points)) {
		t.Errorf("the master crashed %d times, want %d", crashes, len(points))
	}
}

func TestWrongOptionsForSaltsDriver(t *testing.T) {
	s := withShed(t)
	s.fails("salt-cloud", "-p", "shed", "web", "win_installer=setup.exe").has("win_installer")
	s.fails("salt-cloud", "-p", "vague", "web").has("create returned False").lacks("interrupted")
	s.wantCreations("")
	s.fails("salt-cloud", "-p", "shed", "web", "size=huge").has("interrupted", "there is no size huge")
	s.ok("salt-cloud", "-d", "-y", "web")

	s.fails("salt-cloud", "-p", "shed", "web", "hands_over={gateway: {port: 22}}").has("gateway")
	s.ok("salt-cloud", "-d", "-y", "web")
	s.fails("salt-cloud", "-p", "shed", "web", "shed_identity=$DIR/lost").has("the SSH key")
	s.ok("salt-cloud", "-p", "shed", "web", "key_filename=$KEY").has(`"deployed": true`)
	s.wantCreations("web web web")

	s.write("cloud.providers.d/more.conf", "bare: {driver: shed}\nlocked: {driver: shed, folder: $DIR/shed, api_key: wrong-0815}\nodd: {driver: tent}")
	s.fails("salt-cloud", "-Q").has(`"web"`, "the option folder is missing", "is not known", `the driver \"tent\", and so do Salt`).lacks("wrong-0815")
}

func TestSaltsDriverNeedsTheOption(t *testing.T) {
	s := configured(t)
	s.write("cloud.providers.d/shed.conf", "shed: {driver: shed}")
	s.fails("salt-cloud", "--list-sizes", "shed").has("set salt_modules")
}
