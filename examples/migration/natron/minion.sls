# Salt applies this, to put a Natron minion beside each of its own:
#
#   salt '*' state.apply natron.minion
#
# The packages go in salt://natron/packages, and the pillar key natron says which version and master to use.
{%- set natron = pillar['natron'] %}
{%- if grains['os_family'] == 'Debian' %}
{%-   set package = 'natron_%s_%s.deb' | format(natron.version, grains['osarch']) %}
{%- else %}
{%-   set package = 'natron-%s-1.%s.rpm' | format(natron.version, grains['cpuarch']) %}
{%- endif %}

natron-package:
  pkg.installed:
    - sources:
        - natron: salt://natron/packages/{{ package }}

natron-config:
  file.serialize:
    - name: /etc/natron/minion
    - makedirs: True
    - mode: '0600'
    - dataset:
        id: {{ grains['id'] | json }}
        master: {{ natron.master | json }}
        master_port: {{ natron.get('port', 4507) }}
        master_finger: {{ natron.finger | json }}

natron-grains:
  file.copy:
    - name: /etc/natron/grains
    - source: /etc/salt/grains
    - onlyif: test -f /etc/salt/grains
    - require:
        - file: natron-config

# Both minions get the schedule and the beacons of pillar, and only one should act on them.
natron-quiet:
  file.serialize:
    - name: /etc/natron/minion.d/beside-salt.conf
    - makedirs: True
    - dataset:
        schedule: {enabled: False}
        beacons: {enabled: False}

natron-folder:
  file.managed:
    - name: /etc/default/natron-minion
    - makedirs: True
    - contents: SALT_CONFIG_DIR=/etc/natron

natron-service:
  service.running:
    - name: natron-minion
    - enable: True
    - watch:
        - pkg: natron-package
        - file: natron-*
