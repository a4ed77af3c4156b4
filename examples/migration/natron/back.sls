# Moves a machine back to Salt's minion, which must still be installed:
#
#   salt web1 state.apply natron.back
{%- from 'natron/move.jinja' import move %}
{{ move('salt') }}
