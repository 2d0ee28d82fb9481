replicas: 2
images:
  web: registry.example/web:1
