apiVersion: v1
kind: Secret
metadata:
  name: db-credentials
  namespace: NAMESPACE
type: Opaque
data:
  password: bm90LWEtcGFzc3dvcmQ=
---
apiVersion: v1
kind: Service
metadata:
  name: db
  namespace: NAMESPACE
spec:
  clusterIP: None
  selector:
    app: db
  ports:
  - port: 5432
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: NAMESPACE
spec:
  replicas: 1
  serviceName: db
  podManagementPolicy: OrderedReady
  selector:
    matchLabels:
      app: db
  template:
    metadata:
      labels:
        app: db
    spec:
      terminationGracePeriodSeconds: 60
      containers:
      - name: db
        image: registry.example/db:1
        env:
        - name: PASSWORD
          valueFrom:
            secretKeyRef:
              name: db-credentials
              key: password
        volumeMounts:
        - name: data
          mountPath: /var/lib/db
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes:
      - ReadWriteOnce
      resources:
        requests:
          storage: 1Gi
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: db
  namespace: NAMESPACE
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: db
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: NAMESPACE
spec:
  backoffLimit: 3
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: migrate
        image: registry.example/migrate:1
