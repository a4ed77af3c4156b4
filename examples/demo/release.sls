{#- The pillar came from an event, so it is quoted wherever a shell reads it. #}
{%- set version = pillar['version'] | quote %}
{%- set journal = pillar['journal'] | quote %}
{%- set webs = ['web1', 'web2'] %}

migrate:
  salt.function:
    - name: cmd.run
    - tgt: db1
    - arg:
      - echo migrate db1 >> {{ journal }}; echo schema ready for {{ version }}

{%- for web in webs %}

install_{{ web }}:
  salt.function:
    - name: cmd.run
    - tgt: {{ web }}
    - arg:
      - echo install {{ web }} >> {{ journal }}; sleep 1; echo installed {{ version }}
    - parallel: True
    - require:
      - salt: migrate
{%- endfor %}

{%- for web in webs %}

switch_{{ web }}:
  salt.function:
    - name: cmd.run
    - tgt: [{{ web }}]
    - tgt_type: list
    - arg:
      - echo switch {{ web }} >> {{ journal }}; echo serving {{ version }}
    - require:
      - salt: install_*
{%- endfor %}
