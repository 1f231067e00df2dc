# Calls come only from pods of this namespace. Prometheus may scrape from any.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sluice
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: sluice}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
      ports: [{port: grpc}]
    - from: [{namespaceSelector: {}}]
      ports: [{port: http}]
