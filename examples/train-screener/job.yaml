# Trains a screener on one GPU. The claim `screener-work` holds skills in training/ and validation/, and gets the
# backbone, the checkpoints and the result. A Pod that is replaced goes on from the last checkpoint.
apiVersion: batch/v1
kind: Job
metadata: {name: train-screener}
spec:
  backoffLimit: 6
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {operator: In, values: [2]}} # Bad input, which no retry mends.
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: train
          image: registry.lab.example/evalop/evalop-train:0.2.0 # From the Dockerfile beside this file.
          args:
            - train-screener
            - /data/training
            - --validation=/data/validation
            - --out=/data/screener
            - --backbone=sentence-transformers/all-mpnet-base-v2
            - --context=512
            - --batch=48
            - --adaptation-steps=500
            - --contrast-steps=3000
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: work, mountPath: /data}]
      volumes:
        - {name: work, persistentVolumeClaim: {claimName: screener-work}}
