first:
  file.managed:
    - name: {{ opts.root_dir }}/motd
    - contents: hello

second:
  file.append:
    - name: {{ opts.root_dir }}/motd
    - text: {{ pillar.note }}
