package cloud_test

import "testing"

func TestSecretsOfACallStayOutOfEventsAndJobs(t *testing.T) {
	s := running(t)
	s.write("srv/up.sls", "up: {salt.runner: [name: cloud.profile, prof: rack, instances: [a], deploy: False, kwarg: {password: hunter2}]}")
	s.ok("salt-run", "state.orch", "up").lacks("hunter2")
	s.ok("salt-run", "cloud.profile", "rack", "b", "deploy=False", "password=swordfish")
	s.ok("salt-run", "jobs.list_jobs").lacks("hunter2", "swordfish")
	s.eventsUpTo("salt/cloud/b/created").lacks("hunter2", "swordfish")
}
