apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  namespace: NAMESPACE
data:
  currency: euro
  banner: welcome
  routes: none
  unused: spare
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: NAMESPACE
stringData:
  username: shop
  password: none
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: NAMESPACE
spec:
  replicas: 1
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
    spec:
      containers:
      - name: shop
        image: registry.example/shop:1
        env:
        - name: CURRENCY
          valueFrom:
            configMapKeyRef:
              name: shop
              key: currency
        - name: BANNER
          valueFrom:
            configMapKeyRef:
              name: shop
              key: banner
              optional: true
        - name: PASSWORD
          valueFrom:
            secretKeyRef:
              name: login
              key: password
        volumeMounts:
        - name: files
          mountPath: /files
      volumes:
      - name: files
        configMap:
          name: shop
          items:
          - key: routes
            path: routes.txt
