# What a switch between kapp and davit could recreate or restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kapp.k14s.io/versioned: ""}
data: {level: info}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: example-password}
---
apiVersion: v1
kind: Secret
metadata:
  name: token
  annotations: {kapp.k14s.io/versioned: ""}
type: Opaque
data: {token: ZXhhbXBsZS10b2tlbg==}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: replaced
  annotations: {kapp.k14s.io/update-strategy: always-replace}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: example.test/web:1
        resources: {requests: {cpu: 1000m, memory: 0.5Gi}}
        envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: login}}, {secretRef: {name: token}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, image: example.test/db:1}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: migrate, image: example.test/migrate:1, command: [sh, -c, "a && b > c: d"]}]
---
apiVersion: v1
kind: Pod
metadata: {name: shell}
spec:
  containers: [{name: shell, image: example.test/shell:1}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  annotations: {kapp.k14s.io/disable-wait: ""}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
