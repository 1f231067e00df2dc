# For jobs whose callers wait for the result. Replicas save nothing, so they can come and go.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: sluice}
resources: [../replicated, autoscaler.yaml]
configMapGenerator:
  - name: sluice
    behavior: replace
    files: [sluice.yaml]
