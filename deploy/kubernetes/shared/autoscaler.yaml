# Each replica reports the whole group's backlog, so this needs an adapter that serves it once: see
# docs/scaling.md. The autoscaler divides it among the replicas.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sluice
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sluice}
  minReplicas: 3
  maxReplicas: 20
  metrics:
    - type: External
      external:
        metric: {name: sluice_pool_backlog_jobs}
        target: {type: AverageValue, averageValue: "100"}
  behavior:
    # The backlog is empty whenever there are enough replicas, so shed them one at a time.
    scaleDown:
      stabilizationWindowSeconds: 300
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
