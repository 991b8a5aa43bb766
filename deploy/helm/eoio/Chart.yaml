apiVersion: v2
name: eoio
description: Applies order events from Kafka to an HTTP system exactly once and in order
type: application
version: 0.1.0
kubeVersion: ">=1.25.0-0"
sources: [https://github.com/eoio/eoio]
