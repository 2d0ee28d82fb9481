apiVersion: v1
kind: ServiceAccount
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
