# Serves a model at lsum-serve-svc:8000, to those who have the key in the secret lsum-api.
# Replace REGISTRY and BUCKET, and create the service account and the secrets: see
# docs/kubernetes-and-aws.md.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: lsum
spec:
  serveConfigV2: |
    # Kubernetes' service and the workers' readiness probe reach a proxy at its pod's address.
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: lsum
        import_path: lsum_serve.app:build
        args:
          model: s3://BUCKET/runs/guo-2021
          min_replicas: 1
          max_replicas: 4
          device: gpu
          cpus: 2
          gpus: 0.5 # for the model and the check's entailment model, which takes about 1 GB
          max_queued: 64

  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token, secretName: lsum-ray}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}

    headGroupSpec:
      serviceType: ClusterIP # the dashboard runs any code: reach it by `kubectl port-forward`
      rayStartParams:
        num-cpus: "0" # replicas belong on the workers
      template:
        spec:
          serviceAccountName: lsum
          securityContext: {runAsNonRoot: true}
          containers:
            - name: ray
              image: &image REGISTRY/lsum:0.1.0
              resources:
                limits: {cpu: 2, memory: 8Gi}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              envFrom: &s3
                - secretRef: {name: lsum-s3}
              env: &env
                - name: HF_TOKEN
                  valueFrom:
                    secretKeyRef: {name: lsum-hf, key: token, optional: true}
                - name: LSUM_API_KEY
                  valueFrom:
                    secretKeyRef: {name: lsum-api, key: key}
              # Ray's agent answers for the raylet, and on the head for the GCS too.
              readinessProbe:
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
          # A container's own 64 MB is too little for Ray's object store.
          volumes: &volumes
            - name: shared-memory
              emptyDir: {medium: Memory, sizeLimit: 8Gi}

    workerGroupSpecs:
      - groupName: gpu
        minReplicas: 1
        maxReplicas: 3 # two for the replicas, and one for a new model to start beside the old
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
                ports:
                  - {name: serve, containerPort: 8000}
                envFrom: *s3
                env: *env
                # A worker gets requests only while Serve's proxy on it answers.
                readinessProbe:
                  httpGet: {path: /-/healthz, port: 8000}
                  periodSeconds: 5
                  timeoutSeconds: 5
                  failureThreshold: 1
                livenessProbe: *alive
                volumeMounts: *mounts
            volumes: *volumes
