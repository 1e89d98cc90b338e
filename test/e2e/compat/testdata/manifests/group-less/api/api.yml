apiVersion: v1
kind: ConfigMap
metadata:
  name: api
  labels: {tier: back}
data:
  port: "81"
