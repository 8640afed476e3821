# Prometheus alert rules for the processes that are started with --metrics. The runbook says what to do about each.
# Every process reports the same figures for the namespace, so these take the largest.
groups:
  - name: perdure
    rules:
      - alert: PerdureNotReady
        expr: perdure_ready == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Temporal or the archive. Its log says which."
      - alert: PerdureUnwatched
        expr: absent(perdure_ready)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No Perdure process reports its metrics.
      - alert: PerdureTurnsPaused
        expr: max(perdure_sessions{standing="paused"}) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "{{ $value }} sessions wait out an outage of a provider, a tool's service or the archive."
      - alert: PerdureApprovalWaitsLong
        expr: max(perdure_oldest_approval_age_seconds) > 86400
        labels: {severity: ticket}
        annotations:
          summary: "The oldest approval has waited {{ $value | humanizeDuration }}."
      - alert: PerdureDoubtsOpen
        expr: max(perdure_sessions{standing="doubt"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} sessions have a call of which nobody knows whether it happened."
      - alert: PerdureTurnsFailed
        expr: max(perdure_sessions{standing="failed"}) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "The latest turn of {{ $value }} sessions failed, and has not been resumed."
      - alert: PerdurePagesUnsealed
        expr: sum(increase(perdure_archive_seals_total{perdure_failed="true"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Finished turns cannot be copied to the archive, so only Temporal has them.
