start:
  runner.state.orchestrate:
    - args:
      - mods: release
      - pillar:
          note: {{ data.note }}
          dir: {{ data.dir }}
