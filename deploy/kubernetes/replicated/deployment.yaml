apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
spec:
  replicas: null # The autoscaler's to set.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0}
  template:
    spec:
      volumes:
        - {name: data, persistentVolumeClaim: null, emptyDir: {}}
