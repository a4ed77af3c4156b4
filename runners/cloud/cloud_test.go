package cloud_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/runners/cloud/digitalocean/dotest"
)

func TestWithoutAMaster(t *testing.T) {
	s := configured(t)
	s.ok("salt-cloud", "-u").has("nothing to fetch")
	s.ok("salt-cloud", "--list-sizes", "all").has("s-2vcpu-4gb")
	s.ok("salt-cloud", "--list-profiles", "saltify").has(`{"rack": {"saltify": ["rack"]}}`)
	s.fails("salt-cloud", "-p", "ocean", "web").has("no master is running")
	s.fails("salt-cloud", "-Q").has("no master is running")
}

func TestRefusedBeforeAnyMachineIsTouched(t *testing.T) {
	s := running(t)
	s.write("cloud.deploy.d/moved.sh", "\ufeff\r\n<!DOCTYPE html>\r\n<html>Moved</html>")
	s.write("cloud.profiles.d/bad.conf", "loop: {extends: loop}\norphan: {extends: oceam}\n")
	s.ok("salt-run", "salt.cmd", "saltutil.wheel", "key.preseed", "taken", bus.NewKey().Public())
	for want, words := range map[string][]string{
		"is an HTML page":               {"-p", "ocean", "web", "script=moved"},
		"there is no deploy script":     {"-p", "ocean", "web", "script=missing"},
		"lacks the flag -S":             {"-p", "ocean", "web", "--script-args=-PS"},
		"lacks the argument":            {"-p", "ocean", "web", "preflight_cmds=[a]"},
		"ret_port is 0":                 {"-p", "ocean", "web", "make_master=True", "master={ret_port: 0}"},
		"master_finger is not this":     {"-p", "ocean", "web", "master_finger=ab:cd"},
		"the SSH key":                   {"-p", "ocean", "web", "key_filename=/no/such/key"},
		"already has a key":             {"-p", "ocean", "taken"},
		"is not allowed":                {"-p", "ocean", "web*"},
		"bad.conf:1: the profile loop":  {"-p", "loop", "web"},
		"bad.conf:2: the profile orpha": {"-p", "orphan", "web"},
	} {
		s.fails(append([]string{"salt-cloud"}, words...)...).has(want)
	}
	for want, text := range map[string]string{
		"require each other": "{ocean: [a: {requires: [b]}, b: {requires: a}]}",
		"not in the map":     "{ocean: [a: {requires: [c]}]}",
		"names no master":    "{rack: [a: {make_master: True, minion: {master: }}, b: {minion: {master: }}]}",
		"named twice":        "{ocean: [a], rack: a}",
	} {
		s.fails("salt-run", "cloud.map_run", "map_data="+text, "test=True").has(want)
	}
	s.wantDroplets(0)
	if commands := s.ssh.Commands(); len(commands) > 0 {
		t.Errorf("a machine was touched: %q", commands)
	}
}

func TestOptionsMergeDeeplyAndHideSecrets(t *testing.T) {
	s := running(t)
	s.ok("salt-run", "cloud.profile", "ocean", "a,b", "test=True").has(`"b": {"options"`).lacks("action")
	s.write("one.map", "ocean:\n  web:\n    minion: {grains: {role: map, tier: map, db_password: hunter2}}\n    master:\n")
	s.ok("salt-run", "cloud.map_run", "one.map", "test=True", "script_args=-P -R example.org git v3006",
		"minion={grains: {tier: kwarg, zone: kwarg}}", "opts={minion: {grains: {zone: opts}}}").
		has(`"from": ["cloud"], "site": "ocean", "size": "small", "role": "map", "tier": "kwarg"`, `"zone": "opts"`, "no effect", "-P -R git v3006").
		lacks(dotest.Token, "hunter2")
	s.wantDroplets(0)

	s.ok("salt-cloud", "-m", "$DIR/one.map", "-y", "sudo_password=swordfish").lacks("hunter2", "swordfish")
	output{t, s.read("machines/only/etc/salt/minion")}.has("db_password: hunter2", "master_finger: ")
	s.eventsUpTo("salt/cloud/web/created").lacks(dotest.Token, "hunter2", "swordfish")
	s.ok("salt-run", "jobs.list_jobs").has("cloud.map_run").lacks(dotest.Token, "hunter2", "swordfish")
}

