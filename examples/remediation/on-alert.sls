heal:
  runner.state.orchestrate:
    - args: [{mods: heal}, {pillar: {minion: {{ item.labels.minion }} }}]
