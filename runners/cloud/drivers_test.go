package cloud_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/natronhq/natron/runners/cloud/digitalocean/dotest"
)

// TestContract is what every driver does, as its users see it.
func TestContract(t *testing.T) {
	for provider, driver := range map[string]string{"ocean": "digitalocean", "rack": "saltify"} {
		t.Run(driver, func(t *testing.T) { contract(running(t), provider, driver) })
	}
}

func contract(s *site, provider, driver string) {
	t := s.t
	filed := fmt.Sprintf(`%q: {%q: {`, provider, driver)
	for _, what := range []string{"sizes", "images", "locations"} {
		s.ok("salt-cloud", "--list-"+what, provider).has(filed)
	}
	s.ok("salt-cloud", "-p", provider, "web", "--test", "assess=True").has(`"action": "create"`)
	s.ok("salt-cloud", "-Q").has(filed + "}")

	s.ok("salt-cloud", "-p", provider, "web").has(`"deployed": true`)
	s.ok("salt", "web", "grains.item", "site", "size", "from", "salt-cloud").
		has(`"site": "`+provider, `"size": "small"`, `"from": ["cloud"]`, `"driver": "`+driver)
	s.ok("salt-cloud", "-Q").has(filed+`"web": {`, `"127.0.0.1"`)
	key := s.ok("salt-key", "-f", "web").text
	s.ok("salt-cloud", "-p", provider, "web").has("Already running")
	s.ok("salt-key", "-f", "web").has(key)

	s.ok("salt-cloud", "-p", provider, "web2", "--no-deploy").has(`"deployed": false`)
	s.fails("salt-cloud", "-a", "stop", "-y", "web2", "web3").has(`"Not Found": ["web3"]`, "No machine was acted on")
	s.fails("salt-cloud", "-d", "web").has("destroy web ", "nothing was changed")
	s.ok("salt-cloud", "-d", "-y", "web").has(filed + `"web": {`).lacks("notes")
	s.ok("salt-cloud", "-Q").has(`"web2"`).lacks(`"web"`)
	s.ok("salt-key", "-l", "accepted").lacks("web")
	s.fails("salt-cloud", "-d", "-y", "web").has("Not Found")

	events := s.eventsUpTo("salt/cloud/web/destroyed").lacks(dotest.Token).text
	for _, event := range []string{"creating", "waiting_for_ssh", "deploying", "created", "destroying", "destroyed"} {
		var found bool
		if _, events, found = strings.Cut(events, "\nsalt/cloud/web/"+event+" "); !found || strings.Contains(events, "/web/"+event+" ") {
			t.Fatalf("the event %s is missing, out of order or repeated", event)
		}
	}
	if commands := strings.Join(s.ssh.Commands(), "\n"); strings.Contains(commands, "web") {
		t.Errorf("the machine's name is on a command line:\n%s", commands)
	}
	s.ok("salt-cloud", "-p", provider, "web").has(`"deployed": true`)
}

func TestOneDropletWhateverTheAPIDoes(t *testing.T) {
	const create = "POST /v2/droplets"
	for name, faults := range map[string][]dotest.Fault{
		"throttled":          {{Request: create, Status: 429}, {Request: create, Status: 429}, {Request: "GET", Status: 429}},
		"lists fail":         {{Request: "GET /v2/droplets", Status: 503}, {Request: "GET /v2/images"}},
		"fails":              {{Request: create, Status: 500}},
		"fails, and creates": {{Request: create, Status: 500, Acts: true, Hidden: 2}},
		"drops, and creates": {{Request: create, Acts: true}},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t)
			s.api.Fail(faults...)
			s.ok("salt-cloud", "-p", "ocean", "web", "--no-deploy", "create_settle_time=3").has(`"public_ips": ["127.0.0.1"]`)
			s.wantDroplets(1, "web")
		})
	}
}

func TestDropletsWithGPUs(t *testing.T) {
	s := running(t)
	s.api.Add("plain")
	s.api.AddGPU("train")
	s.ok("salt-cloud", "-Q").has(`"plain"`, `"train"`)
	s.ok("salt-cloud", "-p", "ocean", "train").has("Already running")
	s.ok("salt-cloud", "-d", "-y", "train")
	s.wantDroplets(2, "plain")
}

