# One notification has several alerts. Each that fires gets a run of its own.
- tag: salt/netapi/hook/alertmanager
  data:
    post:
      alerts:
        - {status: firing, labels: {alertname: AppDown, minion: web1}}
        - {status: firing, labels: {alertname: AppDown, minion: web2}}
        - {status: firing, labels: {alertname: DiskFull, minion: db1}}
  expect:
    - {fun: state.orchestrate, kwarg: {mods: heal, pillar: {minion: web1}}}
    - {fun: state.orchestrate, kwarg: {mods: heal, pillar: {minion: web2}}}
- after: 1m
  tag: salt/netapi/hook/alertmanager
  data: {post: {alerts: [{status: resolved, labels: {alertname: AppDown, minion: web1}}]}}
  expect: []
