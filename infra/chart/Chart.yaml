apiVersion: v2
name: joiner
description: A node autoscaler for Kubernetes on EC2 that reads Karpenter's resources and runs on Temporal
type: application
version: 0.1.0
appVersion: 0.1.0
