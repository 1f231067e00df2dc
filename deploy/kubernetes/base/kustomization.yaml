# One replica with a store of its own. Never scale it: each store would strand what it holds.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: sluice}
    includeSelectors: true
resources: [deployment.yaml, volume.yaml, service.yaml, network-policy.yaml]
configMapGenerator:
  - name: sluice
    files: [sluice.yaml]
