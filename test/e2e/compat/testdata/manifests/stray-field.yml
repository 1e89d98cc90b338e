apiVersion: v1
kind: ConfigMap
metadata: {name: stray}
colour: red
