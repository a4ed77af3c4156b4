restart:
  salt.state:
    - tgt: {{ pillar.minion }}
    - sls: app.restart
    - max_targets: 1
    - retry: {attempts: 2, interval: 1}
    - deadline: 5m
page:
  salt.runner:
    - name: event.send
    - kwarg: {tag: page/on-call, data: {minion: {{ pillar.minion }}, run: {{ run.url | json }} }}
    - onfail: [restart]
may_reinstall:
  natron.approval:
    - not_requester: True
    - timeout: 1h
    - onfail: [restart]
reinstall:
  salt.state:
    - tgt: {{ pillar.minion }}
    - sls: app.reinstall
    - require: [may_reinstall]
