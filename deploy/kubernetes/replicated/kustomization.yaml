# What the overlays with several replicas have in common.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: sluice}
resources: [../base, disruption-budget.yaml]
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
