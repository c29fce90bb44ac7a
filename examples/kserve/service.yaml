apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: digits
spec:
  predictor:
    minReplicas: 2
    maxReplicas: 8
    model:
      modelFormat:
        name: amber
      runtime: amber
      protocolVersion: v2
      storageUri: s3://your-bucket/models # which holds digits/1/model.bc
