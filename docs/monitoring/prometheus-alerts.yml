# Alert rules for Natron. Name this file under rule_files in prometheus.yml.
# Each master, or each cluster with all of its members, is taken to be one job whose name begins with "natron".
groups:
  - name: natron-master
    rules:
      - alert: NatronMasterDown
        expr: up{job=~"natron.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The master {{ $labels.instance }} cannot be scraped.'
          description: It is down, or it has no leader to check the scrape's token. See its /readyz.
      - alert: NatronNoLeader
        expr: max by (job) (natron_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: 'No master of {{ $labels.job }} leads.'
          description: Nothing is stored or started. Run natron status.
      - alert: NatronStoreFull
        expr: natron_store_full == 1
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} refuses new events for lack of space.'
          description: Free some disk, or raise max_storage.
      - alert: NatronStoreDamaged
        expr: natron_damaged_places > 0
        labels: {severity: critical}
        annotations:
          summary: 'The store of {{ $labels.instance }} is damaged in {{ $value }} places.'
          description: Run natron status, and check the disk.
      - alert: NatronCommitsSlow
        expr: histogram_quantile(0.99, rate(natron_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Commits on {{ $labels.instance }} take {{ $value | humanizeDuration }}.'
          description: Check the disk, and the network between the members.
      - alert: NatronUnreadEventsRemoved
        expr: increase(natron_unread_records_removed_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: max_storage has removed records that a sink or a subscriber had not read.
          description: Run natron event cursors.
      - alert: NatronClockStepped
        expr: increase(natron_clock_steps_total[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: 'The wall clock of {{ $labels.instance }} has jumped.'
      - alert: NatronGitRemoteStale
        expr: natron_git_fetch_age_seconds > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot fetch {{ $labels.remote }}.'
  - name: natron-work
    rules:
      - alert: NatronRuleBehind
        expr: natron_rule_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'A reaction of {{ $labels.rule }} has waited for {{ $value | humanizeDuration }}.'
          description: Run natron rules queue.
      - alert: NatronReactionFailed
        expr: increase(natron_rule_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'A reaction of {{ $labels.rule }} has failed.'
      - alert: NatronBreakerTripped
        expr: natron_pause_start_time_seconds{user="breaker"}
        labels: {severity: warning}
        annotations:
          summary: 'The breaker of {{ $labels.rule }} has tripped.'
          description: Find the cause, then run natron rules resume.
      - alert: NatronPauseForgotten
        expr: time() - natron_pause_start_time_seconds > 3600 and natron_pause_end_time_seconds == 0
        labels: {severity: warning}
        annotations:
          summary: 'A pause by {{ $labels.user }} has no end, and has lasted {{ $value | humanizeDuration }}.'
      # The first run of an SLS makes a new series, in which increase() sees no rise. The second half finds that one.
      - alert: NatronRunFailed
        expr: >-
          increase(natron_run_duration_seconds_count{status="failed"}[10m]) > 0
          or (natron_run_duration_seconds_count{status="failed"} > 0
            unless last_over_time(natron_run_duration_seconds_count{status="failed"}[1h] offset 10m))
        labels: {severity: warning}
        annotations:
          summary: 'The orchestration {{ $labels.sls }} has failed.'
          description: Run natron orch list.
      - alert: NatronMinionsDisconnected
        expr: natron_minion_keys{state="accepted"} - ignoring (state) natron_minions_connected > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} accepted minions are not connected.'
          description: Run salt-run manage.down.
      - alert: NatronSaltPortAtLimit
        expr: increase(natron_salt_refused_connections_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} refuses connections to its {{ $labels.port }}.'
  - name: natron-connections
    rules:
      - alert: NatronConnectionDown
        expr: natron_connection_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.kind }} {{ $labels.name }} is down.'
          description: natron connections shows the cause.
      - alert: NatronSinkBehind
        expr: natron_connection_lag_seconds{kind="sink"} > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The sink {{ $labels.name }} is {{ $value | humanizeDuration }} behind.'
      - alert: NatronSourceBehind
        expr: natron_connection_lag{kind="source"} > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value }} messages wait for the source {{ $labels.name }}.'
      - alert: NatronConnectionRefusals
        expr: increase(natron_connection_refused_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.kind }} {{ $labels.name }} has met messages that are invalid or were refused.'
          description: Each has an event that gives the cause.
