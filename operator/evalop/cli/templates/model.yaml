apiVersion: evalop.dev/v1alpha1
kind: ModelEndpoint
metadata:
  name: lab
spec:
  api: $api
  url: $url
  # With --local, a key is read from the variable $key. On a cluster, name a Secret:
  # apiKeySecretRef: {name: lab, key: token}
---
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata:
  name: first
spec:
  benchmark:
    name: workspace
  agents:
    - name: $agent
      model: {endpoint: lab, name: $model}
  parallelism: 4
  budget: {tokens: 2000000}
