apiVersion: examples.davit.dev/v1
kind: Bundle
metadata:
  name: greeting
spec:
  resources:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: greeting}
    data: {text: hello}