func TestDropletsOfOthers(t *testing.T) {
	s := running(t)
	for _, name := range []string{"old", "twin", "twin", "z1", "z2"} {
		s.api.Add(name)
	}
	s.ok("salt-cloud", "-Q").has(`"old"`, `"twin (3)"`, `"z2"`)
	s.ok("salt-cloud", "-p", "ocean", "old").has("Already running")
	s.fails("salt-cloud", "-d", "-y", "twin", "old").has("several machines have this name")
	s.wantDroplets(5, "twin", "twin", "z1", "z2")

	s.ok("salt-cloud", "-p", "ocean", "web", "--no-deploy")
	s.api.Add("web")
	s.api.Fail(dotest.Fault{Request: http.MethodDelete, Status: 500})
	s.ok("salt-cloud", "-d", "-y", "web").has(`"id": "6"`)
	s.wantDroplets(7, "twin", "twin", "web", "z1", "z2")

	s.fails("salt-cloud", "-p", "ocean", "big", "size=huge").has("invalid size")
	s.fails("salt-cloud", "-p", "ocean", "big", "image=debian-12-x65").has("did you mean")
	s.ok("salt-cloud", "-p", "ocean", "big", "--no-deploy", "create_settle_time=3600")
}

func TestOnlyTheMachineMeantIsDestroyed(t *testing.T) {
	s := running(t)
	s.api.Add("old")
	s.ok("salt-cloud", "-p", "ocean", "web", "--no-deploy")
	s.api.Copy("copy")
	s.api.Copy("web")
	s.write("rack.map", "rack: [web, old]")
	s.fails("salt-cloud", "-m", "$DIR/rack.map", "-d", "-y").has("the map means one of rack:saltify", `"Not Found": ["old"]`)
	s.wantDroplets(4, "copy", "old", "web", "web")

	s.write("ocean.map", "ocean: [web, new]")
	s.ok("salt-cloud", "-m", "$DIR/ocean.map", "-Q").has(`"web": {"id": 2`, `"new": "Absent"`).lacks("old", "rack")
	s.ok("salt-cloud", "-m", "$DIR/ocean.map", "-d", "-y")
	s.wantDroplets(4, "copy", "old", "web")
}

func TestMasterKilledAtEachPhase(t *testing.T) {
	s := running(t)
	killAtEachPhase(s, "ocean", "3", func(names ...string) { s.wantDroplets(20, names...) })
}

// killAtEachPhase creates and destroys 20 machines. WantMachines checks which exist, and that no more ever did.
func killAtEachPhase(s *site, profile, settleTime string, wantMachines func(names ...string)) {
	t := s.t
	var names []string
	for i := range 20 {
		names = append(names, fmt.Sprintf("m%02d", i))
	}
	s.write("fleet.map", profile+":\n{% for i in range(20) %}\n  - m{{ '%02d' % i }}: {install_root: $DIR/machines/{{ i }}}\n{% endfor %}")
	points := []string{"requested", "sending", "created", "addressed", "key-accepted", "deployed", "answering"}
	for _, point := range points {
		s.write("doom-"+point, "")
	}
	result := s.ok("salt-cloud", "-m", "$DIR/fleet.map", "-P", "-y", "create_settle_time="+settleTime)
	if deployed := strings.Count(result.text, `"deployed": true`); deployed != 20 || s.crashes.Load() != int64(len(points)) {
		t.Fatalf("%d machines were deployed through %d crashes:\n%s", deployed, s.crashes.Load(), result.text)
	}
	wantMachines(names...)
	if answers := s.ok("salt", "*", "test.ping").text; strings.Count(answers, "true") != 20 {
		t.Errorf("not all minions answer:\n%s", answers)
	}
	s.ok("salt-cloud", "-m", "$DIR/fleet.map", "-P", "-y").lacks("deployed")

	s.write("doom-destroying", "")
	s.write("doom-destroyed", "")
	s.ok("salt-cloud", "-m", "$DIR/fleet.map", "-d", "-y").lacks("Not Found")
	wantMachines()
	s.ok("salt-key", "-l", "accepted").lacks("m0", "m1")
	if accepted := strings.Count(s.eventsUpTo("salt/cloud/m19/destroyed").text, "\nsalt/key {'result': True, 'act': 'accept'"); accepted != 20 {
		t.Errorf("%d keys were accepted, want 20", accepted)
	}
}
