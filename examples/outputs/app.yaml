apiVersion: v1
kind: Service
metadata:
  name: db
  annotations:
    # The cluster chooses the address, so no manifest can know it.
    davit.dev/output.address: "{.spec.clusterIP}"
    davit.dev/output.port: '{.spec.ports[?(@.name=="sql")].port}'
    davit.dev/output.url: "postgres://{.metadata.name}.{.metadata.namespace}:{.spec.ports[0].port}"
spec:
  selector: {app: db}
  ports:
  - {name: sql, port: 5432}
---
apiVersion: v1
kind: Secret
metadata:
  name: db
  annotations:
    # A Secret's data is masked, which makes this output sensitive.
    davit.dev/output.password: "{.data.password}"
stringData:
  password: only-an-example
