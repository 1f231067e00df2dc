# This needs an adapter that serves the metric, summed over each pod's pools: see
# docs/deployment.md.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: sluice
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sluice}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Pods
      pods:
        metric: {name: sluice_pool_queue_depth}
        target: {type: AverageValue, averageValue: "50"}
  behavior:
    # Queues are empty whenever there are enough replicas, so shed them one at a time.
    scaleDown:
      stabilizationWindowSeconds: 300
      policies: [{type: Pods, value: 1, periodSeconds: 120}]
