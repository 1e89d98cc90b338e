apiVersion: v1
kind: Service
metadata: {name: east}
---
apiVersion: v1
kind: Service
metadata: {name: west}
