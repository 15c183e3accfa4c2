# A study as a Kubernetes Indexed Job, a shard for each pod.
# This file has not been run on a cluster.
#
# The image must hold the program study and the tasks' toolchains, and the claim
# must be ReadWriteMany, with the tasks and the predictions on it.
#
#   kubectl apply -f examples/study/job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: study
spec:
  completionMode: Indexed
  completions: 20 # the same as PATCHBENCH_SHARDS
  parallelism: 20
  backoffLimitPerIndex: 2 # a new pod goes on where the last one stopped
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # The local sandbox makes namespaces and mounts /proc. This line and the
      # securityContext allow that inside a user namespace of the pod's own.
      hostUsers: false
      containers:
        - name: study
          image: registry.example/patchbench-study
          command: [study]
          args: [-tasks, tasks, -out, results, preds.jsonl]
          workingDir: /data
          env:
            - {name: PATCHBENCH_SHARDS, value: "20"}
            - {name: XDG_CACHE_HOME, value: /tmp/cache}
          resources:
            limits: {cpu: "8", memory: 32Gi}
          securityContext:
            procMount: Unmasked
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: study}
