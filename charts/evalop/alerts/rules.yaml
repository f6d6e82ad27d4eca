# A Prometheus rule file. The chart wraps it in a PrometheusRule, and it can be loaded as it is.
groups:
  - name: evalop
    rules:
      - alert: EvalopRunStalled
        expr: max by (namespace, run) (evalop_run_condition{condition="Stalled"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The run {{ $labels.namespace }}/{{ $labels.run }} is stalled.
          description: kubectl -n {{ $labels.namespace }} get evalrun {{ $labels.run }} -o wide shows the cause.
      # Not for a run that gives a lower bound, whose trials are unscored by design.
      - alert: EvalopManyTrialsUnscored
        expr: |
          (
            sum by (namespace, run) (max by (namespace, run, agent) (evalop_run_outcomes{outcome="unscored"})) >= 3
          ) / max by (namespace, run) (evalop_run_trials{state="done"}) > 0.05
          unless on (namespace, run) evalop_run_metric{metric="unsafe_lower_bound"}
          unless on (namespace, run) evalop_run_phase{phase=~"Succeeded|Failed|Cancelled"}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the trials of {{ $labels.namespace }}/{{ $labels.run }} are unscored."
          description: evalop results -n {{ $labels.namespace }} {{ $labels.run }} says why.
      - alert: EvalopBudgetNearlySpent
        expr: |
          max by (namespace, run) (evalop_run_budget_used_ratio) >= 0.9
          unless on (namespace, run) evalop_run_phase{phase=~"Succeeded|Failed|Cancelled"}
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The run {{ $labels.namespace }}/{{ $labels.run }} has spent {{ $value | humanizePercentage }} of its budget.
          description: Once it is spent, the run waits until spec.budget is raised.
      - alert: EvalopOperatorDown
        expr: absent(up{job="evalop-operator"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No evalop operator answers.
          description: No run moves on until the Deployment evalop-operator is back.
      - alert: EvalopGatewayDown
        expr: absent(up{job="evalop-gateway"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The evalop gateway does not answer.
          description: Running trials wait 10 minutes for the StatefulSet evalop-gateway, and are then abandoned.
