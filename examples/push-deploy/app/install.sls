release:
  file.managed: [name: {{ opts.root_dir }}/release, contents: {{ pillar.commit | json }}]
healthy:
  cmd.run: [name: test ! -e unhealthy, cwd: {{ opts.root_dir }}, require: [release]]
