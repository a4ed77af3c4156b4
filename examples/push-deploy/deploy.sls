is_commit:
  natron.assert:
    - that: pillar.commit matches "^[0-9a-f]{7,40}$"
    - failhard: True
install:
  salt.state:
    - tgt: 'web*'
    - sls: app.install
    - pillar: {commit: {{ pillar.commit }} }
    - waves: [1, 25%, 100%]
    - max_targets: 20
    - deadline: 30m
    - failhard: True
keep:
  salt.state: [tgt: 'web*', sls: app.keep, require: [install]]
roll_back:
  salt.state:
    - tgt: __slot__:expr:steps.install.reached
    - tgt_type: list
    - sls: app.previous
    - onfail: [install]
    - when: steps.install.reached
    - undoes: [install]
    - always: True
