apiVersion: v1
kind: ConfigMap
metadata:
  name: cache
  labels: {tier: back}
data:
  size: small
