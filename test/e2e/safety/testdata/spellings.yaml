# Objects that the server stores in other words than they are written in.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, annotations: {}, creationTimestamp: null}
spec:
  replicas: 0
  paused: false
  minReadySeconds: 0
  selector: {matchLabels: {app: web}, matchExpressions: []}
  strategy: {rollingUpdate: {maxUnavailable: 1}}
  template:
    metadata: {labels: {app: web}, annotations: null}
    spec:
      automountServiceAccountToken: false
      hostNetwork: false
      serviceAccountName: runner
      nodeSelector: {}
      tolerations: []
      affinity: {}
      priorityClassName: ""
      containers:
      - name: main
        image: example.invalid/web:1
        imagePullPolicy: ""
        args: [--first, --second]
        command: null
        env:
        - {name: EMPTY, value: ""}
        - {name: MODE, value: fast}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
        ports: [{containerPort: 80, hostPort: 0}]
        resources: {limits: {cpu: 1000m, memory: 1024Mi}, requests: {cpu: 0.5, memory: 1e6}}
        securityContext: {allowPrivilegeEscalation: false, runAsUser: 0, capabilities: {add: []}}
        readinessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0, periodSeconds: 0}
        volumeMounts: [{name: scratch, mountPath: /scratch, readOnly: false, subPath: ""}]
      volumes:
      - {name: scratch, emptyDir: {sizeLimit: 0.5Gi}}
      - {name: bare}
      - {name: blank, emptyDir: }
      - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
status: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: example.invalid/db}]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      nodeSelector: {nowhere: ""}
      hostNetwork: true
      containers: [{name: main, image: example.invalid/agent:1, ports: [{containerPort: 9100}], resources: {limits: {cpu: 0.0001}}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: "0 0 1 1 *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.invalid/job:1}]}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  suspend: true
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.invalid/job:1}]}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: runner}
secrets: []
imagePullSecrets:
---
apiVersion: v1
kind: Pod
metadata: {name: bare}
spec:
  serviceAccountName: runner
  schedulerName: nobody
  tolerations: [{key: special, operator: Exists}]
  containers: [{name: main, image: example.invalid/bare:1, resources: {limits: {cpu: 0.1}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  type: NodePort
  clusterIP: ""
  sessionAffinity: ClientIP
  externalIPs: []
  selector: {app: web}
  ports: [{name: http, port: 80, nodePort: null, targetPort: 0}, {name: dns, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, annotations: {}, labels: {blank: ""}, finalizers: []}
data: {mode: fast, blank: "", nothing: null}
binaryData: {}
---
apiVersion: v1
kind: Secret
metadata: {name: login, annotations: null}
type: ""
data: {user: "YWRt\naW4=", blank: "", both: b2xk}
stringData: {password: first-password, both: new}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 0.5Gi}}}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec: {limits: [{type: Container, max: {ephemeral-storage: 2048Mi}}]}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: absent}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: absent}
  maxReplicas: 3
  behavior: {scaleDown: {stabilizationWindowSeconds: 0}}
  metrics: [{type: External, external: {metric: {name: queue}, target: {type: Value, value: 1000}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 0, selector: {}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {}}
  egress: []
  ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {app: web}}}], ports: [{port: 80}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: idle}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: idle}
roleRef: {kind: Role, name: idle, apiGroup: ""}
subjects: [{kind: ServiceAccount, name: runner, apiGroup: ""}, {kind: User, name: someone}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {acquireTime: "2020-01-01T01:00:00.000000+01:00"}
---
apiVersion: safety.test/v1
kind: Widget
metadata: {name: widget, annotations: {}, labels: null}
spec: {color: red, size: null, parts: [{name: wheel}], free: {zero: 0, none: {}, ratio: 1.0}}
