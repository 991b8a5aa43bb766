# yaml-language-server: $schema=../eoio.schema.json
name: orders
kafka:
  brokers: ["kafka:9094"]
partitions: 8
ordering: customer
state_dir: /var/lib/eoio/state
listen: 0.0.0.0:8080
api:
  probe_listen: 0.0.0.0:9090
  tokens:
    - {name: operator, role: operate, token: "${EOIO_TOKEN}"}
target:
  url: http://erp:9000/orders
  timeout: 5s
  settle: 5s
  document: documentNumber
  lookup:
    url: http://erp:9000/documents?order={orderId}&version={eventVersion}
reconcile:
  every: 5m
  list:
    url: http://erp:9000/journal?from={from}&to={to}
