{%- for stage in range(3) %}
{%- for i in range(100) %}
stage{{ stage }}_{{ i }}:
  test.nop:
    - parallel: True
    {%- if stage %}
    - require: [test: stage{{ stage - 1 }}_*]
    {%- endif %}
{%- endfor %}
{%- endfor %}

everyone:
  salt.function:
    - name: test.ping
    - tgt: '*'
    - timeout: 2
    - require: [test: stage2_*]
