{% set label = pillar.label %}
{% set id = label.split(':')[1] %}
{% macro note(step, minion, then='true') %}
{{ step }}:
  salt.function:
    - name: cmd.run
    - tgt: {{ minion }}
    - arg: ['echo {{ label }}/{{ step }} $NATRON_JID >> $EFFECTS; {{ then }}']
{%- endmacro %}

{{ note('first', 'm0') }}

{{ note('left', 'm1', 'sleep 1') }}
    - parallel: True

right:
  salt.state:
    - tgt: m2
    - sls: [states]
    - pillar: {label: '{{ label }}/right'}
    - concurrent: True
    - parallel: True

{# Nothing but its requisites holds this step back. #}
{{ note('joined', 'm0') }}
    - require: [left, right]
    - parallel: True

announce:
  salt.runner:
    - name: event.send
    - tag: announced/{{ id }}
    - data: {id: master}

heard:
  salt.wait_for_event:
    - name: announced/{{ id }}
    - id_list: [master]

{# The first attempt fails. #}
{{ note('flaky', 'm3', '! mkdir $EFFECTS.' ~ id) }}
    - retry: {attempts: 2, interval: 2}

{{ note('last', 'm0') }}
    - require: [joined]
