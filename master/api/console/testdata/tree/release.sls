{#- The test decides when "build" ends and whether "check" passes, by making files. #}
build:
  salt.function:
    - name: cmd.run
    - tgt: web1
    - timeout: 600
    - arg:
      - until test -e {{ pillar.dir | quote }}/built; do sleep 0.05; done; printf %s {{ pillar.note | quote }}

install:
  salt.state:
    - tgt: web*
    - timeout: 600
    - sls: motd
    - pillar:
        note: {{ pillar.note }}
    - require: [build]

gate:
  natron.approval:
    - name: {{ pillar.note }}
    - require: [install]

check:
  salt.function:
    - name: cmd.run
    - tgt: web2
    - timeout: 600
    - arg:
      - test -e {{ pillar.dir | quote }}/healthy
    - require: [gate]
