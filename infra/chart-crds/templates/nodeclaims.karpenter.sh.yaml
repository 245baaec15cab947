# Generated from core/api by `npm run crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeclaims.karpenter.sh
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodeClaim
    plural: nodeclaims
    singular: nodeclaim
    listKind: NodeClaimList
    categories:
      - karpenter
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Type
          jsonPath: .metadata.labels.node\.kubernetes\.io/instance-type
          type: string
        - name: Capacity
          jsonPath: .metadata.labels.karpenter\.sh/capacity-type
          type: string
        - name: Zone
          jsonPath: .metadata.labels.topology\.kubernetes\.io/zone
          type: string
        - name: Node
          jsonPath: .status.nodeName
          type: string
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: ImageID
          jsonPath: .status.imageID
          type: string
          priority: 1
        - name: ID
          jsonPath: .status.providerID
          type: string
          priority: 1
        - name: NodePool
          jsonPath: .metadata.labels.karpenter\.sh/nodepool
          type: string
          priority: 1
        - name: NodeClass
          jsonPath: .spec.nodeClassRef.name
          type: string
          priority: 1
        - name: Drifted
          jsonPath: .status.conditions[?(@.type=="Drifted")].status
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          description: One node, from the decision to launch it until its instance is gone.
          type: object
          required:
            - spec
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                nodeClassRef:
                  type: object
                  properties:
                    group:
                      type: string
                      pattern: ^([^/]*)$
                      x-kubernetes-validations:
                        - rule: size(self) > 0
                          message: must not be empty
                    kind:
                      type: string
                      x-kubernetes-validations:
                        - rule: size(self) > 0
                          message: must not be empty
                    name:
                      type: string
                      x-kubernetes-validations:
                        - rule: size(self) > 0
                          message: must not be empty
                  required:
                    - group
                    - kind
                    - name
                  description: The node class that holds the cloud settings.
                taints:
                  description: Taints that the node keeps.
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        minLength: 1
                        pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      value:
                        type: string
                        pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      effect:
                        type: string
                        enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                      timeAdded:
                        type: string
                        format: date-time
                    required:
                      - key
                      - effect
                  x-kubernetes-list-type: atomic
                startupTaints:
                  description: Taints that an agent on the node removes. Pods need not tolerate them.
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        minLength: 1
                        pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      value:
                        type: string
                        pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      effect:
                        type: string
                        enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                      timeAdded:
                        type: string
                        format: date-time
                    required:
                      - key
                      - effect
                  x-kubernetes-list-type: atomic
                expireAfter:
                  default: 720h
                  description: The age at which the node is deleted, or Never.
                  type: string
                  pattern: ^(([0-9]+[smh])+|Never)$
                terminationGracePeriod:
                  description: The longest that a drain may take. Unlimited when absent.
                  type: string
                  pattern: ^(([0-9]+[smh])+)$
                requirements:
                  maxItems: 100
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        maxLength: 316
                        pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                        description: The node label.
                        x-kubernetes-validations:
                          - rule: "!self.find('^[^/]+').endsWith('karpenter.sh') || self in ['karpenter.sh/capacity-type', 'karpenter.sh/nodepool']"
                            message: only well-known labels may be used in the domain karpenter.sh
                          - rule: "!self.find('^[^/]+').endsWith('karpenter.k8s.aws') || self in ['karpenter.k8s.aws/ec2nodeclass', 'karpenter.k8s.aws/capacity-reservation-id', 'karpenter.k8s.aws/capacity-reservation-type', 'karpenter.k8s.aws/capacity-reservation-interruptible', 'karpenter.k8s.aws/placement-group-id', 'karpenter.k8s.aws/placement-group-partition', 'karpenter.k8s.aws/instance-category', 'karpenter.k8s.aws/instance-family', 'karpenter.k8s.aws/instance-generation', 'karpenter.k8s.aws/instance-size', 'karpenter.k8s.aws/instance-hypervisor', 'karpenter.k8s.aws/instance-tenancy', 'karpenter.k8s.aws/instance-capability-flex', 'karpenter.k8s.aws/instance-cpu', 'karpenter.k8s.aws/instance-cpu-manufacturer', 'karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz', 'karpenter.k8s.aws/instance-memory', 'karpenter.k8s.aws/instance-local-nvme', 'karpenter.k8s.aws/instance-ebs-bandwidth', 'karpenter.k8s.aws/instance-network-bandwidth', 'karpenter.k8s.aws/instance-encryption-in-transit-supported', 'karpenter.k8s.aws/instance-gpu-name', 'karpenter.k8s.aws/instance-gpu-manufacturer', 'karpenter.k8s.aws/instance-gpu-count', 'karpenter.k8s.aws/instance-gpu-memory', 'karpenter.k8s.aws/instance-accelerator-name', 'karpenter.k8s.aws/instance-accelerator-manufacturer', 'karpenter.k8s.aws/instance-accelerator-count']"
                            message: only well-known labels may be used in the domain karpenter.k8s.aws
                          - rule: self != 'kubernetes.io/hostname'
                            message: the label kubernetes.io/hostname is reserved
                      operator:
                        type: string
                        enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          - Gt
                          - Gte
                          - Lt
                          - Lte
                      values:
                        type: array
                        items:
                          type: string
                        x-kubernetes-list-type: atomic
                      minValues:
                        description: How many different values a launch must choose among.
                        type: integer
                        minimum: 1
                        maximum: 50
                    required:
                      - key
                      - operator
                  description: Conditions on labels, all of which a node must meet.
                  x-kubernetes-list-type: atomic
                  x-kubernetes-validations:
                    - rule: self.all(r, !(r.operator == 'In') || (size(r.values) > 0))
                      message: the operator In needs at least one value
                    - rule: self.all(r, !(r.operator in ['Gt', 'Gte', 'Lt', 'Lte']) || (size(r.values) == 1 && int(r.values[0]) >= 0))
                      message: the operators Gt, Gte, Lt and Lte need exactly one value, a whole number from 0 up
                    - rule: self.all(r, !(r.operator == 'In' && has(r.minValues)) || (r.minValues <= size(r.values)))
                      message: minValues must not exceed the number of values
                resources:
                  description: What the node must have room for.
                  type: object
                  properties:
                    requests:
                      type: object
                      additionalProperties:
                        anyOf:
                          - type: integer
                          - type: string
                        pattern: ^([+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)$
                        x-kubernetes-int-or-string: true
              required:
                - nodeClassRef
                - requirements
              x-kubernetes-validations:
                - rule: oldSelf == self
                  message: a NodeClaim's spec cannot be changed
            status:
              type: object
              properties:
                conditions:
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        maxLength: 316
                        pattern: ^(([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                        maxLength: 1024
                        pattern: ^(([A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?)?)$
                      message:
                        type: string
                        maxLength: 32768
                      lastTransitionTime:
                        type: string
                        format: date-time
                      observedGeneration:
                        type: integer
                        minimum: 0
                        format: int64
                    required:
                      - type
                      - status
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                providerID:
                  description: The instance, as aws:///ZONE/ID.
                  type: string
                imageID:
                  description: The AMI that the instance was launched from.
                  type: string
                nodeName:
                  description: The Node, once it has registered.
                  type: string
                capacity:
                  description: What the node is expected to have.
                  type: object
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)$
                    x-kubernetes-int-or-string: true
                allocatable:
                  description: What the node is expected to offer to pods.
                  type: object
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)$
                    x-kubernetes-int-or-string: true
                lastPodEventTime:
                  description: When a pod last came or went.
                  type: string
                  format: date-time
