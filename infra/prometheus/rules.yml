# On the service itself. Alerts on passengers come from railpulse: see docs/control-room/alerts.md.
# Every worker reports the whole service's figures, so they are taken once, with `max`.
groups:
  - name: railpulse
    rules:
      - alert: RailpulseDown
        expr: absent(railpulse_ready == 1)
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No worker can count. Run `railpulse doctor`.

      - alert: RailpulseWorkerDown
        expr: up{job="railpulse"} == 0 or railpulse_ready == 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is not counting. See its log."

      - alert: RailpulseTickStalled
        expr: time() - max by (stream) (railpulse_last_tick_seconds) > 60
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "No minute of {{ $labels.stream }} is being closed, so no alert can be raised. See the logs."

      - alert: RailpulseFallingBehind
        expr: |
          max by (stream) (railpulse_consumer_lag_records) > 1000
          and max by (stream) (deriv(railpulse_consumer_lag_records[5m])) >= 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Records of {{ $labels.stream }} are waiting, and not getting fewer. Start another worker."

      # A night without taps is no delay.
      - alert: RailpulseEventsLate
        expr: |
          max by (stream) (railpulse_event_time_delay_seconds) > 600
          and max by (stream) (rate(railpulse_events_total{outcome="counted"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The board is over 10 minutes behind on {{ $labels.stream }}. Check the feed and time.zone."

      - alert: RailpulseManyRejects
        expr: |
          max by (stream) (sum by (stream, instance) (increase(railpulse_events_total{outcome="rejected"}[10m])))
          > 20 + 0.05 * max by (stream) (sum by (stream, instance) (increase(railpulse_events_total[10m])))
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Over 5 % of {{ $labels.stream }} are rejected. Run `railpulse rejects list`."

      - alert: RailpulseRecordsLost
        expr: max by (stream) (railpulse_lost_records_total) > 0
        labels: { severity: critical }
        annotations:
          summary: "Kafka deleted records of {{ $labels.stream }} before they were read. Run `railpulse doctor`."

      - alert: RailpulseOutboxStuck
        expr: max by (stream) (railpulse_outbox_entries) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Records of {{ $labels.stream }} are not reaching the output topics. Run `railpulse doctor`."

      - alert: RailpulseSlowCommits
        expr: histogram_quantile(0.99, sum by (stream, le) (rate(railpulse_commit_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Commits of {{ $labels.stream }} take over a second. Check Redis's disk."

      - alert: RailpulseDeliveryFailing
        expr: max by (target) (railpulse_delivery_failing) == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Alerts are not reaching {{ $labels.target }}. Run `railpulse doctor`."

      - alert: RailpulseForecastFallenBack
        expr: max(railpulse_forecast_fallen_back) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The flow model is set aside for doing worse than the like-day average. See `railpulse models list`.

      - alert: RailpulseModelStale
        expr: |
          max by (model) (railpulse_model_age_seconds) > 30 * 86400
          or max by (model) (railpulse_model_refit_failed) == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.model }} model is a month old, or its refit failed. See `railpulse models list`."
