{%- do salt['file.touch'](data.data.path) %}
answer:
  local.test.echo:
    - tgt: {{ data.id }}
    - arg: [{{ data.data.path }}]
