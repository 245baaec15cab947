# Generated from core/api by `npm run crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.karpenter.sh
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: karpenter.sh
  scope: Cluster
  names:
    kind: NodePool
    plural: nodepools
    singular: nodepool
    listKind: NodePoolList
    categories:
      - karpenter
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.nodes
      additionalPrinterColumns:
        - name: NodeClass
          jsonPath: .spec.template.spec.nodeClassRef.name
          type: string
        - name: Nodes
          jsonPath: .status.nodes
          type: string
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Weight
          jsonPath: .spec.weight
          type: integer
          priority: 1
        - name: CPU
          jsonPath: .status.resources.cpu
          type: string
          priority: 1
        - name: Memory
          jsonPath: .status.resources.memory
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          description: Which nodes may be launched for pending pods, and when they may be taken away.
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
                template:
                  type: object
                  properties:
                    metadata:
                      description: Labels and annotations for each node.
                      type: object
                      properties:
                        labels:
                          type: object
                          additionalProperties:
                            type: string
                            maxLength: 63
                            pattern: ^((([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?)$
                          maxProperties: 100
                          x-kubernetes-map-type: atomic
                          x-kubernetes-validations:
                            - rule: self.all(key, !key.find('^[^/]+').endsWith('karpenter.sh') || key in ['karpenter.sh/capacity-type', 'karpenter.sh/nodepool'])
                              message: only well-known labels may be used in the domain karpenter.sh
                            - rule: self.all(key, !key.find('^[^/]+').endsWith('karpenter.k8s.aws') || key in ['karpenter.k8s.aws/ec2nodeclass', 'karpenter.k8s.aws/capacity-reservation-id', 'karpenter.k8s.aws/capacity-reservation-type', 'karpenter.k8s.aws/capacity-reservation-interruptible', 'karpenter.k8s.aws/placement-group-id', 'karpenter.k8s.aws/placement-group-partition', 'karpenter.k8s.aws/instance-category', 'karpenter.k8s.aws/instance-family', 'karpenter.k8s.aws/instance-generation', 'karpenter.k8s.aws/instance-size', 'karpenter.k8s.aws/instance-hypervisor', 'karpenter.k8s.aws/instance-tenancy', 'karpenter.k8s.aws/instance-capability-flex', 'karpenter.k8s.aws/instance-cpu', 'karpenter.k8s.aws/instance-cpu-manufacturer', 'karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz', 'karpenter.k8s.aws/instance-memory', 'karpenter.k8s.aws/instance-local-nvme', 'karpenter.k8s.aws/instance-ebs-bandwidth', 'karpenter.k8s.aws/instance-network-bandwidth', 'karpenter.k8s.aws/instance-encryption-in-transit-supported', 'karpenter.k8s.aws/instance-gpu-name', 'karpenter.k8s.aws/instance-gpu-manufacturer', 'karpenter.k8s.aws/instance-gpu-count', 'karpenter.k8s.aws/instance-gpu-memory', 'karpenter.k8s.aws/instance-accelerator-name', 'karpenter.k8s.aws/instance-accelerator-manufacturer', 'karpenter.k8s.aws/instance-accelerator-count'])
                              message: only well-known labels may be used in the domain karpenter.k8s.aws
                            - rule: self.all(key, key != 'kubernetes.io/hostname')
                              message: the label kubernetes.io/hostname is reserved
                            - rule: self.all(key, key != 'karpenter.sh/nodepool')
                              message: the label karpenter.sh/nodepool is reserved
                        annotations:
                          type: object
                          additionalProperties:
                            type: string
                          x-kubernetes-map-type: granular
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
                          x-kubernetes-validations:
                            - rule: self.group == oldSelf.group
                              message: group cannot be changed
                            - rule: self.kind == oldSelf.kind
                              message: kind cannot be changed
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
                                  - rule: self != 'karpenter.sh/nodepool'
                                    message: the label karpenter.sh/nodepool is reserved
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
                      required:
                        - nodeClassRef
                        - requirements
                  required:
                    - spec
                  description: What the pool's nodes are like.
                disruption:
                  description: When nodes may be taken away.
                  default:
                    consolidateAfter: 0s
                  type: object
                  properties:
                    consolidationPolicy:
                      default: WhenEmptyOrUnderutilized
                      description: Which nodes may be removed or replaced to save money.
                      type: string
                      enum:
                        - WhenEmpty
                        - WhenEmptyOrUnderutilized
                        - Balanced
                    consolidateAfter:
                      type: string
                      pattern: ^(([0-9]+[smh])+|Never)$
                      description: How long a node's pods must stay the same first, or Never.
                    budgets:
                      default:
                        - nodes: 10%
                      maxItems: 50
                      type: array
                      items:
                        type: object
                        properties:
                          nodes:
                            default: 10%
                            description: "How many nodes may be disrupted at once: a count, or a percentage of the pool's nodes."
                            type: string
                            pattern: ^([0-9]+|[0-9]{1,2}%|100%)$
                          reasons:
                            maxItems: 50
                            type: array
                            items:
                              type: string
                              enum:
                                - Underutilized
                                - Empty
                                - Drifted
                            x-kubernetes-list-type: set
                            description: The reasons that it limits. All of them when absent.
                          schedule:
                            description: When it comes into force, as cron in UTC. Always in force when absent.
                            type: string
                            pattern: ^@(annually|yearly|monthly|weekly|daily|midnight|hourly)|[^\n](\s[^\n]+){4}$
                          duration:
                            description: How long it stays in force each time.
                            type: string
                            pattern: ^(([0-9]+h|[0-9]+m|[0-9]+h[0-9]+m)(0s)?)$
                      description: Limits on voluntary disruption. The strictest one in force applies.
                      x-kubernetes-list-type: atomic
                      x-kubernetes-validations:
                        - rule: self.all(budget, has(budget.duration) == has(budget.schedule))
                          message: a budget needs both schedule and duration, or neither
                  required:
                    - consolidateAfter
                limits:
                  description: The most that the pool's nodes may add up to.
                  type: object
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)$
                    x-kubernetes-int-or-string: true
                weight:
                  description: Pools of higher weight are tried first.
                  type: integer
                  minimum: 1
                  maximum: 100
                  format: int32
                replicas:
                  description: "Makes the pool static: it keeps this many nodes."
                  type: integer
                  minimum: 0
                  format: int64
              required:
                - template
              x-kubernetes-validations:
                - rule: has(oldSelf.replicas) == has(self.replicas)
                  message: replicas cannot be added to or removed from an existing pool
                - rule: "!(has(self.replicas) && has(self.limits)) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)"
                  message: a pool with replicas can limit only nodes
                - rule: "!(has(self.replicas) && has(self.weight))"
                  message: a pool with replicas cannot have a weight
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
                        minLength: 1
                        maxLength: 1024
                        pattern: ^([A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?)$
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
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                nodes:
                  default: 0
                  description: How many nodes the pool has.
                  type: integer
                  format: int64
                resources:
                  description: What the pool's nodes add up to.
                  type: object
                  additionalProperties:
                    anyOf:
                      - type: integer
                      - type: string
                    pattern: ^([+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)$
                    x-kubernetes-int-or-string: true
                nodeClassObservedGeneration:
                  description: The node class's generation when last seen.
                  type: integer
                  format: int64
