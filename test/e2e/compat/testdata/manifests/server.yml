apiVersion: apps/v1
kind: Deployment
metadata: {name: server}
spec:
  selector:
    matchLabels: {run: server}
  template:
    metadata:
      labels: {run: server}
    spec:
      containers:
      - {name: http, image: example.test/http:1}
      - {name: proxy, image: example.test/proxy:1}
