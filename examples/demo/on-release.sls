# Try: natron event send shop/release version=1.4
start_release:
  runner.state.orchestrate:
    - args:
      - mods: release
      - pillar:
          version: {{ data['version'] }}
          journal: {{ data.get('journal', '/dev/null') }}
