- name: a restart is enough
  mods: heal
  pillar: {minion: web1}
  minions: [web1, web2]
  expect:
    restart: {status: succeeded, minions: [web1]}
    page: skipped
    reinstall: skipped

- name: a restart that fails twice pages, and a person allows a reinstall
  mods: heal
  pillar: {minion: web1}
  minions: [web1]
  returns: [{step: restart, fail: True}]
  events:
    - {after: 10m, expect: {may_reinstall: waiting}}
    - {approve: may_reinstall, user: ada}
  status: failed
  expect:
    restart: {status: failed, attempts: 2}
    page: {jobs: [{fun: event.send, kwarg: {tag: page/on-call, data: {minion: web1}}}]}
    reinstall: {status: succeeded, jobs: [{arg: [app.reinstall], minions: [web1]}]}

- name: a restart that hangs is ended, and with no answer nothing is reinstalled
  mods: heal
  pillar: {minion: web1}
  minions: [web1]
  returns: [{step: restart, after: 1d}]
  status: failed
  expect:
    restart: {status: failed, duration: 5m}
    page: succeeded
    may_reinstall: {status: failed, duration: 1h}
    reinstall: {jobs: []}

- name: the alert is resolved while the run waits for a person
  mods: heal
  pillar: {minion: web1}
  minions: {web1: {down: True}}
  events: [{after: 20m, command: cancel}]
  status: cancelled
  expect: {page: succeeded, may_reinstall: cancelled, reinstall: {jobs: []}}
