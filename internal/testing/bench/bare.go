package main

import (
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/eoio/eoio/internal/config/duration"
)

// bareLoop is the ceiling: franz-go and net/http with no state, no parsing and no transaction.
// Its arguments are those of the JVM peers.
func bareLoop(ctx context.Context, arguments []string) error {
	const queued = 1 << 17
	broker, topic, group, url, byCustomer := arguments[0], arguments[1], arguments[2], arguments[3], arguments[5] == "customer"
	calls, err := strconv.Atoi(arguments[4])
	if err != nil {
		return err
	}
	consumer, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group),
		kgo.AutoCommitMarks(), kgo.SessionTimeout(6*time.Second), kgo.HeartbeatInterval(time.Second),
		kgo.FetchMaxPartitionBytes(256<<10))
	if err != nil {
		return err
	}
	defer consumer.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: calls}}
	queues := make([]chan *kgo.Record, calls)
	for i := range queues {
		queues[i] = make(chan *kgo.Record, queued/calls)
		go func() {
			for record := range queues[i] {
				for !post(ctx, client, url, record.Value) && duration.Sleep(ctx, 20*time.Millisecond) == nil {
				}
				consumer.MarkCommitRecords(record)
			}
		}()
	}
	for ctx.Err() == nil {
		for record := range consumer.PollFetches(ctx).RecordsAll() {
			worker := uint32(record.Partition)
			if byCustomer {
				worker = crc32.ChecksumIEEE(record.Key)
			}
			queues[worker%uint32(calls)] <- record
		}
	}
	return nil
}

// post reports whether the answer was a success.
func post(ctx context.Context, client *http.Client, url string, body []byte) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return false
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode < http.StatusMultipleChoices
}
