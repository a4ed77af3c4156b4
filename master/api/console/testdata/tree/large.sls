{#- 200 steps: a chain of 66, a fan of 66, a chain of 66, and two that have children. #}
{%- for i in range(66) %}
drain_production_frontend_{{ ["eu", "us"][i % 2] }}_web{{ i // 2 }}_from_the_load_balancer:
  test.nop
{%- endfor %}
{%- for i in range(66) %}
upgrade_production_frontend_web{{ i }}:
  test.nop:
    - parallel: True
{%- endfor %}

roll_out:
  salt.function:
    - name: test.ping
    - tgt: web*
    - waves: [1]
    - timeout: 60
    - require: [test: upgrade_*]
{%- for i in range(66) %}

restore_production_frontend_web{{ i }}:
  test.nop
{%- endfor %}

migrate:
  test.configurable_test_state:
    - for_each: [{% for i in range(120) %}tenant_in_production_{{ i }}, {% endfor %}]
    - concurrency: 120
    - changes: False
    - result: '__slot__:expr:index != 110'
    - comment: '__slot__:expr:"about " + item'
