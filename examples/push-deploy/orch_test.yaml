- name: a good release goes out in three waves
  mods: deploy
  pillar: &release {commit: abcdef0}
  minions: &fleet [web1, web2, web3, web4, web5, web6, web7, web8, db1]
  returns: [{step: install, after: 2m}]
  expect:
    install:
      duration: 6m
      jobs: [minions: [web1], minions: [web2, web3], minions: [web4, web5, web6, web7, web8]]
    keep: succeeded
    roll_back: skipped

- name: a failure in the second wave stops it, and rolls back the first two
  mods: deploy
  pillar: *release
  minions: *fleet
  returns: [{step: install, id: web3, fail: True}]
  status: failed
  expect:
    install: {status: failed, minions: [web1, web2, web3]}
    keep: blocked
    roll_back: {status: succeeded, minions: [web1, web2, web3]}

- name: a cancel rolls back too
  mods: deploy
  pillar: *release
  minions: *fleet
  returns: [{step: install, after: 2m}]
  events: [{after: 1m, command: cancel}]
  status: cancelled
  expect: {install: cancelled, roll_back: {status: succeeded, minions: [web1]}}

- name: a server that hangs meets the deadline
  mods: deploy
  pillar: *release
  minions: *fleet
  returns: [{step: install, id: web1, after: 1d}]
  status: failed
  expect: {install: {status: failed, duration: 30m}, roll_back: {minions: [web1]}}

- name: what is no commit reaches no server
  mods: deploy
  pillar: {commit: main}
  minions: *fleet
  status: failed
  expect: {is_commit: failed, install: {jobs: []}, roll_back: {jobs: []}}