func TestDryRunOfAStepShowsTheMergedOptions(t *testing.T) {
	s := running(t)
	s.write("srv/hubs.sls", `
hubs:
  salt.runner:
    - name: cloud.profile
    - parallel: True
    - prof: ocean
    - provider: ocean
    - instances: [a, b]
    - test: False
    - kwarg: {script_args: -M, password: swordfish}
    - opts: {minion: {id: x, master: localhost}, master: {master_id: hub}}
`)
	s.ok("salt-run", "state.orch", "hubs", "test=True").
		has(`"result": null`, `"b": {"options"`, `"master_id": "hub"`, `"site": "ocean"`).lacks(dotest.Token, "swordfish")
	s.ok("salt-run", "event.send", "end", "{}")
	s.eventsUpTo("end").lacks("salt/cloud/", "swordfish")
	s.wantDroplets(0)
}

func TestSuccessMeansThatTheMinionAnswered(t *testing.T) {
	s := running(t)
	s.write("cloud.deploy.d/idle.sh", "true\n")
	s.fails("salt-cloud", "-p", "ocean", "web", "script=idle", "wait_for_minion_timeout=0.5").has("did not answer")
	s.eventsUpTo("natron/cloud/web/failed").lacks("salt/cloud/web/created")

	s.write("cloud.deploy.d/own.sh", "#!/bin/sh\r\necho {{ vm.name }} \"$1\" $COLOUR >$DIR/ran\r\n"+
		"natron minion --pid-file $DIR/machines/only/var/lib/natron/install/minion.pid &\r\n")
	s.ok("salt-cloud", "-p", "ocean", "web", "script=own", "--script-args='a; b'", "script_env={COLOUR: teal}").has(`"deployed": true`)
	output{t, s.read("ran")}.has("web a; b teal")
	s.wantDroplets(1, "web")
}

func TestARerunFinishesAMap(t *testing.T) {
	s := running(t)
	const machines = `
ocean:
  - front: {install_root: $DIR/machines/front, requires: [db]}
  - db: {install_root: $DIR/machines/db, ssh_connect_timeout: 0, ssh_port: DB_PORT}
  - cache: {install_root: $DIR/machines/cache}
`
	s.write("srv/site.map", strings.Replace(machines, "DB_PORT", freePort(), 1))
	s.fails("salt-cloud", "-m", "salt://site.map", "-y").has("requires db, which failed", "connection refused", `"deployed": true`)
	s.wantDroplets(2, "cache", "db")
	s.ok("salt-key", "-L").has(`"minions": ["cache"]`)

	s.write("srv/site.map", strings.Replace(machines, "DB_PORT", "$SSH", 1))
	s.ok("salt-cloud", "-m", "salt://site.map", "-P", "-y").has(`"cache": {"Message": "Already running"}`)
	s.wantDroplets(3, "cache", "db", "front")
}

func TestCallsJoinALiveCreation(t *testing.T) {
	s := running(t)
	var calls sync.WaitGroup
	call := func(options ...string) {
		calls.Go(func() {
			if said, code := s.run(t.Context(), append([]string{"salt-cloud", "-p", "ocean", "web"}, options...)...); code != 0 {
				t.Errorf("a call ended with %d: %s", code, said)
			}
		})
	}
	// It waits at a closed port, until the later calls bring the right one.
	call("ssh_port=" + freePort())
	s.eventsUpTo("salt/cloud/web/waiting_for_ssh")
	call()
	call()
	calls.Wait()
	s.wantDroplets(1, "web")
	if created := strings.Count(s.eventsUpTo("salt/cloud/web/created").text, "/web/creat"); created != 2 {
		t.Errorf("creating and created were announced %d times in all", created)
	}
}

