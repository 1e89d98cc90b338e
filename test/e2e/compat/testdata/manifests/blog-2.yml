apiVersion: v1
kind: ConfigMap
metadata:
  name: theme
  labels: {tier: front}
data:
  font: sans
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: banner
  labels: {tier: front}
data:
  text: hello
---
apiVersion: v1
kind: Secret
metadata:
  name: mailer
stringData:
  token: later-token
