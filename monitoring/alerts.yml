# Prometheus alert rules for `flink-lineage metrics`.
groups:
  - name: flink-lineage
    rules:
      - alert: FlinkRunFailed
        expr: flink_lineage_run_state{state="FAIL"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The latest run of {{ $labels.flink_job }} failed."
          description: "`flink-lineage trace list --outcome raised --among FILE` finds the record, if the job was traced."

      - alert: FlinkOperatorDropsMore
        expr: |
          rate(flink_lineage_records_dropped_total[10m]) / rate(flink_lineage_records_in_total[10m])
          > 0.2 + flink_lineage_records_dropped_total / flink_lineage_records_in_total
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.operator }} in {{ $labels.flink_job }} drops 20 points more of its records than it usually does."
          description: "`flink-lineage trace list --outcome dropped` lists some."

      - alert: FlinkRecordsLate
        expr: rate(flink_lineage_records_late_total[10m]) / rate(flink_lineage_records_in_total[10m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the records at {{ $labels.operator }} in {{ $labels.flink_job }} are late."

      - alert: FlinkLineageLosingSpans
        expr: increase(flink_lineage_spans_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The span sink of {{ $labels.flink_job }} is slow or failing, so spans go to the TaskManagers' logs."

      - alert: FlinkLineageEventsUndelivered
        expr: flink_lineage_events_undelivered + flink_lineage_events_rejected > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Lineage events are not reaching their destination."
          description: "`flink-lineage flush` says why."

      - alert: FlinkLineageSourceUnreadable
        expr: flink_lineage_source_readable == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The exporter cannot read the {{ $labels.source }}; its log says why."
