tell:
  local.test.echo:
    - tgt: {{ data.build.host }}
    - arg: [built]
