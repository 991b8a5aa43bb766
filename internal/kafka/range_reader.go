package kafka

import "context"

// RangeReader is ReadRange for one goroutine that reads often: it asks for the leaders only after a failure.
type RangeReader struct{ reader partitionReader }

// NewRangeReader returns a reader of one topic.
func (c *Cluster) NewRangeReader(topic string) *RangeReader {
	return &RangeReader{partitionReader{cluster: c, topic: topic}}
}

// Read is Cluster.ReadRange.
func (r *RangeReader) Read(ctx context.Context, partition int32, from, to int64, visit Visit) error {
	return r.reader.read(ctx, partition, from, to, visit)
}
