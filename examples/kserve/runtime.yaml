apiVersion: serving.kserve.io/v1alpha1
kind: ServingRuntime
metadata:
  name: amber
spec:
  annotations:
    prometheus.kserve.io/port: "8080"
    prometheus.kserve.io/path: /metrics
  supportedModelFormats:
    - name: amber
      version: "1"
      autoSelect: true
      priority: 1
  protocolVersions: [v2, grpc-v2]
  containers:
    - name: kserve-container
      image: registry.example.com/amber-serve:latest # built from cmd/amber-serve/Dockerfile
      args: [/mnt/models, "--http=:8080", "--grpc=:9000", --stop-delay=5s, --timeout=20s]
      readinessProbe:
        httpGet: {path: /v2/health/ready, port: 8080}
        periodSeconds: 2
      livenessProbe:
        httpGet: {path: /v2/health/live, port: 8080}
      resources:
        requests: {cpu: "2", memory: 1Gi}
        limits: {cpu: "2", memory: 1Gi}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      volumeMounts:
        - {name: copies, mountPath: /tmp}
  volumes:
    - name: copies # of the artifacts that are being served
      emptyDir: {}
