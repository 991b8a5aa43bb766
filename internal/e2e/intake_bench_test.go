package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/eoio/eoio/internal/checker"
	"github.com/eoio/eoio/internal/kafkatest"
	"github.com/eoio/eoio/internal/rig"
	"github.com/eoio/eoio/internal/simerp"
	"github.com/eoio/eoio/internal/traffic"
)

// BenchmarkIntake posts single events of 1 KB on 64 connections. The ERP is down, so that deliveries take no share of the cores.
func BenchmarkIntake(b *testing.B) {
	const connections = 64
	check := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	binary, err := buildBinary()
	check(err)
	erp := simerp.Start(b, simerp.Options{Faults: simerp.Faults{Down: true}})
	pipeline, err := rig.New(binary, b.TempDir(), rig.Config{
		Name: kafkatest.Name(b), Kafka: rig.Kafka{Brokers: kafkatest.Brokers(b)}, Target: rig.Target{URL: erp.OrderURL()},
		More: "lanes: [{name: default, max_backlog: 100000000}]\n",
	})
	check(err)
	defer func() { check(pipeline.Close()) }()
	instance, err := pipeline.Start()
	check(err)
	check(instance.AwaitReady(b.Context()))

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}
	latencies := make([]time.Duration, b.N)
	var taken atomic.Int64
	var senders sync.WaitGroup
	b.ResetTimer()
	for range connections {
		senders.Go(func() {
			for n := taken.Add(1) - 1; n < int64(b.N); n = taken.Add(1) - 1 {
				body := traffic.Body(checker.Sent{Customer: fmt.Sprint("c", n%1000), Order: fmt.Sprint("o", n), Version: 1}, 1024)
				began := time.Now()
				response, err := client.Post(instance.URL()+"/v1/events", "application/json", bytes.NewReader(body))
				if err != nil {
					b.Error(err)
					return
				}
				text, _ := io.ReadAll(response.Body)
				_ = response.Body.Close()
				if latencies[n] = time.Since(began); response.StatusCode != http.StatusAccepted {
					b.Errorf("got %s: %s", response.Status, text)
					return
				}
			}
		})
	}
	senders.Wait()
	b.StopTimer()
	slices.Sort(latencies)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(latencies[b.N*99/100].Seconds()*1000, "p99-ms")
}
