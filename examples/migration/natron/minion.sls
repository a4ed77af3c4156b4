# Installs Natron's minion beside Salt's, and does not start it. Salt's minion applies this:
#
#   salt web1 state.apply natron.minion
#
# The packages go in salt://natron/packages, and the pillar key natron has their version and the master's fingerprint.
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

natron-directory:
  file.directory:
    - name: /etc/natron
    - mode: '0700'

# The two minions differ only in master_finger, so Natron's begins with a copy of Salt's configuration.
{%- for name in ['minion', 'minion.d', 'grains'] %}
natron-copy-{{ name }}:
  file.copy:
    - name: /etc/natron/{{ name }}
    - source: /etc/salt/{{ name }}
    - onlyif: test -e /etc/salt/{{ name }}
    - require:
        - file: natron-directory
    - require_in:
        - file: natron-config
{%- endfor %}

natron-config:
  file.serialize:
    - name: /etc/natron/minion.d/zz-natron.conf
    - makedirs: True
    - dataset:
        id: {{ grains['id'] | json }}
        master_finger: {{ natron.finger | json }}

natron-folder:
  file.managed:
    - name: /etc/default/natron-minion
    - makedirs: True
    - contents: SALT_CONFIG_DIR=/etc/natron
