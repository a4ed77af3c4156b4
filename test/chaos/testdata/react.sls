{% set _, minion, id = tag.split('/') %}
{% if id.startswith('run-') %}
run:
  runner.state.orch:
    - args: [{mods: run}, {pillar: {label: 'fx:{{ id }}'}}]
{% else %}
{# The pause gives a kill something to hit, and the answer gives a flipped bit something. #}
job:
  local.cmd.run:
    - tgt: {{ minion }}
    {#- A job that a Salt minion has lost gets its verdict only after its ttl. #}
    - ttl: {{ 5 if id.startswith('hasty-') else 30 if minion.startswith('s') else 300 }}
    - arg: ['echo fx:{{ id }} $NATRON_JID >> $EFFECTS; sleep 0.2; printf %s%s answer: {{ id }}.']
{% endif %}
