# Generated from core/api by `npm run crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: ec2nodeclasses.karpenter.k8s.aws
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: karpenter.k8s.aws
  scope: Cluster
  names:
    kind: EC2NodeClass
    plural: ec2nodeclasses
    shortNames:
      - ec2nc
      - ec2ncs
    singular: ec2nodeclass
    listKind: EC2NodeClassList
    categories:
      - karpenter
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Role
          jsonPath: .spec.role
          type: string
          priority: 1
      schema:
        openAPIV3Schema:
          description: The EC2 settings of the nodes that refer to it.
          type: object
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
                amiSelectorTerms:
                  maxItems: 30
                  type: array
                  items:
                    type: object
                    properties:
                      alias:
                        type: string
                        maxLength: 30
                        description: An EKS-optimized AMI, as FAMILY@VERSION or FAMILY@latest.
                        x-kubernetes-validations:
                          - rule: self.matches('^[[:alnum:]]+@.+$')
                            message: an alias has the form FAMILY@VERSION
                          - rule: self.split('@')[0] in ['al2', 'al2023', 'bottlerocket', 'windows2019', 'windows2022', 'windows2025']
                            message: the family must be one of al2, al2023, bottlerocket, windows2019, windows2022, windows2025
                          - rule: "!self.startsWith('windows') || self.split('@')[1] == 'latest'"
                            message: the only version of a Windows alias is latest
                      id:
                        type: string
                        pattern: ami-[0-9a-z]+
                      name:
                        description: The AMI's name, in which * is a wildcard.
                        type: string
                      owner:
                        description: An account id, self, amazon or aws-marketplace.
                        type: string
                      ssmParameter:
                        description: An SSM parameter that holds an AMI id.
                        type: string
                      tags:
                        type: object
                        additionalProperties:
                          type: string
                        description: Tags that must all be present. The value * matches any.
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: "!self.exists(key, key == '' || self[key] == '')"
                            message: a tag's key and value must not be empty
                  minItems: 1
                  x-kubernetes-validations:
                    - rule: self.all(term, (has(term.alias) || has(term.id) || has(term.name) || has(term.ssmParameter) || has(term.tags)))
                      message: each term needs at least one of alias, id, name, ssmParameter, tags
                    - rule: self.all(term, !has(term.id) || !(has(term.alias) || has(term.name) || has(term.owner) || has(term.tags)))
                      message: id cannot share a term with alias, name, owner, tags
                    - rule: self.all(term, !has(term.alias) || !(has(term.id) || has(term.name) || has(term.owner) || has(term.tags)))
                      message: alias cannot share a term with id, name, owner, tags
                    - rule: size(self) == 1 || self.all(term, !has(term.alias))
                      message: an alias must be the only term
                  description: The AMIs to launch. The newest that fits a type is used.
                amiFamily:
                  description: Decides the form of the user data and the default disks.
                  type: string
                  enum:
                    - AL2
                    - AL2023
                    - Bottlerocket
                    - Windows2019
                    - Windows2022
                    - Windows2025
                    - Custom
                subnetSelectorTerms:
                  maxItems: 30
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: subnet-[0-9a-z]+
                      tags:
                        type: object
                        additionalProperties:
                          type: string
                        description: Tags that must all be present. The value * matches any.
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: "!self.exists(key, key == '' || self[key] == '')"
                            message: a tag's key and value must not be empty
                  x-kubernetes-validations:
                    - rule: size(self) > 0
                      message: must not be empty
                    - rule: self.all(term, (has(term.id) || has(term.tags)))
                      message: each term needs at least one of id, tags
                    - rule: self.exists(term, !has(term.id) || !(has(term.tags)))
                      message: id cannot share a term with tags
                  description: The subnets to launch into.
                securityGroupSelectorTerms:
                  maxItems: 30
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: sg-[0-9a-z]+
                      name:
                        type: string
                      tags:
                        type: object
                        additionalProperties:
                          type: string
                        description: Tags that must all be present. The value * matches any.
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: "!self.exists(key, key == '' || self[key] == '')"
                            message: a tag's key and value must not be empty
                  x-kubernetes-validations:
                    - rule: size(self) > 0
                      message: must not be empty
                    - rule: self.all(term, (has(term.id) || has(term.name) || has(term.tags)))
                      message: each term needs at least one of id, name, tags
                    - rule: self.exists(term, !has(term.id) || !(has(term.name) || has(term.tags)))
                      message: id cannot share a term with name, tags
                    - rule: self.exists(term, !has(term.name) || !(has(term.id) || has(term.tags)))
                      message: name cannot share a term with id, tags
                  description: The instances' security groups.
                capacityReservationSelectorTerms:
                  description: The capacity reservations to use.
                  maxItems: 30
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: ^(cr-[0-9a-z]+)$
                      ownerID:
                        type: string
                        pattern: ^([0-9]{12})$
                      instanceMatchCriteria:
                        type: string
                        enum:
                          - open
                          - targeted
                      tags:
                        type: object
                        additionalProperties:
                          type: string
                        description: Tags that must all be present. The value * matches any.
                        maxProperties: 20
                        x-kubernetes-validations:
                          - rule: "!self.exists(key, key == '' || self[key] == '')"
                            message: a tag's key and value must not be empty
                  x-kubernetes-validations:
                    - rule: self.all(term, (has(term.id) || has(term.instanceMatchCriteria) || has(term.tags)))
                      message: each term needs at least one of id, instanceMatchCriteria, tags
                    - rule: self.exists(term, !has(term.id) || !(has(term.instanceMatchCriteria) || has(term.ownerID) || has(term.tags)))
                      message: id cannot share a term with instanceMatchCriteria, ownerID, tags
                placementGroupSelector:
                  description: The placement group to launch into.
                  type: object
                  properties:
                    id:
                      type: string
                      pattern: ^(pg-[0-9a-z]+)$
                    name:
                      type: string
                      minLength: 1
                  x-kubernetes-validations:
                    - rule: has(self.id) != has(self.name)
                      message: needs either id or name, and not both
                role:
                  description: The IAM role, for which a profile is then made.
                  type: string
                  x-kubernetes-validations:
                    - rule: size(self) > 0
                      message: must not be empty
                instanceProfile:
                  description: An instance profile that you manage.
                  type: string
                  x-kubernetes-validations:
                    - rule: size(self) > 0
                      message: must not be empty
                userData:
                  description: Merged with the generated user data, unless the family is Custom.
                  type: string
                kubelet:
                  description: Settings for each node's kubelet.
                  type: object
                  properties:
                    clusterDNS:
                      description: The addresses of the cluster's DNS.
                      type: array
                      items:
                        type: string
                    maxPods:
                      description: The most pods on a node.
                      type: integer
                      minimum: 0
                      format: int32
                    podsPerCore:
                      description: The most pods for each CPU.
                      type: integer
                      minimum: 0
                      format: int32
                    systemReserved:
                      description: Kept back for the operating system.
                      type: object
                      additionalProperties:
                        type: string
                        pattern: ^([+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)$
                      x-kubernetes-validations:
                        - rule: self.all(key, key in ['cpu', 'memory', 'ephemeral-storage', 'pid'])
                          message: the only keys allowed are cpu, memory, ephemeral-storage, pid
                        - rule: "!self.exists(key, self[key].startsWith('-'))"
                          message: a reservation cannot be negative
                    kubeReserved:
                      description: Kept back for Kubernetes' own daemons.
                      type: object
                      additionalProperties:
                        type: string
                        pattern: ^([+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)$
                      x-kubernetes-validations:
                        - rule: self.all(key, key in ['cpu', 'memory', 'ephemeral-storage', 'pid'])
                          message: the only keys allowed are cpu, memory, ephemeral-storage, pid
                        - rule: "!self.exists(key, self[key].startsWith('-'))"
                          message: a reservation cannot be negative
                    evictionHard:
                      description: Levels at which pods are evicted at once.
                      type: object
                      additionalProperties:
                        type: string
                        pattern: ^((([0-9]{1,2}(\.[0-9]{1,2})?|100(\.00?)?)%|[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)?)$
                      x-kubernetes-validations:
                        - rule: self.all(key, key in ['memory.available', 'pid.available', 'nodefs.available', 'nodefs.inodesFree', 'imagefs.available', 'imagefs.inodesFree'])
                          message: the only keys allowed are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree
                    evictionSoft:
                      description: Levels at which pods are evicted after a grace period.
                      type: object
                      additionalProperties:
                        type: string
                        pattern: ^((([0-9]{1,2}(\.[0-9]{1,2})?|100(\.00?)?)%|[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+))?)?)$
                      x-kubernetes-validations:
                        - rule: self.all(key, key in ['memory.available', 'pid.available', 'nodefs.available', 'nodefs.inodesFree', 'imagefs.available', 'imagefs.inodesFree'])
                          message: the only keys allowed are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree
                    evictionSoftGracePeriod:
                      description: That period, for each signal.
                      type: object
                      additionalProperties:
                        type: string
                      x-kubernetes-validations:
                        - rule: self.all(key, key in ['memory.available', 'pid.available', 'nodefs.available', 'nodefs.inodesFree', 'imagefs.available', 'imagefs.inodesFree'])
                          message: the only keys allowed are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree
                    evictionMaxPodGracePeriod:
                      description: Seconds that a softly evicted pod gets to stop.
                      type: integer
                      format: int32
                    imageGCHighThresholdPercent:
                      description: The disk use at which images start to be removed.
                      type: integer
                      minimum: 0
                      maximum: 100
                      format: int32
                    imageGCLowThresholdPercent:
                      description: The disk use at which that stops.
                      type: integer
                      minimum: 0
                      maximum: 100
                      format: int32
                    cpuCFSQuota:
                      description: Whether CPU limits are enforced.
                      type: boolean
                  x-kubernetes-validations:
                    - rule: "!has(self.imageGCLowThresholdPercent) || !has(self.imageGCHighThresholdPercent) || self.imageGCLowThresholdPercent < self.imageGCHighThresholdPercent"
                      message: imageGCLowThresholdPercent must be below imageGCHighThresholdPercent
                    - rule: "!has(self.evictionSoft) || self.evictionSoft.all(signal, signal in self.evictionSoftGracePeriod)"
                      message: each signal in evictionSoft must also be in evictionSoftGracePeriod
                    - rule: "!has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(signal, signal in self.evictionSoft)"
                      message: each signal in evictionSoftGracePeriod must also be in evictionSoft
                tags:
                  description: Tags for the instances and what is made with them.
                  type: object
                  additionalProperties:
                    type: string
                  x-kubernetes-validations:
                    - rule: "!('' in self)"
                      message: a tag's key must not be empty
                    - rule: "!self.exists(key, key.startsWith('kubernetes.io/cluster'))"
                      message: tags that start with kubernetes.io/cluster are reserved
                    - rule: "!('eks:eks-cluster-name' in self)"
                      message: the tag eks:eks-cluster-name is reserved
                    - rule: "!('karpenter.sh/nodepool' in self)"
                      message: the tag karpenter.sh/nodepool is reserved
                    - rule: "!('karpenter.sh/nodeclaim' in self)"
                      message: the tag karpenter.sh/nodeclaim is reserved
                    - rule: "!('karpenter.k8s.aws/ec2nodeclass' in self)"
                      message: the tag karpenter.k8s.aws/ec2nodeclass is reserved
                blockDeviceMappings:
                  description: Disks, in place of the family's defaults.
                  maxItems: 50
                  type: array
                  items:
                    type: object
                    properties:
                      deviceName:
                        type: string
                      ebs:
                        type: object
                        properties:
                          volumeSize:
                            type: string
                            pattern: ^(([1-9][0-9]{0,3}|[1-4][0-9]{4}|5[0-8][0-9]{3}|59000)Gi|([1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-3][0-9]{3}|64000)G|([1-9]?|[1-5][0-7]|58)Ti|([1-9]?|[1-5][0-9]|6[0-4])T)$
                          volumeType:
                            type: string
                            enum:
                              - standard
                              - io1
                              - io2
                              - gp2
                              - gp3
                              - sc1
                              - st1
                          iops:
                            type: integer
                            format: int64
                          throughput:
                            type: integer
                            format: int64
                            description: In MiB/s.
                          encrypted:
                            type: boolean
                          kmsKeyID:
                            type: string
                          deleteOnTermination:
                            type: boolean
                          snapshotID:
                            type: string
                          volumeInitializationRate:
                            type: integer
                            minimum: 100
                            maximum: 300
                            format: int32
                            description: How fast the snapshot loads, in MiB/s.
                        x-kubernetes-validations:
                          - rule: (has(self.snapshotID) || has(self.volumeSize))
                            message: needs at least one of snapshotID, volumeSize
                          - rule: "has(self.volumeInitializationRate) ? has(self.snapshotID) && size(self.snapshotID) > 0 : true"
                            message: volumeInitializationRate needs a snapshotID
                      rootVolume:
                        type: boolean
                        description: Whether it holds the kubelet's data.
                  x-kubernetes-validations:
                    - rule: size(self.filter(disk, has(disk.rootVolume) && disk.rootVolume)) < 2
                      message: only one device can be the rootVolume
                instanceStorePolicy:
                  description: Makes the local disks the node's ephemeral storage.
                  type: string
                  enum:
                    - RAID0
                networkInterfaces:
                  description: The network interfaces to attach at launch.
                  maxItems: 150
                  type: array
                  items:
                    type: object
                    properties:
                      networkCardIndex:
                        type: integer
                        minimum: 0
                        format: int32
                      deviceIndex:
                        type: integer
                        minimum: 0
                        format: int32
                      interfaceType:
                        type: string
                        enum:
                          - interface
                          - efa-only
                    required:
                      - networkCardIndex
                      - deviceIndex
                      - interfaceType
                  x-kubernetes-validations:
                    - rule: size(self) == 0 || self.exists(nic, nic.networkCardIndex == 0 && nic.deviceIndex == 0 && nic.interfaceType == 'interface')
                      message: device 0 of card 0 must be listed, with the type interface
                    - rule: self.all(nic, self.exists_one(other, other.networkCardIndex == nic.networkCardIndex && other.deviceIndex == nic.deviceIndex))
                      message: a device of a card can be listed only once
                    - rule: self.all(nic, nic.interfaceType != 'efa-only' || self.exists_one(other, other.networkCardIndex == nic.networkCardIndex && other.interfaceType == 'efa-only'))
                      message: a card can have only one efa-only interface
                associatePublicIPAddress:
                  description: Overrides the subnet's choice of a public address.
                  type: boolean
                ipPrefixCount:
                  description: Address prefixes for the primary interface.
                  type: integer
                  minimum: 0
                  format: int32
                connectionTracking:
                  description: Seconds until an idle connection is forgotten.
                  type: object
                  properties:
                    tcpEstablishedTimeout:
                      type: integer
                      minimum: 60
                      maximum: 432000
                      format: int32
                    udpStreamTimeout:
                      type: integer
                      minimum: 60
                      maximum: 180
                      format: int32
                    udpTimeout:
                      type: integer
                      minimum: 30
                      maximum: 60
                      format: int32
                  x-kubernetes-validations:
                    - rule: (has(self.tcpEstablishedTimeout) || has(self.udpStreamTimeout) || has(self.udpTimeout))
                      message: needs at least one of tcpEstablishedTimeout, udpStreamTimeout, udpTimeout
                metadataOptions:
                  description: Access to instance metadata.
                  default:
                    httpEndpoint: enabled
                    httpProtocolIPv6: disabled
                    httpPutResponseHopLimit: 1
                    httpTokens: required
                  type: object
                  properties:
                    httpEndpoint:
                      default: enabled
                      type: string
                      enum:
                        - enabled
                        - disabled
                    httpProtocolIPv6:
                      default: disabled
                      type: string
                      enum:
                        - enabled
                        - disabled
                    httpPutResponseHopLimit:
                      default: 1
                      type: integer
                      minimum: 1
                      maximum: 64
                      format: int64
                    httpTokens:
                      default: required
                      type: string
                      enum:
                        - required
                        - optional
                cpuOptions:
                  description: Processor features.
                  type: object
                  properties:
                    nestedVirtualization:
                      type: string
                      enum:
                        - enabled
                        - disabled
                detailedMonitoring:
                  description: Whether CloudWatch gets metrics every minute.
                  type: boolean
                context:
                  description: Passed on as CreateFleet's Context.
                  type: string
              required:
                - amiSelectorTerms
                - subnetSelectorTerms
                - securityGroupSelectorTerms
              x-kubernetes-validations:
                - rule: has(self.role) != has(self.instanceProfile)
                  message: needs either role or instanceProfile, and not both
                - rule: "!has(self.amiFamily) || self.amiFamily in ['AL2', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('al2@'))"
                  message: with the alias al2, amiFamily can only be AL2 or Custom
                - rule: "!has(self.amiFamily) || self.amiFamily in ['AL2023', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('al2023@'))"
                  message: with the alias al2023, amiFamily can only be AL2023 or Custom
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Bottlerocket', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('bottlerocket@'))"
                  message: with the alias bottlerocket, amiFamily can only be Bottlerocket or Custom
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Windows2019', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('windows2019@'))"
                  message: with the alias windows2019, amiFamily can only be Windows2019 or Custom
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Windows2022', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('windows2022@'))"
                  message: with the alias windows2022, amiFamily can only be Windows2022 or Custom
                - rule: "!has(self.amiFamily) || self.amiFamily in ['Windows2025', 'Custom'] || !self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('windows2025@'))"
                  message: with the alias windows2025, amiFamily can only be Windows2025 or Custom
                - rule: has(self.amiFamily) || self.amiSelectorTerms.exists(term, has(term.alias))
                  message: amiFamily is needed unless amiSelectorTerms has an alias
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
                amis:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                      name:
                        type: string
                      deprecated:
                        type: boolean
                      requirements:
                        type: array
                        items:
                          type: object
                          properties:
                            key:
                              type: string
                            operator:
                              type: string
                            values:
                              type: array
                              items:
                                type: string
                              x-kubernetes-list-type: atomic
                          required:
                            - key
                            - operator
                    required:
                      - id
                      - requirements
                subnets:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                      zone:
                        type: string
                      zoneID:
                        type: string
                    required:
                      - id
                      - zone
                securityGroups:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                      name:
                        type: string
                    required:
                      - id
                capacityReservations:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        pattern: ^(cr-[0-9a-z]+)$
                      ownerID:
                        type: string
                        pattern: ^([0-9]{12})$
                      instanceMatchCriteria:
                        type: string
                        enum:
                          - open
                          - targeted
                      availabilityZone:
                        type: string
                      instanceType:
                        type: string
                      endTime:
                        type: string
                        format: date-time
                      interruptible:
                        type: boolean
                      reservationType:
                        default: default
                        type: string
                        enum:
                          - default
                          - capacity-block
                      state:
                        default: active
                        type: string
                        enum:
                          - active
                          - expiring
                    required:
                      - id
                      - ownerID
                      - instanceMatchCriteria
                      - availabilityZone
                      - instanceType
                instanceProfile:
                  type: string
              description: What the selectors found.
