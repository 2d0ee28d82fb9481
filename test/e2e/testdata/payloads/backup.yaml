apiVersion: v1
kind: ConfigMap
metadata:
  name: backup-schedule
  namespace: NAMESPACE
immutable: true
data:
  retention: 14d
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backup
  namespace: NAMESPACE
spec:
  storageClassName: standard
  accessModes:
  - ReadWriteOnce
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup
  namespace: NAMESPACE
spec:
  schedule: 30 2 29 2 *
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 3
  jobTemplate:
    spec:
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: OnFailure
          containers:
          - name: backup
            image: registry.example/backup:1
            command:
            - /backup
            volumeMounts:
            - name: store
              mountPath: /store
          volumes:
          - name: store
            persistentVolumeClaim:
              claimName: backup
---
apiVersion: v1
kind: Service
metadata:
  name: backup-status
  namespace: NAMESPACE
spec:
  type: NodePort
  selector:
    app: backup
  ports:
  - name: status
    port: 8443
    protocol: TCP
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: backup
  namespace: NAMESPACE
spec:
  podSelector:
    matchLabels:
      app: backup
  policyTypes:
  - Egress
  egress:
  - to:
    - ipBlock:
        cidr: 192.0.2.0/24
    ports:
    - port: 443
      protocol: TCP
