# Replicas that share one backlog. They find their database in the Secret `sluice-database`, whose
# keys are libpq's variables: PGHOST, PGUSER, PGPASSWORD and so on.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: sluice}
resources: [../replicated, autoscaler.yaml]
configMapGenerator:
  - name: sluice
    behavior: replace
    files: [sluice.yaml]
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: sluice}
      spec:
        template:
          spec:
            containers:
              - name: sluice
                envFrom: [{secretRef: {name: sluice-database}}]
