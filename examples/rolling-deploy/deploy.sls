{#- Gives each web server a release in turn. One that fails its health check is rolled back, and those after it are left
    alone. Try it:

      natron dev examples/rolling-deploy
      natron run state.orch deploy pillar='{version: "1.0"}' lock=web
      natron run state.orch deploy pillar='{version: "2.0", breaks_on: web2}' lock=web
#}
{%- set hosts = ['web1', 'web2'] %}

{%- for host in hosts %}

previous_{{ host }}:
  salt.function:
    - name: grains.get
    - tgt: {{ host }}
    - arg: [release]
    {%- if not loop.first %}
    - require: [check_{{ loop.previtem }}]
    {%- endif %}

install_{{ host }}:
  salt.state:
    - tgt: {{ host }}
    - sls: app
    - pillar:
        version: {{ pillar['version'] | json }}
        broken: {{ pillar.get('breaks_on') == host }}
    - require: [previous_{{ host }}]

check_{{ host }}:
  salt.state:
    - tgt: {{ host }}
    - sls: app.check
    - retry: {attempts: 3, interval: 0.2}
    - require: [install_{{ host }}]

roll_back_{{ host }}:
  salt.state:
    - tgt: {{ host }}
    - sls: app
    - pillar:
        version: __slot__:expr:steps.previous_{{ host }}.changes.ret.{{ host }}
    - onfail: [check_{{ host }}]
    - undoes: [install_{{ host }}]
    {#- A server that was never reached, or had no release, has nothing to go back to. #}
    - when: steps.previous_{{ host }}.changes.ret.{{ host }}
{%- endfor %}
