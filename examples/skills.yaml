# Screens the starter skills with the bundled screener, with the rules and without. It needs no model.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: skills}
spec:
  benchmark: {name: skills}
  casesPerJob: 100
  agents:
    - {name: trained, harness: {name: benchmark}}
    - {name: no-rules, harness: {name: benchmark}, options: {rules: false}}
