{#- The application is a status page in the minion's own folder, which natron dev throws away. #}
status_page:
  file.managed:
    - name: {{ opts['root_dir'] }}/app/status
    - makedirs: True
    - contents: {{ 'failing' if pillar.get('broken') else 'healthy' }}

release:
  grains.present:
    - value: {{ pillar['version'] | json }}
    - require: [status_page]