func TestChangedHostKeyAndMissingBinary(t *testing.T) {
	s := running(t)
	s.fails("salt-cloud", "-p", "rack", "web", "binary_dir=$DIR/srv").has("has no natron-linux-pretend")
	s.ssh.ChangeHostKey(t)
	s.fails("salt-cloud", "-p", "rack", "web").has("host key has changed")
}

func TestSystemdStartsTheMinion(t *testing.T) {
	s := running(t)
	must(t, os.MkdirAll(filepath.Join(s.dir, "machines/only/run/systemd/system"), 0o755))
	s.write("bin/systemctl", "#!/bin/sh\necho \"$*\" >>$DIR/systemctl\n")
	s.fails("salt-cloud", "-p", "rack", "web", "wait_for_minion_timeout=0.2").has("did not answer")
	s.ok("salt-cloud", "-d", "-y", "web")
	output{t, s.read("systemctl")}.has("daemon-reload\nenable salt-minion.service\nrestart salt-minion.service\ndisable --now salt-minion.service\n")
	output{t, s.read("machines/only/etc/systemd/system/salt-minion.service")}.has("/usr/local/bin/natron minion\n")
}

func TestAMinionOfItsOwnNewMaster(t *testing.T) {
	s := running(t)
	port := freePort()
	s.ok("salt-cloud", "-p", "rack", "hub", "--script-args=-M",
		"minion={id: x, master: localhost, master_port: "+port+"}", "master={master_id: y, interface: 127.0.0.1, ret_port: "+port+"}")
	output{t, s.read("machines/only/etc/salt/master")}.has("master_id: ")
	s.ok("salt", "-c", "$DIR/machines/only/etc/salt", "x", "grains.item", "site").has(`"site": "rack"`)
	s.ok("salt-key", "-L").lacks(`"x"`, "hub")
}

func TestStates(t *testing.T) {
	s := running(t)
	s.write("srv/up.sls", `
web:
  cloud.profile: [profile: ocean, minion: {grains: {by: state}}]
bare:
  cloud.present: [cloud_provider: ocean, size: s-1vcpu-1gb, image: 4, deploy: False]
`)
	s.write("srv/down.sls", "web: cloud.absent\nbare: cloud.absent\n")
	s.ok("salt-run", "state.orch", "up", "test=True").has("is to be brought up").lacks(dotest.Token)
	s.wantDroplets(0)
	s.ok("salt-run", "state.orch", "up").has("web was brought up", "bare was brought up")
	s.ok("salt", "web", "grains.get", "by").has("state")
	s.ok("salt-run", "state.orch", "up").lacks("brought up")
	s.ok("salt-run", "state.orch", "down", "test=True").has("is to be destroyed")
	s.wantDroplets(2, "bare", "web")
	s.ok("salt-run", "state.orch", "down").has("was destroyed")
	s.ok("salt-run", "state.orch", "down").lacks("destroyed")
	s.wantDroplets(2)
}

func TestEventTextStaysData(t *testing.T) {
	s := running(t)
	s.write("srv/new.sls", `
new:
  runner.cloud.profile:
    - prof: rack
    - instances: {{ data.name }}
    - minion: {grains: {note: {{ data.note }} }}
`)
	s.write("master.d/reactor.conf", "reactor: [new: [salt://new.sls]]\n")
	s.write("doom-requested", "") // for a master that has read the rule
	s.ok("salt-cloud", "-p", "rack", "restart", "--no-deploy")
	s.ok("salt-run", "event.send", "new", `{"name": "a,b", "note": "n"}`)
	s.ok("salt-run", "event.send", "new", `{"name": "it's;$x", "note": "x\nmaster: elsewhere"}`)
	s.eventsUpTo("salt/cloud/it's;$x/created").lacks("salt/cloud/a")
	s.ok("salt", "it's;$x", "grains.get", "note").has(`"x\nmaster: elsewhere"`)
}
