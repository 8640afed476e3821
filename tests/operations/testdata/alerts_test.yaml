rule_files: [../../../examples/cluster/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'perdure_ready{instance="a"}', values: 1x30}
      - {series: 'perdure_sessions{standing="paused",instance="a"}', values: 3x30}
      - {series: 'perdure_sessions{standing="paused",instance="b"}', values: 3x30}
      - {series: 'perdure_sessions{standing="doubt",instance="a"}', values: 1x5 0x25}
      - {series: 'perdure_archive_seals_total{perdure_failed="true"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PerdureTurnsPaused"}', value: 1}
          - {labels: '{alertname="PerdurePagesUnsealed"}', value: 1}
