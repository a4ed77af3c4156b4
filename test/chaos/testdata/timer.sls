pause:
  salt.wait_for_event:
    - name: never/sent
    - id_list: [nobody]
    - timeout: {{ pillar.seconds }}
