# Every API process reports the same projects, hence max and not sum.
groups:
  - name: samekind
    rules:
      - alert: SamekindDown
        expr: absent(samekind_learners)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No API process is giving metrics. The API or Redis is down."
      - alert: SamekindNoLearner
        expr: max(samekind_learners) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No learner is running. Answers are kept, but labelers will run out of questions."
      - alert: SamekindFault
        expr: max by (project) (samekind_fault) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The workers cannot serve {{ $labels.project }}. samekind status shows the cause."
      - alert: SamekindErasurePending
        expr: max(samekind_erasures_pending) > 0 or max(samekind_projects_erasing) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "An erasure is not done. samekind status shows what is left, and why."
      - alert: SamekindBacklogOld
        expr: max by (project) (samekind_backlog_lag_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Rows of {{ $labels.project }} have waited over two minutes. Allow more scorers."
      - alert: SamekindBacklogFull
        expr: max by (project) (samekind_backlog_fill) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The producers of {{ $labels.project }} are being told to wait."
      - alert: SamekindModelStale
        expr: max by (project) (samekind_model_age_seconds) > 60 and max by (project) (samekind_learner_lag_answers) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The model of {{ $labels.project }} does not reflect its latest answers."
      - alert: SamekindRowsSetAside
        expr: max by (project) (increase(samekind_items_set_aside_total[15m])) > 0
        for: 0m
        labels: {severity: warning}
        annotations:
          summary: "Rows of {{ $labels.project }} could not be scored. They are archived and tried again; see the log."
      - alert: SamekindQualityFell
        expr: max by (project) (max_over_time(samekind_quality[1d])) - max by (project) (samekind_quality) > 0.1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "The estimated quality of {{ $labels.project }} has fallen by ten points in a day."
      - alert: SamekindErrors
        expr: sum(rate(samekind_request_seconds_count{status=~"5.."}[5m])) / sum(rate(samekind_request_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than 5% of requests fail."
