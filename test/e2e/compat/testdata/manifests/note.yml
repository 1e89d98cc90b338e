apiVersion: v1
kind: ConfigMap
metadata:
  name: note
  labels: {tier: front}
data:
  text: hello
