package cloud_test

import (
	"strings"
	"testing"

	"github.com/natronhq/natron/runners/cloud/digitalocean/dotest"
)

func TestCredentialsFromSDB(t *testing.T) {
	s := running(t)
	s.write("cloud.providers.d/both.conf", strings.Replace(siteFiles["cloud.providers.d/both.conf"], "$TOKEN", "sdb://osenv/OCEAN_TOKEN", 1))
	s.write("cloud.providers.d/more.conf", `
empty: {extends: ocean, personal_access_token: 'sdb://osenv/NO_SUCH_TOKEN'}
unknown: {extends: ocean, personal_access_token: 'sdb://nowhere/token'}`)
	s.ok("salt-cloud", "--list-sizes", "ocean").has("s-1vcpu-1gb")
	s.ok("salt-cloud", "-p", "ocean", "web", "--test", "minion={kept: 'sdb://osenv/OCEAN_TOKEN'}").has("sdb://osenv/OCEAN_TOKEN").lacks(dotest.Token)
	s.write("doom-sending", "")
	s.ok("salt-cloud", "-p", "ocean", "web", "--no-deploy").lacks(dotest.Token)
	s.ok("salt-cloud", "-a", "stop", "-y", "web")
	s.fails("salt-cloud", "-Q").has(`"web"`, "the provider empty: personal_access_token: its sdb:// address has no value", "nowhere")
	s.fails("salt-cloud", "-p", "ocean", "db", "provider=empty").has("has no value")
	s.fails("salt-cloud", "-p", "ocean", "db", "password=sdb://osenv/OCEAN_TOKEN").has("only among a provider's options")
	s.ok("salt-cloud", "-d", "-y", "web")
	s.wantDroplets(1)
}

func TestUserDataFileIsInTheConfigurationFolder(t *testing.T) {
	s := running(t)
	s.write("files/init", "#cloud-config")
	s.ok("salt-cloud", "-p", "ocean", "web", "--no-deploy", "userdata_file=files/init")
	s.fails("salt-cloud", "-p", "ocean", "db", "userdata_file=files/gone").has(s.dir + "/files/gone")
}
