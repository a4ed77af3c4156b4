//go:build integration

package states_test

import (
	"os"
	"strings"
	"testing"

	"github.com/natronhq/natron/internal/tree/requisite"
	"github.com/natronhq/natron/minion/states/statetest"
)

// underSystemd starts the test again in a throw-away container that systemd runs, and calls its body there.
func underSystemd(t *testing.T, body func(realSystem)) {
	if name, _ := os.ReadFile("/run/systemd/container"); os.Getenv("NATRON_CONTAINER") != "" && len(name) > 0 {
		body(realSystem{statetest.New(t), t})
		return
	}
	rerunUnder(t, "../../packaging/in-container")
}

// unit writes a service's file where a package would.
func (m realSystem) unit(name string, lines ...string) {
	m.t.Helper()
	text := "[Unit]\nStartLimitIntervalSec=0\n[Service]\n" + strings.Join(lines, "\n") + "\n"
	if err := os.WriteFile("/usr/lib/systemd/system/"+name+".service", []byte(text), 0o644); err != nil {
		m.t.Fatal(err)
	}
}

const idles, installed = "ExecStart=sleep infinity", "[Install]\nWantedBy=multi-user.target"

func TestRealServices(t *testing.T) {
	underSystemd(t, func(m realSystem) {
		m.Fails("service.running", "name: web", "does not exist")
		systemShows(t, string(m.Try("service.running", m.Args("name: web"), true).Status), string(requisite.WouldChange))
		m.Unchanged("service.dead", "name: web, enable: false")
		systemShows(t, m.Call("service.available", "name: web").Result, "False")

		m.unit("web", idles, "ExecReload=touch /run/reloaded", installed, "Alias=www.service")
		systemShows(t, m.Converge("service.running", "name: web, enable: true"), "{'web': True}")
		m.Unchanged("service.running", "name: www, enable: true")
		systemShows(t, m.Call("service.status", "name: 'we?'").Result, "{'web': True}")

		const showPid = "systemctl show --value --property=MainPID web"
		pid := m.sh(showPid)
		m.Watched = true
		systemShows(t, string(m.Try("service.running", m.Args("name: web"), true).Status), string(requisite.WouldChange))
		m.Apply("service.running", "name: web, reload: true")
		systemShows(t, m.sh("rm /run/reloaded; "+showPid), pid)
		m.unit("web", idles, "ExecStartPre=touch /run/edited", installed, "Alias=www.service")
		m.Fails("service.running", "name: web, reload: true", "not applicable")
		m.Apply("service.running", "name: web, reload: true, force: true")
		m.sh("rm /run/edited; mkdir /etc/systemd/system/web.service.d; printf '[Service]\\nExecStartPre=touch /run/added' >/etc/systemd/system/web.service.d/a.conf")
		m.Apply("service.running", "name: web")
		m.sh("rm /run/edited /run/added")
		m.Watched = false

		m.Converge("service.dead", "name: www, enable: false")
		m.sh("systemctl enable --runtime web")
		m.Unchanged("service.disabled", "name: web")
		m.Converge("service.enabled", "name: web")
		m.Converge("service.disabled", "name: web")
		systemShows(t, m.Converge("service.masked", "name: web"), "{'masked': {'old': False, 'new': True}}")
		m.Converge("service.masked", "name: web, runtime: true")
		m.Fails("service.running", "name: web", "masked")
		m.Converge("service.running", "name: web, unmask: true, unmask_runtime: true")
	})
}

func TestRealKindsOfUnit(t *testing.T) {
	underSystemd(t, func(m realSystem) {
		m.unit("broken", "Type=notify", "ExecStart=false", "Restart=always", "RestartSec=1h")
		m.unit("once", "Type=oneshot", "ExecStart=true")
		m.unit("stays", "Type=oneshot", "ExecStart=true", "RemainAfterExit=yes")
		m.unit("worker@", idles, installed)
		m.Fails("service.running", "name: broken", "broken.service failed")
		m.Converge("service.dead", "name: broken")
		m.Fails("service.running", "name: once", "does not run after its start")
		m.Converge("service.running", "name: stays, enable: true")
		m.Unchanged("service.disabled", "name: stays")

		m.Converge("service.running", "name: worker@a, enable: true")
		m.Converge("service.enabled", "name: worker@b")
		m.Converge("service.dead", "name: worker@a, enable: false")
		systemShows(t, m.sh("cd /etc/systemd/system/multi-user.target.wants; echo worker*"), "worker@b.service")
		systemShows(t, m.Call("service.available", "name: worker@").Result, "True")
		m.Converge("service.masked", "name: worker@.service")
		m.Fails("service.running", "name: worker@c", "masked")
		m.Converge("service.unmasked", "name: worker@")
	})
}

func TestRealTimedatectl(t *testing.T) {
	underSystemd(t, func(m realSystem) {
		m.sh(`printf '0.0 0 0\n0\nLOCAL\n' >/etc/adjtime`)
		systemShows(t, m.Converge("timezone.system", "name: Asia/Tokyo"), "{'timezone': 'Asia/Tokyo', 'utc': True}")
		systemShows(t, m.sh("timedatectl show -p Timezone -p LocalRTC; date +%Z"), "Timezone=Asia/Tokyo\nLocalRTC=no\nJST")
	})
}
