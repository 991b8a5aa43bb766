image: {repository: eoio, tag: v1.0.0}
# kubectl create secret generic eoio --from-literal=operator-token="$(openssl rand -hex 32)"
secretName: eoio
config:
  name: orders
  kafka:
    brokers: ["kafka:9092"]
  ordering: customer
  lanes:
    - {name: realtime, topic: orders, max_backlog: 1000000}
  target:
    url: https://erp.example/orders
    timeout: 30s
    max_in_flight: 32
    lookup:
      url: https://erp.example/documents?order={orderId}&version={eventVersion}
  api:
    tokens:
      - {name: operator, role: operate, token_file: /etc/eoio-secrets/operator-token}
