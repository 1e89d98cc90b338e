# The next revision has no such file, so deploying it prunes this ConfigMap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-flags
data:
  beta: "true"
