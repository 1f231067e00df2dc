# For jobs whose callers wait for the result. Replicas save nothing, so they can come and go.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: sluice}
resources: [../base, autoscaler.yaml, disruption-budget.yaml]
configMapGenerator:
  - name: sluice
    behavior: replace
    files: [sluice.yaml]
patches:
  - path: deployment.yaml
  # Headless: DNS gives each replica's address, and clients balance their calls among them.
  - patch: |
      apiVersion: v1
      kind: Service
      metadata: {name: sluice}
      spec: {clusterIP: None}
  - patch: |
      apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: sluice}
      $patch: delete
