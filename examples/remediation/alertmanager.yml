route: {receiver: natron, group_by: [alertname], group_wait: 1s, group_interval: 1s}
receivers:
  - name: natron
    webhook_configs:
      - url: http://127.0.0.1:8000/hook/alertmanager
        http_config: {authorization: {credentials_file: token}}
