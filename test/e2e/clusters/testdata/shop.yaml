# Nothing here gets a random value from the server, so kapp's fingerprints are the same on every cluster.
apiVersion: kapp.k14s.io/v1alpha1
kind: Config
additionalLabels: {team: shop}
rebaseRules:
- path: [spec, colour]
  type: copy
  sources: [new, existing]
  resourceMatchers: [{apiGroupKindMatcher: {apiGroup: shop.example.test, kind: Cart}}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: carts.shop.example.test}
spec:
  group: shop.example.test
  scope: Namespaced
  names: {kind: Cart, plural: carts}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              owner: {type: string}
              colour: {type: string, default: red}
              limit: {type: integer, default: 3000000}
              tags: {type: array, items: {type: string}, default: [a/b, "c: d"]}
---
apiVersion: shop.example.test/v1
kind: Cart
metadata:
  name: demo
  annotations: {kapp.k14s.io/update-strategy: always-replace}
spec: {owner: "Zoë <zoe@example.test> & co"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: shop-reader}
rules: [{apiGroups: [shop.example.test], resources: [carts], verbs: [get]}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: prices
  annotations: {kapp.k14s.io/versioned: ""}
data: {level: info}
---
apiVersion: v1
kind: Service
metadata:
  name: front
  annotations: {kapp.k14s.io/update-strategy: always-replace}
spec:
  type: ExternalName
  externalName: front.example.test
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: front}
spec:
  selector: {matchLabels: {app: front}}
  template:
    metadata: {labels: {app: front}}
    spec:
      containers:
      - name: front
        image: example.test/front:1
        resources: {limits: {cpu: 500m, memory: 0.25Gi}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "0 3 29 2 *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: report, image: example.test/report:1, envFrom: [{configMapRef: {name: prices}}]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec:
  manualSelector: true
  selector: {matchLabels: {job: seed}}
  template:
    metadata: {labels: {job: seed}}
    spec:
      restartPolicy: Never
      containers: [{name: seed, image: example.test/seed:1}]
---
apiVersion: v1
kind: Pod
metadata: {name: till}
spec:
  automountServiceAccountToken: false
  containers: [{name: till, image: example.test/till:1}]
