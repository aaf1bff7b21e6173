# For promtool. Each rule fires on its trouble, once however many workers report it, and not on a look-alike.
rule_files: [../../infra/prometheus/rules.yml]
evaluation_interval: 1m

tests:
  - name: one worker stops, and then the other
    interval: 1m
    input_series:
      - { series: 'up{job="railpulse",instance="a"}', values: 1x4 0x20 }
      - { series: 'up{job="railpulse",instance="b"}', values: 1x25 }
      - { series: 'railpulse_ready{job="railpulse",instance="a"}', values: 1x4 stale }
      - { series: 'railpulse_ready{job="railpulse",instance="b"}', values: 1x14 0x10 }
    promql_expr_test:
      - { eval_time: 7m, expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', exp_samples: [] }
      - eval_time: 10m
        expr: *firing
        exp_samples: [{ labels: '{alertname="RailpulseWorkerDown"}', value: 1 }]
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - { labels: '{alertname="RailpulseWorkerDown"}', value: 2 }
          - { labels: '{alertname="RailpulseDown"}', value: 1 }

  - name: look-alikes of trouble
    interval: 1m
    input_series:
      - { series: railpulse_ready, values: 1x90 }
      - { series: 'railpulse_last_tick_seconds{stream="taps"}', values: 0+60x90 }
      # A backlog that is being worked off.
      - { series: 'railpulse_consumer_lag_records{stream="taps"}', values: 1000000-10000x90 }
      # A night, with one stray record a minute.
      - { series: 'railpulse_event_time_delay_seconds{stream="taps"}', values: 3600+60x90 }
      - { series: 'railpulse_events_total{stream="taps",outcome="counted"}', values: 5000x90 }
      - { series: 'railpulse_events_total{stream="taps",outcome="rejected"}', values: 0+1x90 }
      # 4 % rejected, as two workers report it.
      - { series: 'railpulse_events_total{stream="queries",outcome="counted",instance="a"}', values: 0+960x90 }
      - { series: 'railpulse_events_total{stream="queries",outcome="rejected",instance="a"}', values: 0+40x90 }
      - { series: 'railpulse_events_total{stream="queries",outcome="counted",instance="b"}', values: 0+960x90 }
      - { series: 'railpulse_events_total{stream="queries",outcome="rejected",instance="b"}', values: 0+40x90 }
      - { series: 'railpulse_lost_records_total{stream="taps"}', values: 0x90 }
      - { series: 'railpulse_outbox_entries{stream="taps"}', values: 0x76 3 2 1 1 }
      - { series: 'railpulse_commit_seconds_bucket{stream="taps",le="1.0"}', values: 0+999x90 }
      - { series: 'railpulse_commit_seconds_bucket{stream="taps",le="2.5"}', values: 0+1000x90 }
      - { series: 'railpulse_commit_seconds_bucket{stream="taps",le="+Inf"}', values: 0+1000x90 }
      - { series: 'railpulse_delivery_failing{target="duty"}', values: 0x77 1x3 }
      - { series: railpulse_forecast_fallen_back, values: 0x70 1x20 }
      - { series: 'railpulse_model_age_seconds{model="flow"}', values: 604800x90 }
      - { series: 'railpulse_model_refit_failed{model="flow"}', values: 0x90 }
    promql_expr_test:
      - { eval_time: 80m, expr: *firing, exp_samples: [] }

  - name: every other trouble at once
    interval: 1m
    input_series:
      - { series: railpulse_ready, values: 1x90 }
      - { series: 'railpulse_last_tick_seconds{stream="taps",instance="a"}', values: 0+60x9 540x80 }
      - { series: 'railpulse_last_tick_seconds{stream="taps",instance="b"}', values: 0+60x9 540x80 }
      - { series: 'railpulse_consumer_lag_records{stream="taps",instance="a"}', values: 0+500x90 }
      - { series: 'railpulse_consumer_lag_records{stream="taps",instance="b"}', values: 0+500x90 }
      - { series: 'railpulse_event_time_delay_seconds{stream="taps"}', values: 28800x90 }
      - { series: 'railpulse_events_total{stream="taps",outcome="counted"}', values: 0+920x90 }
      - { series: 'railpulse_events_total{stream="taps",outcome="rejected",reason="bad_time"}', values: 0+40x90 }
      - { series: 'railpulse_events_total{stream="taps",outcome="rejected",reason="bad_json"}', values: 0+40x90 }
      - { series: 'railpulse_lost_records_total{stream="taps"}', values: 0x9 12x80 }
      - { series: 'railpulse_outbox_entries{stream="taps"}', values: 1x90 }
      - { series: 'railpulse_commit_seconds_bucket{stream="taps",le="1.0"}', values: 0+900x90 }
      - { series: 'railpulse_commit_seconds_bucket{stream="taps",le="2.5"}', values: 0+1000x90 }
      - { series: 'railpulse_commit_seconds_bucket{stream="taps",le="+Inf"}', values: 0+1000x90 }
      - { series: 'railpulse_delivery_failing{target="duty"}', values: 1x90 }
      - { series: railpulse_forecast_fallen_back, values: 1x90 }
      - { series: 'railpulse_model_age_seconds{model="flow"}', values: 3456000x90 }
      - { series: 'railpulse_model_refit_failed{model="daily"}', values: 1x90 }
    promql_expr_test:
      - eval_time: 80m
        expr: *firing
        exp_samples:
          - { labels: '{alertname="RailpulseTickStalled"}', value: 1 }
          - { labels: '{alertname="RailpulseFallingBehind"}', value: 1 }
          - { labels: '{alertname="RailpulseEventsLate"}', value: 1 }
          - { labels: '{alertname="RailpulseManyRejects"}', value: 1 }
          - { labels: '{alertname="RailpulseRecordsLost"}', value: 1 }
          - { labels: '{alertname="RailpulseOutboxStuck"}', value: 1 }
          - { labels: '{alertname="RailpulseSlowCommits"}', value: 1 }
          - { labels: '{alertname="RailpulseDeliveryFailing"}', value: 1 }
          - { labels: '{alertname="RailpulseForecastFallenBack"}', value: 1 }
          - { labels: '{alertname="RailpulseModelStale"}', value: 2 }
    alert_rule_test:
      - eval_time: 80m
        alertname: RailpulseDeliveryFailing
        exp_alerts:
          - exp_labels: { severity: critical, target: duty }
            exp_annotations: { summary: Alerts are not reaching duty. Run `railpulse doctor`. }
