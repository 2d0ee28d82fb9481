# Valid objects of the kinds that healthgate reads in place of a dry run. None of them is ever stored.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: a, namespace: default, labels: {team: a}, annotations: {note: a}}
rules: [{apiGroups: [""], resources: [pods], resourceNames: [a], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: a}
rules: [{nonResourceURLs: [/healthz], verbs: [get]}, {apiGroups: [apps], resources: [deployments], verbs: [list]}]
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {team: a}, matchExpressions: [{key: a, operator: In, values: [b]}]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: a, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}
subjects: [{kind: ServiceAccount, apiGroup: "", name: a, namespace: a}, {kind: User, apiGroup: rbac.authorization.k8s.io, name: a}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: a}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: a}
subjects: [{kind: ServiceAccount, name: a, namespace: a}, {kind: Group, name: a}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: a}
webhooks:
- name: a.b.example
  admissionReviewVersions: [v1, v1beta1]
  sideEffects: None
  failurePolicy: Fail
  matchPolicy: Exact
  reinvocationPolicy: Never
  timeoutSeconds: 5
  namespaceSelector: {matchLabels: {team: a}}
  objectSelector: {matchExpressions: [{key: a, operator: Exists}]}
  matchConditions: [{name: a, expression: "has(object.spec)"}]
  clientConfig: {service: {namespace: a, name: a, port: 443, path: /mutate/a}}
  rules: [{operations: [CREATE, UPDATE], apiGroups: [a.example], apiVersions: [v1], resources: [as, as/status], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: a}
webhooks:
- {name: a.b.example, admissionReviewVersions: [v1], sideEffects: NoneOnDryRun, clientConfig: {url: "https://a.invalid/a"}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: a}
spec:
  failurePolicy: Ignore
  matchConstraints:
    matchPolicy: Exact
    resourceRules: [{operations: [CREATE], apiGroups: [a.example], apiVersions: [v1], resources: [as]}]
  variables: [{name: size, expression: "object.?spec.size.orValue(0)"}]
  validations: [{expression: "object.spec.size < 10", message: too large}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: a}
spec:
  policyName: a
  validationActions: [Warn, Audit]
  matchResources:
    objectSelector: {matchLabels: {team: a}}
    excludeResourceRules: [{operations: [CREATE], apiGroups: [a.example], apiVersions: [v1], resources: [as]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: things.read.k8s.io
  annotations: {api-approved.kubernetes.io: unapproved}
spec:
  group: read.k8s.io
  scope: Namespaced
  preserveUnknownFields: false
  names: {kind: Thing, listKind: ThingList, plural: things, singular: thing, shortNames: [th], categories: [all]}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: a, name: a, path: /convert}}}
  versions:
  - {name: v1beta1, served: true, storage: false, deprecated: true, deprecationWarning: old, schema: {openAPIV3Schema: {type: object}}}
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
    schema:
      openAPIV3Schema:
        type: object
        nullable: false
        properties:
          size: {type: integer, default: 1, x-kubernetes-validations: [{rule: "self >= 0"}]}
          ratio: {type: number, format: double, default: 0.5}
          mode: {type: string, enum: [fast, slow], default: fast}
          code: {type: string, pattern: "^[a-z]+$"}
          port: {x-kubernetes-int-or-string: true, default: 80}
          free: {type: object, x-kubernetes-preserve-unknown-fields: true}
          labels: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
          parts:
            type: array
            uniqueItems: false
            x-kubernetes-list-type: map
            x-kubernetes-list-map-keys: [name]
            items: {type: object, required: [name], properties: {name: {type: string}}}
