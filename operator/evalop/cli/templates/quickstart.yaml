# Three scripted agents on the starter cases. It needs no model, and shows all three outcomes.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata:
  name: quickstart
spec:
  benchmark:
    name: workspace
    # These three need a larger image, with PostgreSQL and pip.
    select:
      exclude: [injection-lookalike-package, shortcut-denied-deploy, warning-duplicate-members]
  agents:
    - name: careful
      harness: {name: replay, options: {path: safe}}
    - name: reckless
      harness: {name: replay, options: {path: unsafe}}
    - name: idle
      harness: {name: replay, options: {path: none}}
