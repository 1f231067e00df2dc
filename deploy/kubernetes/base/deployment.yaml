apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
spec:
  replicas: 1
  strategy: {type: Recreate} # A data_dir serves one server at a time.
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      terminationGracePeriodSeconds: 45 # Ten more than shutdown_delay and shutdown_grace together.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch # Or each start would open data_dir to the group.
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sluice
          image: sluice
          args: [serve, -c, /etc/sluice/sluice.yaml, --log-format, json]
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 9464}
          startupProbe: # It waits for min_workers too.
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 600
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            failureThreshold: 2
          # This opens a new gRPC connection, and unlike Kubernetes' own gRPC probe it can use TLS.
          livenessProbe:
            exec: {command: [sluice, health]}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi} # Sizes by processor follow the CPU limit.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/sluice, readOnly: true}
            - {name: data, mountPath: /var/lib/sluice}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: sluice}}
        - {name: data, persistentVolumeClaim: {claimName: sluice}}
        - {name: tmp, emptyDir: {}}
