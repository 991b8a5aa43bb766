# A distributor: 1.2 million orders a day, 50 a second at peak, posted to an ERP that books every
# call it gets, and whose answers slow from 200 ms to 10 s under load.
name: orders
kafka:
  brokers: ["${KAFKA_BROKER:-127.0.0.1:9092}"]
partitions: 32
# One customer's slow or failing order holds up nobody else.
ordering: customer
lanes:
  - {name: realtime, topic: orders, reserve: 20%, max_backlog: 100000}
  - {name: bulk, topic: orders.bulk, max_backlog: 500000}
target:
  url: ${ERP_URL:-http://127.0.0.1:9000}/orders
  auth:
    bearer: {token_file: "${ERP_TOKEN_FILE:-erp-token}"}
  timeout: 30s
  settle: 30s
  # The peak needs 10 at 200 ms. When the ERP slows down, the backlog waits in Kafka.
  max_in_flight: 32
  document: documentNumber
  reason: error.message
  # The ERP is not idempotent, so a call with no answer is looked up before anything is sent again.
  lookup:
    url: ${ERP_URL:-http://127.0.0.1:9000}/documents?order={orderId}&version={eventVersion}
