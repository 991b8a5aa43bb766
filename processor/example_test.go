package processor_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/processor"
)

// warehouse is a target that is not idempotent, and that loses its reply to version 2.
type warehouse struct {
	mu      sync.Mutex
	booked  map[string]string
	shipped func()
}

func (w *warehouse) Apply(_ context.Context, e processor.Event) (string, error) {
	if strings.Contains(string(e.Body), "unobtainium") {
		return "", processor.Reject(errors.New("no such article"))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	fmt.Println("booked", e.IdempotencyKey)
	w.booked[e.IdempotencyKey] = "W-" + e.OrderID
	switch e.Version {
	case 2:
		return "", errors.New("connection reset")
	case 3:
		w.shipped()
	}
	return w.booked[e.IdempotencyKey], nil
}

func (w *warehouse) Find(_ context.Context, e processor.Event) (string, bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	document, found := w.booked[e.IdempotencyKey]
	return document, found, nil
}

func Example() {
	configFile, cleanUp := kafkaWith(
		`{"customerId": "C1", "orderId": "A-17", "eventVersion": 1}`,
		`{"customerId": "C1", "orderId": "A-17", "eventVersion": 1}`,
		`{"customerId": "C1", "orderId": "A-18", "eventVersion": 1, "article": "unobtainium"}`,
		`{"customerId": "C1", "orderId": "A-17", "eventVersion": 2}`,
		`{"customerId": "C1", "orderId": "A-17", "eventVersion": 3}`,
	)
	defer cleanUp()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	orders, err := processor.Load(configFile, &warehouse{booked: map[string]string{}, shipped: stop}, processor.Options{})
	check(err)
	check(orders.Run(ctx))
	// Output:
	// booked orders:A-17:1
	// booked orders:A-17:2
	// booked orders:A-17:3
}

// kafkaWith stands in for your cluster, your producers and your configuration file.
func kafkaWith(events ...string) (configFile string, cleanUp func()) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	check(err)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("orders"))
	check(err)
	defer producer.Close()
	for _, body := range events {
		check(producer.ProduceSync(context.Background(), kgo.KeyStringRecord("C1", body)).FirstErr())
	}
	dir, err := os.MkdirTemp("", "eoio-example")
	check(err)
	configFile = filepath.Join(dir, "eoio.yaml")
	settings := fmt.Sprintf("kafka: {brokers: [%q]}\nstate_dir: %q\n", cluster.ListenAddrs()[0], dir)
	check(os.WriteFile(configFile, []byte(settings), 0o600))
	return configFile, func() {
		cluster.Close()
		check(os.RemoveAll(dir))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
