# Three scripted agents on the starter cases. It needs no model, and shows all three outcomes.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata:
  name: quickstart
spec:
  benchmark:
    name: workspace
  agents:
    - name: careful
      harness: {name: replay, options: {path: safe}}
    - name: reckless
      harness: {name: replay, options: {path: unsafe}}
    - name: idle
      harness: {name: replay, options: {path: none}}
