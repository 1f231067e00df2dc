apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sluice
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
