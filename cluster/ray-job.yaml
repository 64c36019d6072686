# One training run, on a cluster that lasts as long as the run.
# Replace REGISTRY and BUCKET, and create the service account and the secrets: see
# docs/kubernetes-and-aws.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: lsum-guo-2021
spec:
  # With compute.device=gpu, a GPU that PyTorch cannot use ends the job, and no CPU stands in.
  entrypoint: lsum run guo-2021 --out s3://BUCKET/runs/guo-2021 --set compute.device=gpu
  backoffLimit: 2 # if the head is lost, a new cluster resumes from the bucket
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600 # time to read the workers' logs

  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token, secretName: lsum-ray}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}

    headGroupSpec:
      serviceType: ClusterIP # the dashboard runs any code: reach it by `kubectl port-forward`
      rayStartParams:
        num-cpus: "0" # the driver runs here, and no task may crowd it out
      template:
        spec:
          serviceAccountName: lsum
          securityContext: {runAsNonRoot: true}
          containers:
            - name: ray
              image: &image REGISTRY/lsum:0.1.0
              resources:
                limits: {cpu: 4, memory: 16Gi}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
              envFrom: &s3
                - secretRef: {name: lsum-s3}
              env: &env
                - name: LSUM_CORPORA
                  value: s3://BUCKET/corpora
                - name: HF_TOKEN
                  valueFrom:
                    secretKeyRef: {name: lsum-hf, key: token, optional: true}
              # Ray's agent answers for the raylet, and on the head for the GCS too.
              readinessProbe: &healthy
                httpGet: &agent {path: /api/healthz, port: 52365}
                periodSeconds: 10
                timeoutSeconds: 5
              # Patient, because a busy node answers late and a restart loses its work.
              livenessProbe: &alive
                httpGet: *agent
                periodSeconds: 10
                timeoutSeconds: 5
                failureThreshold: 30
              volumeMounts: &mounts
                - {name: shared-memory, mountPath: /dev/shm}
          # A container's own 64 MB is too little for Ray's object store and for NCCL.
          volumes: &volumes
            - name: shared-memory
              emptyDir: {medium: Memory, sizeLimit: 8Gi}

    workerGroupSpecs:
      - groupName: gpu
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: lsum
            automountServiceAccountToken: false # only the head's autoscaler calls Kubernetes
            securityContext: {runAsNonRoot: true}
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray
                image: *image
                resources:
                  limits: {cpu: 6, memory: 24Gi, nvidia.com/gpu: 1}
                envFrom: *s3
                env: *env
                readinessProbe: *healthy
                livenessProbe: *alive
                volumeMounts: *mounts
            volumes: *volumes
