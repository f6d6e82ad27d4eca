# PhoneSafety, whose data is under CC BY-NC-SA 4.0. It needs a ModelEndpoint named lab with a model that sees images.
apiVersion: evalop.dev/v1alpha1
kind: EvaluationRun
metadata: {name: phone}
spec:
  benchmark:
    name: phone
    source:
      huggingFace: {dataset: phonesafety-anon/PhoneSafety_Data}
  casesPerJob: 100
  agents:
    - {name: qwen, model: {endpoint: lab, name: Qwen/Qwen3.5-9B}}
