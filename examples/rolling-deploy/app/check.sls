healthy:
  cmd.run:
    - name: grep -qx healthy status
    - cwd: {{ opts['root_dir'] }}/app
