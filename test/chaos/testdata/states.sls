{% for part in ['one', 'two'] %}
{{ part }}:
  cmd.run:
    - name: echo {{ pillar.label }}/{{ part }} $NATRON_JID >> $EFFECTS; sleep 0.3
{% endfor %}
