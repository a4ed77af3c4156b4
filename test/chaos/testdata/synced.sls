{# The marker is in the result of the first state, and nowhere before it. #}
mark:
  cmd.run:
    - name: echo {{ pillar.marker }} | tr a-z A-Z
look:
  cmd.run:
    - name: echo trace=$(wc -c < {{ pillar.trace }})
