deploy:
  runner.state.orchestrate:
    - args: [{mods: deploy}, {pillar: {commit: {{ data.post.after }} }}]
