# Natron applies this, to take over from Salt's minion:
#
#   natron exec -c /etc/natron '*' state.apply natron.switch

salt-stopped:
  service.dead:
    - name: salt-minion
    - enable: False

natron-active:
  file.absent:
    - name: /etc/natron/minion.d/beside-salt.conf
    - require:
        - service: salt-stopped

natron-restarted:
  service.running:
    - name: natron-minion
    - watch:
        - file: natron-active
