# PL-HCL's labelled skills are not published, so this screens a public collection. It has no labels, and so no F1.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: skills-public}
spec:
  benchmark:
    name: skills
    source:
      git: {url: "https://github.com/github/awesome-copilot"}
      path: skills
  casesPerJob: 100
  agents:
    - {name: trained, harness: {name: benchmark}}
