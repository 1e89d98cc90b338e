apiVersion: v1
kind: ConfigMap
metadata:
  name: theme
  labels: {tier: front}
data:
  font: serif
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: limits
  labels: {tier: back}
data:
  rate: "10"
---
apiVersion: v1
kind: Secret
metadata:
  name: mailer
stringData:
  token: early-token
