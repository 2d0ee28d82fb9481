{{- if and (eq .Values.certificates.source "certManager") (ne (include "healthgate.part" .) "application") }}
{{- if not .Values.certificates.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: healthgate-root
  {{- include "healthgate.metadata" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: healthgate-ca
  {{- include "healthgate.metadata" . | nindent 2 }}
spec:
  isCA: true
  commonName: healthgate CA
  secretName: healthgate-ca
  duration: 43800h
  privateKey: {algorithm: ECDSA}
  issuerRef: {kind: Issuer, name: healthgate-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
spec:
  ca: {secretName: healthgate-ca}
---
{{- end }}
{{- $url := include "healthgate.url" . | default (printf "https://healthgate.%s.svc" .Release.Namespace) }}
{{- $host := (urlParse $url).hostname }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: healthgate
  {{- include "healthgate.metadata" . | nindent 2 }}
spec:
  secretName: healthgate-serving
  {{ if regexMatch "^[0-9.]+$|:" $host }}ipAddresses{{ else }}dnsNames{{ end }}: [{{ quote $host }}]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA}
  issuerRef: {{ .Values.certificates.issuerRef | default (dict "kind" "Issuer" "name" "healthgate") | toJson }}
{{- end }}
