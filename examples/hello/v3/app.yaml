apiVersion: v1
kind: ConfigMap
metadata:
  name: hello-page
  annotations:
    # Each change makes a new ConfigMap, so the Deployment rolls when the page does.
    kapp.k14s.io/versioned: ""
data:
  index.html: |
    <h1>Hello, again</h1>
---
apiVersion: v1
kind: Secret
metadata:
  name: hello-token
stringData:
  TOKEN: second-example-token
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  replicas: 2
  selector:
    matchLabels: {app: hello}
  template:
    metadata:
      labels: {app: hello}
    spec:
      containers:
      - name: web
        image: nginx:missing
        ports:
        - {name: http, containerPort: 80}
        envFrom:
        - secretRef: {name: hello-token}
        volumeMounts:
        - {name: page, mountPath: /usr/share/nginx/html}
      volumes:
      - name: page
        configMap: {name: hello-page}
---
apiVersion: v1
kind: Service
metadata:
  name: hello
spec:
  selector: {app: hello}
  ports:
  - {name: http, port: 80, targetPort: http}
