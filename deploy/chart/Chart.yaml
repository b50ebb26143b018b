apiVersion: v2
name: samekind
description: Sorts a stream of items into groups while asking people as few questions as possible
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
