apiVersion: v2
name: joiner-crds
description: Joiner's CRDs. They outlast this release, since deleting them ends every node
type: application
version: 0.1.0
appVersion: 0.1.0
