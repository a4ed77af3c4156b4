# Moves a machine from Salt's minion to Natron's, under the same id:
#
#   salt web1 state.apply natron.switch
{%- from 'natron/move.jinja' import move %}

include:
  - natron.minion
{{ move('natron', [{'sls': 'natron.minion'}]) }}
